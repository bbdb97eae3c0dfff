//! Greedy decoding with GPT-2 on candle. The checkpoint, the cache and the loop's state are extension types.

mod model;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use extype::Loop;
use extype::safetensors::{self, Loader};
use extype::{DType, ExtensionType, Result, Tensor, TensorSpec, TypeSpec, batch, shape};
use extype_examples::{Outcome, finish, hub};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::model::{Cache, Config, Gpt2};

/// Continues each prompt with the likeliest tokens.
#[derive(Parser)]
struct Arguments {
    /// A name on the Hugging Face Hub, or a folder with model.safetensors, config.json and tokenizer.json
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// The most tokens to add
    #[arg(long, default_value_t = 24)]
    tokens: usize,
    /// Print the new tokens and the text as JSON, one line for each prompt
    #[arg(long)]
    json: bool,
    /// The texts to continue
    #[arg(default_value = "The capital of France is")]
    prompts: Vec<String>,
}

#[derive(Clone, ExtensionType)]
struct Decoding {
    /// The prompt and what follows it. The cache has yet to see the last of them.
    #[extype(shape = [_])]
    tokens: Tensor<u32>,
    cache: Cache,
}

fn read_config(path: &Path) -> Outcome<Config> {
    let config: Value = serde_json::from_slice(&std::fs::read(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))?;
    let wrong = |key: &str, expected: &dyn std::fmt::Display| {
        format!("{}: expected {expected} for `{key}`, found {}", path.display(), config[key])
    };
    let assumed = [
        ("model_type", json!("gpt2")),
        ("activation_function", json!("gelu_new")),
        ("tie_word_embeddings", json!(true)),
        ("scale_attn_weights", json!(true)),
        ("scale_attn_by_inverse_layer_idx", json!(false)),
    ];
    if let Some((key, value)) =
        assumed.iter().find(|(key, value)| config.get(key).is_some_and(|found| found != value))
    {
        return Err(wrong(key, value).into());
    }
    let heads = config["n_head"].as_u64().filter(|&heads| heads > 0);
    Ok(Config {
        heads: heads.ok_or_else(|| wrong("n_head", &"a count above 0"))?.try_into()?,
        epsilon: config["layer_norm_epsilon"]
            .as_f64()
            .ok_or_else(|| wrong("layer_norm_epsilon", &"a number"))?,
        end_token: config["eos_token_id"].as_u64(),
    })
}

/// A checkpoint that was saved with its language-model head has the model under `transformer`.
fn load(path: &Path) -> Result<Gpt2> {
    let tensors = safetensors::read_spec(path)?.tensor_specs();
    let has_head = tensors.iter().any(|tensor| tensor.name().starts_with("transformer."));
    Loader::new().prefix(if has_head { "transformer" } else { "" }).cast_floats().load(path)
}

/// The prompt's tokens and up to `limit` more. It stops at the end token, or when the context is full.
fn decode(model: &Gpt2, config: Config, prompt: &[u32], limit: usize) -> Result<Tensor<u32>> {
    let invariant = DecodingSpec::new(TensorSpec::new(DType::U32, shape![_]), model.cache_spec(config)?)?;
    let goes_on = |iteration: usize, state: &Decoding| {
        let last = state.tokens.as_slice().last().map(|&token| u64::from(token));
        Ok((iteration == 0 || last != config.end_token) && state.tokens.len() <= model.context())
    };
    let step = |_, state: Decoding| {
        let unseen = &state.tokens.as_slice()[state.cache.token_count()..];
        let (scores, cache) = model.forward(config, unseen, &state.cache)?;
        let next = Tensor::from([scores.argmax(0)?.to_scalar::<u32>()?]);
        Decoding::new(batch::concat([&state.tokens, &next])?, cache)
    };
    let start = Decoding::new(prompt.into(), model.empty_cache(config)?)?;
    Ok(Loop::new().invariant(invariant).max_iterations(limit).run(start, goes_on, step)?.tokens)
}

fn run(arguments: Arguments) -> Outcome {
    let file = |name| hub::model_file(&arguments.model, name);
    let config = read_config(&file("config.json")?)?;
    let tokenizer = Tokenizer::from_file(file("tokenizer.json")?)?;
    let model = load(&file("model.safetensors")?)?;
    for prompt in &arguments.prompts {
        let encoding = tokenizer.encode(prompt.as_str(), false)?;
        let (prompt, context) = (encoding.get_ids(), model.context());
        if !(1..=context).contains(&prompt.len()) {
            return Err(format!("expected a prompt of 1 to {context} tokens, found {}", prompt.len()).into());
        }
        let tokens = decode(&model, config, prompt, arguments.tokens)?;
        let text = tokenizer.decode(tokens.as_slice(), true)?;
        if arguments.json {
            println!("{}", json!({ "tokens": tokens.as_slice()[prompt.len()..], "text": text }));
        } else {
            println!("{text}");
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
