//! The Llama of the example `chat` beside candle-transformers', in `f32` on the CPU. Its argument is a folder with
//! `model.safetensors` and `config.json`.

#[path = "../../examples/examples/chat/model.rs"]
mod model;

use std::path::{Path, PathBuf};
use std::time::Instant;

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{Cache, Config, Llama, LlamaConfig};
use extype::{DType, Loader};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const F32: candle_core::DType = candle_core::DType::F32;
const NEW_TOKENS: usize = 32;

fn load_ours(file: &Path, config: &Config) -> Outcome<model::Llama> {
    let loader = Loader::new()
        .device(Device::Cpu)
        .floats(DType::F32)
        .set("turns_neighbours", false)
        .set("heads", config.num_attention_heads)
        .set("kv_heads", config.num_key_value_heads)
        .set("context", config.max_position_embeddings)
        .set("epsilon", config.rms_norm_eps)
        .set("theta", config.rope_theta);
    Ok(loader.load(file)?)
}

fn load_theirs(file: &Path, config: &Config) -> Outcome<Llama> {
    // SAFETY: nothing writes to the file during the benchmark.
    let weights = unsafe { VarBuilder::from_mmaped_safetensors(&[file], F32, &Device::Cpu)? };
    Ok(Llama::load(weights, config)?)
}

fn timed<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// Greedy tokens after a prompt of `context` tokens, and how many a second. The prompt is not timed.
/// `forward` gets the new tokens, and the number of those before them.
fn decode(
    context: usize,
    mut forward: impl FnMut(&Tensor, usize) -> Outcome<Tensor>,
) -> Outcome<(Vec<u32>, f64)> {
    let prompt = (0..context as u32).map(|position| 100 + position * 37 % 5000);
    let prompt = Tensor::from_iter(prompt, &Device::Cpu)?.unsqueeze(0)?;
    let mut next = forward(&prompt, 0)?.argmax_keepdim(1)?;
    let step = |seen| {
        next = forward(&next, seen)?.argmax_keepdim(1)?;
        Ok(next.to_vec2::<u32>()?[0][0])
    };
    let (tokens, seconds) = timed(|| (context..context + NEW_TOKENS).map(step).collect())?;
    Ok((tokens, NEW_TOKENS as f64 / seconds))
}

fn print_row(name: &str, ours: f64, theirs: f64) {
    println!(
        "| {name} | {ours:.1} | {theirs:.1} | {:.2} |",
        ours / theirs
    );
}

fn main() -> Outcome<()> {
    let folder = std::env::args().skip(1).find(|word| word != "--bench");
    let folder = PathBuf::from(folder.ok_or("give the folder of a Llama")?);
    let config: LlamaConfig = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
    let (file, config) = (folder.join("model.safetensors"), config.into_config(false));

    println!("| | extype | candle-transformers | ratio |\n|---|---|---|---|");
    let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
    for _ in 0..9 {
        ours = ours.min(timed(|| load_ours(&file, &config))?.1);
        theirs = theirs.min(timed(|| load_theirs(&file, &config))?.1);
    }
    print_row("ms to load", ours * 1e3, theirs * 1e3);

    let (our_model, their_model) = (load_ours(&file, &config)?, load_theirs(&file, &config)?);
    for context in [100, 2000] {
        let (mut ours, mut theirs) = (0f64, 0f64);
        for _ in 0..2 {
            let mut cache = our_model.empty_cache(1, context + NEW_TOKENS)?;
            let first = decode(context, |ids, _| {
                Ok(our_model.forward(ids, &[0], &mut cache)?)
            })?;
            let mut cache = Cache::new(true, F32, &config, &Device::Cpu)?;
            let second = decode(context, |ids, seen| {
                Ok(their_model.forward(ids, seen, &mut cache)?)
            })?;
            assert_eq!(first.0, second.0);
            (ours, theirs) = (ours.max(first.1), theirs.max(second.1));
        }
        print_row(&format!("tokens a second after {context}"), ours, theirs);
    }
    Ok(())
}
