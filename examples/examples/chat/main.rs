//! Greedy answers of SmolLM2 on candle, from safetensors or GGUF. All prompts go in one left-padded batch.

mod model;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use candle_core::{Device, Tensor};
use clap::Parser;
use extype::{DType, ExtensionType, Leaf, Loader, Pad, Padder, Result};
use extype_examples::{Outcome, finish, hub};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::model::Llama;

const SYSTEM: &str = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";

/// Answers each prompt with the likeliest tokens.
#[derive(Parser)]
struct Arguments {
    /// A name on the Hugging Face Hub, or a folder with model.safetensors, config.json and tokenizer.json
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// Take the weights and the settings from this file, and only the tokenizer from the model
    #[arg(long)]
    gguf: Option<PathBuf>,
    /// The most tokens of an answer
    #[arg(long, default_value_t = 64)]
    tokens: usize,
    /// Print the tokens and the text of each answer as a line of JSON
    #[arg(long)]
    json: bool,
    /// What to ask
    #[arg(default_value = "What is the capital of France?")]
    prompts: Vec<String>,
}

#[derive(Clone, ExtensionType)]
struct Prompt {
    #[extype(shape = [batch @ .., seq])]
    ids: extype::Tensor<u32>,
}

/// Gives the loader what `config.json` knows and the tensors do not.
fn configured(loader: Loader, path: &Path) -> Outcome<Loader> {
    let config: Value = serde_json::from_slice(&std::fs::read(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))?;
    let wrong = |key: &str, expected: &str| {
        let (path, found) = (path.display(), &config[key]);
        format!("{path}: expected {expected} for `{key}`, found {found}")
    };
    for (key, value) in [
        ("model_type", json!("llama")),
        ("hidden_act", json!("silu")),
        ("rope_scaling", json!(null)),
    ] {
        if config[key] != value {
            return Err(wrong(key, &value.to_string()).into());
        }
    }
    let count = |key: &str| config[key].as_u64().ok_or_else(|| wrong(key, "a count"));
    let number = |key: &str| config[key].as_f64().ok_or_else(|| wrong(key, "a number"));
    Ok(loader
        .set("heads", count("num_attention_heads")?)
        .set("kv_heads", count("num_key_value_heads")?)
        .set("context", count("max_position_embeddings")?)
        .set("epsilon", number("rms_norm_eps")?)
        .set("theta", number("rope_theta")?))
}

fn load(Arguments { model, gguf, .. }: &Arguments) -> Outcome<Llama> {
    let loader = Loader::new()
        .device(Device::cuda_if_available(0)?)
        .floats(DType::F32)
        .set("turns_neighbours", gguf.is_some());
    let file = |name| hub::model_file(model, name);
    Ok(match gguf {
        Some(path) => loader.load(path)?,
        None => configured(loader, &file("config.json")?)?.load(file("model.safetensors")?)?,
    })
}

/// A conversation up to the start of the answer. `start` and `end` are the marks around a turn.
fn conversation(tokenizer: &Tokenizer, [start, end]: [u32; 2], prompt: &str) -> Outcome<Prompt> {
    let encode = |text: &str| {
        tokenizer
            .encode(text, false)
            .map(|tokens| tokens.get_ids().to_vec())
    };
    let mut ids = Vec::new();
    for turn in [format!("system\n{SYSTEM}"), format!("user\n{prompt}")] {
        ids.extend([vec![start], encode(&turn)?, vec![end], encode("\n")?].concat());
    }
    ids.extend([vec![start], encode("assistant\n")?].concat());
    Ok(Prompt::new(ids.into())?)
}

/// Up to `limit` tokens for each prompt. An answer stops at the token `end`.
fn answer(model: &Llama, prompts: &[Prompt], end: u32, limit: usize) -> Result<Vec<Vec<u32>>> {
    let (batch, _) = Padder::new().pad("seq", Pad::left()).stack(prompts)?;
    let longest = batch.ids.dims()[1];
    let padding = Vec::from_iter(prompts.iter().map(|prompt| longest - prompt.ids.len()));
    let mut cache = model.empty_cache(prompts.len(), longest + limit)?;
    let mut unseen = Tensor::from_dyn(batch.ids.into())?.to_device(model.device())?;
    let mut answers = vec![Vec::new(); prompts.len()];
    let is_open = |answer: &Vec<u32>| answer.len() < limit && answer.last() != Some(&end);
    while answers.iter().any(is_open) {
        unseen = model
            .forward(&unseen, &padding, &mut cache)?
            .argmax_keepdim(1)?;
        // An answer that has ended keeps its row, whose tokens are dropped.
        for (answer, token) in answers.iter_mut().zip(unseen.to_vec2::<u32>()?) {
            if is_open(answer) {
                answer.extend(token);
            }
        }
    }
    Ok(answers)
}

fn run(arguments: Arguments) -> Outcome {
    let mut tokenizer = Tokenizer::from_file(hub::model_file(&arguments.model, "tokenizer.json")?)?;
    // A prompt that spells a mark stays text.
    tokenizer.set_encode_special_tokens(true);
    let mark = |text| {
        tokenizer
            .token_to_id(text)
            .ok_or(format!("expected a tokenizer with the token {text}"))
    };
    let marks = [mark("<|im_start|>")?, mark("<|im_end|>")?];
    let model = load(&arguments)?;
    let mut prompts = Vec::new();
    for text in &arguments.prompts {
        let prompt = conversation(&tokenizer, marks, text)?;
        let (most, found) = (
            *model.context(),
            prompt.ids.len().saturating_add(arguments.tokens),
        );
        if found > most {
            return Err(format!("expected at most {most} tokens in all, found {found}").into());
        }
        prompts.push(prompt);
    }
    for tokens in answer(&model, &prompts, marks[1], arguments.tokens)? {
        let text = tokenizer.decode(&tokens, true)?;
        if arguments.json {
            println!("{}", json!({ "tokens": tokens, "text": text }));
        } else {
            println!("{text}");
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
