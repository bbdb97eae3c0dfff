//! Names for sizes, from the `config.json` beside a checkpoint, or the metadata of a GGUF file.

use std::collections::HashMap;
use std::io::BufReader;

use extype::Checkpoint;
use extype::reflect::{Entry, Input};
use serde_json::Value;

use crate::source::checkpoint::Layout;

/// A setting with one of these in its name is a size. Where two have one value, the earlier word wins.
const SIZE_WORDS: [&str; 25] = [
    "hidden_size",
    "d_model",
    "n_embd",
    "hidden_dim",
    "embed_dim",
    "vocab",
    "intermediate",
    "ffn",
    "d_ff",
    "n_inner",
    "position",
    "labels",
    "classes",
    "channels",
    "features",
    "bins",
    "buckets",
    "experts",
    "dim",
    "size",
    "width",
    "n_ctx",
    "d_kv",
    "heads",
    "rank",
];

/// These are sizes of no tensor, or not of the axes that would get their name.
const OTHER_WORDS: [&str; 8] = [
    "_id",
    "layers",
    "batch",
    "chunk",
    "ngram",
    "window",
    "image_size",
    "groups",
];

/// A setting with the first word is a size of few tensors, whose keys have one of the others.
const TELLTALES: [(&str, &[&str]); 6] = [
    ("position", &["pos", "wpe", "mask", "attn.bias"]),
    ("n_ctx", &["pos", "wpe", "mask", "attn.bias"]),
    ("heads", &["relative", "sink", "slope", "bias_"]),
    ("head_dim", &["norm"]),
    ("experts", &["expert", "gate", "router"]),
    (
        "labels",
        &["class", "score", "head", "logit", "output", "fc"],
    ),
];

/// The end of a GGUF file's key, and that setting's name in transformers.
const GGUF_SETTINGS: [(&str, &str); 5] = [
    ("embedding_length", "hidden_size"),
    ("feed_forward_length", "intermediate_size"),
    ("attention.head_count", "num_attention_heads"),
    ("attention.head_count_kv", "num_key_value_heads"),
    ("attention.key_length", "head_dim"),
];

/// It is empty if there is no such file or it is no JSON: the names are only a nicety.
pub struct ModelConfig(Value);

impl ModelConfig {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        let metadata = checkpoint.metadata();
        if let Some(family) = metadata.get("general.architecture") {
            let settings = GGUF_SETTINGS.iter().filter_map(|&(key, name)| {
                let size: u64 = metadata.get(&format!("{family}.{key}"))?.parse().ok()?;
                Some((name, size))
            });
            let mut entries = checkpoint.entries().iter();
            let tokens = entries.find(|entry| entry.key == "tokenizer.ggml.tokens");
            let count = tokens
                .and_then(|entry| Layout::of(&entry.content))
                .map(Layout::elements);
            return Self(
                settings
                    .chain(count.map(|count| ("vocab_size", count)))
                    .collect(),
            );
        }
        let file = Input::open(checkpoint.path().with_file_name("config.json")).ok();
        let config = file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
        Self(config.unwrap_or(Value::Null))
    }

    /// The features of all query heads, and of all key heads.
    pub fn attention_sizes(&self) -> Option<[usize; 2]> {
        let config = self.0.get("text_config").unwrap_or(&self.0);
        let size = |name: &str| usize::try_from(config[name].as_u64()?).ok();
        let heads = size("num_attention_heads")?;
        let head_dim = size("head_dim").or_else(|| size("hidden_size")?.checked_div(heads))?;
        let key_heads = size("num_key_value_heads").unwrap_or(heads);
        Some([
            heads.checked_mul(head_dim)?,
            key_heads.checked_mul(head_dim)?,
        ])
    }

    /// By size, for the tensors `entries`.
    pub fn size_names(&self, entries: &[Entry]) -> HashMap<usize, String> {
        let config = &self.0;
        let mut settings = Vec::new();
        collect(config, 0, &mut settings);
        if let Some(labels) = config["id2label"].as_object() {
            settings.push(("num_labels", 0, labels.len()));
        }
        let rank = |name: &str| SIZE_WORDS.iter().position(|word| name.contains(word));
        settings.retain(|(name, ..)| {
            rank(name).is_some() && !OTHER_WORDS.iter().any(|word| name.contains(word))
        });
        settings.retain(|&(name, _, size)| is_likely(name, size, entries));
        settings.sort_by_key(|&(name, depth, _)| (rank(name), depth, name.len()));
        // The first for each size is inserted last, and stays.
        settings
            .into_iter()
            .rev()
            .map(|(name, _, size)| (size, name.to_owned()))
            .collect()
    }
}

/// Whether a tensor may have the size because of this setting, and not by chance.
fn is_likely(setting: &str, size: usize, entries: &[Entry]) -> bool {
    let Some((_, telltales)) = TELLTALES.iter().find(|(word, _)| setting.contains(word)) else {
        return true;
    };
    let has_size = |entry: &&Entry| {
        Layout::of(&entry.content).is_some_and(|layout| layout.dims.contains(&size))
    };
    let mut keys = entries
        .iter()
        .filter(has_size)
        .map(|entry| entry.key.to_lowercase());
    keys.any(|key| telltales.iter().any(|word| key.contains(word)))
}

/// Each whole number with its name and its depth. A model of several parts nests their settings.
fn collect<'a>(config: &'a Value, depth: usize, settings: &mut Vec<(&'a str, usize, usize)>) {
    for (name, value) in config.as_object().into_iter().flatten() {
        settings.extend(
            value
                .as_u64()
                .map(|size| (name.as_str(), depth, size as usize)),
        );
        if name != "label2id" {
            collect(value, depth + 1, settings);
        }
    }
}
