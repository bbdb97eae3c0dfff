//! The tests of the feature `candle` compile the modules in `fixtures/generated`, and load models with them.

use std::fs;

use extype::DType;
use tempfile::tempdir;

use crate::{extype, fixture, write, zeros};

/// The heads fill the width, as in SmolLM2. The keys are as wide as the context is long, by chance.
const CONFIG: &str = r#"{"hidden_size": 8, "intermediate_size": 12, "vocab_size": 20,
    "num_attention_heads": 4, "num_key_value_heads": 3, "max_position_embeddings": 6}"#;

#[test]
fn a_llama_gets_the_modules_that_are_kept() {
    let folder = tempdir().unwrap();
    let mut tensors = vec![("model.embed_tokens.weight".to_owned(), zeros(&[20, 8]))];
    for layer in 0..2 {
        let parts: [(&str, &[usize]); 9] = [
            ("input_layernorm", &[8]),
            ("mlp.down_proj", &[8, 12]),
            ("mlp.gate_proj", &[12, 8]),
            ("mlp.up_proj", &[12, 8]),
            ("post_attention_layernorm", &[8]),
            ("self_attn.k_proj", &[6, 8]),
            ("self_attn.o_proj", &[8, 8]),
            ("self_attn.q_proj", &[8, 8]),
            ("self_attn.v_proj", &[6, 8]),
        ];
        tensors.extend(
            parts.map(|(part, dims)| (format!("model.layers.{layer}.{part}.weight"), zeros(dims))),
        );
    }
    tensors.push(("model.norm.weight".to_owned(), zeros(&[8])));
    for (_, tensor) in &mut tensors {
        *tensor = tensor.cast(DType::BF16).unwrap();
    }
    write(folder.path().join("model.safetensors"), &tensors);
    let config = folder.path().join("config.json");
    fs::write(&config, CONFIG).unwrap();
    for name in ["candle", "ndarray", "burn"] {
        let module = extype(&[&"generate", &folder.path(), &"--tensor", &name]).exits(0);
        let kept = fixture(&format!("generated/llama_{name}.rs"));
        if std::env::var("SNAPSHOT").is_ok_and(|mode| mode == "overwrite") {
            fs::write(&kept, &module).unwrap();
        }
        assert_eq!(module, fs::read_to_string(kept).unwrap());
    }

    fs::write(
        &config,
        r#"{"max_position_embeddings": 6, "num_heads": 12}"#,
    )
    .unwrap();
    let module = extype(&[&"generate", &folder.path()]).exits(0);
    assert!(
        !module.contains("position") && !module.contains("heads"),
        "{module}"
    );
}
