//! Names for sizes, from the `config.json` beside a checkpoint.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;

use extype::reflect::Input;
use serde_json::Value;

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

/// Nothing, if there is no such file or it is no JSON: the names are only a nicety.
pub fn size_names(checkpoint: &Path) -> HashMap<usize, String> {
    let file = Input::open(checkpoint.with_file_name("config.json")).ok();
    let config = file
        .and_then(|file| serde_json::from_reader(BufReader::new(file)).ok())
        .unwrap_or(Value::Null);
    let mut settings = Vec::new();
    collect(&config, 0, &mut settings);
    if let Some(labels) = config["id2label"].as_object() {
        settings.push(("num_labels", 0, labels.len()));
    }
    let rank = |name: &str| SIZE_WORDS.iter().position(|word| name.contains(word));
    settings.retain(|(name, ..)| {
        rank(name).is_some() && !OTHER_WORDS.iter().any(|word| name.contains(word))
    });
    settings.sort_by_key(|&(name, depth, _)| (rank(name), depth, name.len()));
    // The first for each size is inserted last, and stays.
    settings
        .into_iter()
        .rev()
        .map(|(name, _, size)| (size, name.to_owned()))
        .collect()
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
