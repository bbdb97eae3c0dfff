//! The modules that `extype generate --tensor` writes for SmolLM2.

#[path = "../../fixtures/generated/llama_candle.rs"]
mod on_candle;
#[path = "../../fixtures/generated/llama_ndarray.rs"]
mod on_ndarray;

use std::collections::BTreeMap;

use extype::{DType, ErrorKind, Loader, Result, Tensor, bf16, safetensors};

/// A Llama of two layers and a width of 16. `keys` has the sizes of `k_proj` and `v_proj` in each layer.
fn llama(queries: usize, keys: [[usize; 2]; 2]) -> Result<Vec<u8>> {
    let mut shapes = vec![
        ("embed_tokens".to_owned(), vec![30, 16]),
        ("norm".to_owned(), vec![16]),
    ];
    for (layer, [keys, values]) in keys.into_iter().enumerate() {
        let parts = [
            ("input_layernorm", vec![16]),
            ("post_attention_layernorm", vec![16]),
            ("mlp.down_proj", vec![16, 40]),
            ("mlp.gate_proj", vec![40, 16]),
            ("mlp.up_proj", vec![40, 16]),
            ("self_attn.q_proj", vec![queries, 16]),
            ("self_attn.k_proj", vec![keys, 16]),
            ("self_attn.v_proj", vec![values, 16]),
            ("self_attn.o_proj", vec![16, queries]),
        ];
        shapes.extend(parts.map(|(part, dims)| (format!("layers.{layer}.{part}"), dims)));
    }
    let tensor = |(part, dims): (String, Vec<usize>)| {
        Ok((format!("model.{part}.weight"), Tensor::<bf16>::zeros(dims)?))
    };
    safetensors::to_bytes(
        &shapes
            .into_iter()
            .map(tensor)
            .collect::<Result<BTreeMap<_, _>>>()?,
    )
}

#[test]
fn they_load_other_sizes_of_the_family() -> Result<()> {
    // In the last, `head_dim` is not `hidden / heads`.
    for (queries, keys) in [(16, 16), (16, 4), (32, 8)] {
        let bytes = llama(queries, [[keys; 2]; 2])?;
        Loader::new()
            .floats(DType::F32)
            .from_bytes::<on_candle::Model>(&bytes)?;
        Loader::new()
            .cast_floats()
            .from_bytes::<on_ndarray::Model>(&bytes)?;
    }
    Ok(())
}

#[test]
fn they_refuse_a_wrong_key_projection() -> Result<()> {
    for keys in [[[4, 4], [8, 4]], [[8, 4], [8, 4]], [[4, 4], [8, 8]]] {
        let error = safetensors::from_bytes::<on_candle::Model>(&llama(16, keys)?).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Shape);
        assert!(
            error.to_string().contains("kv_heads_times_head_dim"),
            "{error}"
        );
    }
    Ok(())
}
