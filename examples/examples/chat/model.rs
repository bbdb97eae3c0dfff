//! A Llama as nested extension types. Each `rename` is a key of transformers, and each `alias` one of GGUF.

use candle_core::{Device, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};
use extype::{Error, ErrorKind, ExtensionType, GrowingBuffer, Result, tree};

#[derive(Clone, ExtensionType)]
#[extype(validate = Self::check_settings)]
pub struct Llama {
    #[extype(alias = "llama.attention.head_count")]
    heads: usize,
    #[extype(alias = "llama.attention.head_count_kv")]
    kv_heads: usize,
    #[extype(alias = "llama.context_length")]
    context: usize,
    #[extype(alias = "llama.attention.layer_norm_rms_epsilon")]
    epsilon: f32,
    #[extype(alias = "llama.rope.freq_base")]
    theta: f32,
    #[extype(alias = "llama.rope.scaling.factor")]
    rope_scaling: Option<f32>,
    /// llama.cpp permutes the rows of `q` and `k`, so that the features which turn together are neighbours.
    turns_neighbours: bool,
    #[extype(rename = "model.embed_tokens.weight", alias = "token_embd.weight", shape = [vocab, hidden])]
    embedding: Tensor,
    #[extype(rename = "model.layers", alias = "blk")]
    #[extype(dims(hidden, queries = {self.heads} * head_dim, keys = {self.kv_heads} * head_dim))]
    layers: Vec<Layer>,
    #[extype(rename = "model.norm.weight", alias = "output_norm.weight", shape = [hidden])]
    norm: Tensor,
    /// Without it, the embedding serves.
    #[extype(rename = "lm_head.weight", alias = "output.weight", shape = [vocab, hidden])]
    head: Option<Tensor>,
}

#[derive(Clone, ExtensionType)]
pub struct Layer {
    #[extype(rename = "input_layernorm.weight", alias = "attn_norm.weight", shape = [hidden])]
    attention_norm: Tensor,
    #[extype(rename = "self_attn.q_proj.weight", alias = "attn_q.weight", shape = [queries, hidden])]
    q: Tensor,
    #[extype(rename = "self_attn.k_proj.weight", alias = "attn_k.weight", shape = [keys, hidden])]
    k: Tensor,
    #[extype(rename = "self_attn.v_proj.weight", alias = "attn_v.weight", shape = [keys, hidden])]
    v: Tensor,
    #[extype(rename = "self_attn.o_proj.weight", alias = "attn_output.weight", shape = [hidden, queries])]
    o: Tensor,
    #[extype(rename = "post_attention_layernorm.weight", alias = "ffn_norm.weight", shape = [hidden])]
    mlp_norm: Tensor,
    #[extype(rename = "mlp.gate_proj.weight", alias = "ffn_gate.weight", shape = [inner, hidden])]
    gate: Tensor,
    #[extype(rename = "mlp.up_proj.weight", alias = "ffn_up.weight", shape = [inner, hidden])]
    up: Tensor,
    #[extype(rename = "mlp.down_proj.weight", alias = "ffn_down.weight", shape = [hidden, inner])]
    down: Tensor,
}

/// What one layer has seen.
#[derive(Clone, ExtensionType)]
pub struct Past {
    #[extype(shape = [batch, kv_heads, seq, head_dim])]
    key: Tensor,
    #[extype(shape = [batch, kv_heads, seq, head_dim])]
    value: Tensor,
}

pub type Cache = Vec<GrowingBuffer<Past>>;

/// What all layers need to know of the new tokens' places.
struct Places {
    cos: Tensor,
    sin: Tensor,
    /// It is added to the scores of attention. It is `None` where it would hide nothing.
    mask: Option<Tensor>,
}

fn linear(x: &Tensor, weight: &Tensor) -> candle_core::Result<Tensor> {
    x.matmul(&weight.t()?)
}

impl Llama {
    fn check_settings(&self) -> Result<()> {
        let expected = match self.rope_scaling {
            Some(factor) if factor != 1.0 => "a model without rope scaling",
            _ if self.layers.is_empty() => "at least one layer",
            _ if !self.heads.is_multiple_of(self.kv_heads) => "as many heads for each key head",
            _ => return Ok(()),
        };
        Err(Error::new(
            ErrorKind::Invalid,
            format!("expected {expected}"),
        ))
    }

    pub fn device(&self) -> &Device {
        self.embedding.device()
    }

    /// It has room for `tokens` in each of `texts`.
    pub fn empty_cache(&self, texts: usize, tokens: usize) -> Result<Cache> {
        let dims = (texts, self.kv_heads, 0, tree::dim_size(self, "head_dim")?);
        let empty = Tensor::zeros(dims, self.embedding.dtype(), self.device())?;
        let start = Past::new(empty.clone(), empty)?;
        let buffer = |_| {
            let mut buffer = GrowingBuffer::along("seq", &start)?;
            buffer.reserve(tokens).map(|()| buffer)
        };
        self.layers.iter().map(buffer).collect()
    }

    /// Reads tokens that follow those in the cache, and adds them to it. Each text starts with so many tokens of
    /// `padding`. For each it gives the score of each token of the vocabulary as the next.
    #[extype::checked(shape = [batch, vocab])]
    pub fn forward(
        #[extype(dims(vocab, hidden, head_dim))] &self,
        #[extype(shape = [batch, new])] ids: &Tensor,
        padding: &[usize],
        cache: &mut Cache,
    ) -> Result<Tensor> {
        let places = self.places(cache[0].len(), new, head_dim, padding)?;
        let turn = if self.turns_neighbours { rope_i } else { rope };
        let mut x = self.embedding.index_select(&ids.flatten_all()?, 0)?;
        for (layer, past) in self.layers.iter().zip(cache) {
            let normed = rms_norm(&x, &layer.attention_norm, self.epsilon)?;
            let by_head = |weight| {
                let features = linear(&normed, weight)?.reshape((batch, new, (), head_dim))?;
                features.transpose(1, 2)?.contiguous()
            };
            let turned = |weight| turn(&by_head(weight)?, &places.cos, &places.sin);
            past.append(&Past::new(turned(&layer.k)?, by_head(&layer.v)?)?)?;
            let mixed = attend(&turned(&layer.q)?, &past.value()?, &places.mask)?;
            x = (x + linear(
                &mixed.transpose(1, 2)?.reshape((batch * new, ()))?,
                &layer.o,
            )?)?;

            let normed = rms_norm(&x, &layer.mlp_norm, self.epsilon)?;
            let gated = (linear(&normed, &layer.gate)?.silu()? * linear(&normed, &layer.up)?)?;
            x = (x + linear(&gated, &layer.down)?)?;
        }
        let last = x.reshape((batch, new, hidden))?.get_on_dim(1, new - 1)?;
        let last = rms_norm(&last.contiguous()?, &self.norm, self.epsilon)?;
        Ok(linear(
            &last,
            self.head.as_ref().unwrap_or(&self.embedding),
        )?)
    }

    /// A rotary embedding sees only distances, so positions may count the padding.
    fn places(
        &self,
        seen: usize,
        new: usize,
        head_dim: usize,
        padding: &[usize],
    ) -> Result<Places> {
        let (seq, pairs) = (seen + new, head_dim / 2);
        let angle = |position: usize, pair: usize| {
            position as f32 / self.theta.powf(pair as f32 / pairs as f32)
        };
        let angles =
            (seen..seq).flat_map(|position| (0..pairs).map(move |pair| angle(position, pair)));
        let angles = Tensor::from_vec(angles.collect(), (new, pairs), self.device())?;

        const HIDDEN: f32 = f32::NEG_INFINITY;
        let mut mask = Vec::new();
        for &start in padding {
            for query in seen..seq {
                // A token of the padding sees itself, or all its weights would be NaN.
                let visible = start.min(query)..=query;
                mask.extend((0..seq).map(|key| if visible.contains(&key) { 0.0 } else { HIDDEN }));
            }
        }
        let hides = mask.contains(&HIDDEN);
        let mask =
            hides.then(|| Tensor::from_vec(mask, (padding.len(), 1, new, seq), self.device()));
        Ok(Places {
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: mask.transpose()?,
        })
    }
}

/// The queries of heads that share a key go into one product, so the cache is never repeated or copied.
#[extype::checked(shape = [batch, heads, new, head_dim])]
fn attend(
    #[extype(shape = [batch, heads, new, head_dim])] query: &Tensor,
    #[extype(dims(batch, kv_heads, seq, head_dim))] past: &Past,
    #[extype(shape = [batch, 1, new, seq])] mask: &Option<Tensor>,
) -> Result<Tensor> {
    let grouped = (query / (head_dim as f64).sqrt())?.reshape((batch, kv_heads, (), head_dim))?;
    let mut scores = grouped.matmul(&past.key.t()?)?;
    if let Some(mask) = mask {
        scores = scores
            .reshape((batch, heads, new, seq))?
            .broadcast_add(mask)?
            .reshape(scores.shape())?;
    }
    Ok(softmax_last_dim(&scores)?
        .matmul(&past.value)?
        .reshape(query.shape())?)
}
