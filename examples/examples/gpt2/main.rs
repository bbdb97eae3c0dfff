//! Greedy decoding with GPT-2 on candle. All prompts go in one left-padded batch.

mod model;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use extype::{Loader, Pad, Padder, Result, TypeSpec, batch, safetensors};
use extype_examples::{Outcome, finish, hub};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::model::{Config, Gpt2, Tokens};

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

fn read_config(path: &Path) -> Outcome<Config> {
    let config: Value = serde_json::from_slice(&std::fs::read(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))?;
    let wrong = |key: &str, expected: &dyn std::fmt::Display| {
        format!(
            "{}: expected {expected} for `{key}`, found {}",
            path.display(),
            config[key]
        )
    };
    let assumed = [
        ("model_type", json!("gpt2")),
        ("activation_function", json!("gelu_new")),
        ("tie_word_embeddings", json!(true)),
        ("scale_attn_weights", json!(true)),
        ("scale_attn_by_inverse_layer_idx", json!(false)),
    ];
    if let Some((key, value)) = assumed
        .iter()
        .find(|(key, value)| config.get(key).is_some_and(|found| found != value))
    {
        return Err(wrong(key, value).into());
    }
    let heads = config["n_head"].as_u64().filter(|&heads| heads > 0);
    Ok(Config {
        heads: heads
            .ok_or_else(|| wrong("n_head", &"a count above 0"))?
            .try_into()?,
        epsilon: config["layer_norm_epsilon"]
            .as_f64()
            .ok_or_else(|| wrong("layer_norm_epsilon", &"a number"))?,
        end_token: config["eos_token_id"].as_u64(),
    })
}

/// A checkpoint that was saved with its language-model head has the model under `transformer`.
fn load(path: &Path) -> Result<Gpt2> {
    let tensors = safetensors::read_spec(path)?.tensor_specs();
    let has_head = tensors
        .iter()
        .any(|tensor| tensor.name().starts_with("transformer."));
    Loader::new()
        .prefix(if has_head { "transformer" } else { "" })
        .cast_floats()
        .load(path)
}

/// Each prompt's tokens and up to `limit` more. A text stops at the end token, or when the context is full.
fn decode(
    model: &Gpt2,
    config: Config,
    prompts: &[Vec<u32>],
    limit: usize,
) -> Result<Vec<Vec<u32>>> {
    let items = prompts
        .iter()
        .map(|prompt| Tokens::of_text(prompt, 0))
        .collect::<Result<Vec<_>>>()?;
    let (mut unseen, _) = Padder::new().pad("seq", Pad::left()).stack(&items)?;
    let mut cache = model.empty_cache(config, prompts.len())?;
    let mut texts = prompts.to_vec();
    let mut has_ended = vec![false; texts.len()];
    for _ in 0..limit {
        let likeliest = model
            .forward(config, &unseen, &mut cache)?
            .argmax(1)?
            .to_vec1::<u32>()?;
        let mut items = Vec::new();
        for ((text, has_ended), token) in texts.iter_mut().zip(&mut has_ended).zip(likeliest) {
            if !*has_ended {
                text.push(token);
                *has_ended = Some(token.into()) == config.end_token || text.len() > model.context();
            }
            // A text that has ended keeps its row, whose tokens are dropped.
            items.push(Tokens::of_text(
                &[token],
                if *has_ended { 0 } else { text.len() - 1 },
            )?);
        }
        if !has_ended.contains(&false) {
            break;
        }
        unseen = batch::stack(&items)?;
    }
    Ok(texts)
}

fn run(arguments: Arguments) -> Outcome {
    let file = |name| hub::model_file(&arguments.model, name);
    let config = read_config(&file("config.json")?)?;
    let tokenizer = Tokenizer::from_file(file("tokenizer.json")?)?;
    let model = load(&file("model.safetensors")?)?;
    let mut prompts = Vec::new();
    for prompt in &arguments.prompts {
        let tokens = tokenizer.encode(prompt.as_str(), false)?.get_ids().to_vec();
        let context = model.context();
        if !(1..=context).contains(&tokens.len()) {
            return Err(format!(
                "expected a prompt of 1 to {context} tokens, found {}",
                tokens.len()
            )
            .into());
        }
        prompts.push(tokens);
    }
    for (prompt, tokens) in prompts
        .iter()
        .zip(decode(&model, config, &prompts, arguments.tokens)?)
    {
        let text = tokenizer.decode(&tokens, true)?;
        if arguments.json {
            println!(
                "{}",
                json!({ "tokens": tokens[prompt.len()..], "text": text })
            );
        } else {
            println!("{text}");
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
