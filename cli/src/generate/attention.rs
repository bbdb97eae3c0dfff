//! The sizes of attention, which follow from its heads even where they equal the model's width.

use std::collections::HashMap;

use extype::reflect::Entry;

use super::config::ModelConfig;
use crate::source::checkpoint::Layout;

// A pattern cannot solve a product of two names, so each product is one name.
const QUERIES: &str = "heads_times_head_dim";
const KEYS: &str = "kv_heads_times_head_dim";

/// In transformers and in GGUF: the output projection, and the other parts beside it.
const SPELLINGS: [[&str; 6]; 2] = [
    ["o_proj", "q_proj", "q_norm", "k_proj", "k_norm", "v_proj"],
    [
        "attn_output",
        "attn_q",
        "attn_q_norm",
        "attn_k",
        "attn_k_norm",
        "attn_v",
    ],
];

/// By key, the axis that counts the features of all heads, and its name.
pub fn named_axes(
    entries: &[Entry],
    config: &ModelConfig,
) -> HashMap<String, (usize, &'static str)> {
    let mut named = HashMap::new();
    let Some([queries, keys]) = config.attention_sizes() else {
        return named;
    };
    let layouts = entries
        .iter()
        .filter_map(|entry| Some((&*entry.key, Layout::of(&entry.content)?)));
    let layouts: HashMap<&str, Layout<'_>> = layouts.collect();
    let size = |key: &str, axis: usize| layouts.get(key)?.dims.get(axis).copied();
    for [output, query, query_norm, key, key_norm, value] in SPELLINGS {
        let ending = format!("{output}.weight");
        for layer in layouts.keys().filter_map(|key| key.strip_suffix(&ending)) {
            let weight = |part: &str| format!("{layer}{part}.weight");
            let found = [(output, 1), (query, 0), (key, 0), (value, 0)]
                .map(|(part, axis)| size(&weight(part), axis));
            if found != [queries, queries, keys, keys].map(Some) {
                continue;
            }
            named.insert(weight(output), (1, QUERIES));
            let parts = [
                (&[query, query_norm][..], queries, QUERIES),
                (&[key, key_norm, value], keys, KEYS),
            ];
            for (parts, expected, name) in parts {
                let tensors = parts
                    .iter()
                    .flat_map(|part| [weight(part), format!("{layer}{part}.bias")]);
                // A norm may also be of one head.
                named.extend(
                    tensors
                        .filter(|key| size(key, 0) == Some(expected))
                        .map(|key| (key, (0, name))),
                );
            }
        }
    }
    named
}
