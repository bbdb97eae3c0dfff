//! GPT-2 as nested extension types. Field names are those of the checkpoint, and the ties make one with
//! a layer of the wrong size fail to load.

use candle_core::{D, DType, Device, Tensor};
use extype::{ExtensionType, Result, TensorSpec, batch, shape};

/// What `config.json` knows and the tensors do not.
#[derive(Clone, Copy)]
pub struct Config {
    pub heads: usize,
    pub epsilon: f64,
    pub end_token: Option<u64>,
}

#[derive(Clone, ExtensionType)]
pub struct Gpt2 {
    #[extype(rename = "wte", dims(rows = vocabulary, hidden))]
    tokens: Embedding,
    #[extype(rename = "wpe", dims(rows = positions, hidden))]
    positions: Embedding,
    #[extype(rename = "h", dims(hidden, positions))]
    blocks: Vec<Block>,
    #[extype(dims(hidden))]
    ln_f: LayerNorm,
}

#[derive(Clone, ExtensionType)]
pub struct Block {
    #[extype(dims(hidden))]
    ln_1: LayerNorm,
    #[extype(dims(hidden, positions))]
    attn: Attention,
    #[extype(dims(hidden))]
    ln_2: LayerNorm,
    #[extype(dims(hidden))]
    mlp: Mlp,
}

#[derive(Clone, ExtensionType)]
pub struct Attention {
    #[extype(dims(input = hidden, output = 3 * hidden))]
    c_attn: Linear,
    #[extype(dims(input = hidden, output = hidden))]
    c_proj: Linear,
    /// Older checkpoints store the causal mask, which is no parameter.
    #[extype(rename = "bias", shape = [1, 1, positions, positions])]
    stored_mask: Option<extype::DynTensor>,
}

#[derive(Clone, ExtensionType)]
pub struct Mlp {
    #[extype(dims(input = hidden, output = 4 * hidden))]
    c_fc: Linear,
    #[extype(dims(input = 4 * hidden, output = hidden))]
    c_proj: Linear,
}

#[derive(Clone, ExtensionType)]
pub struct Linear {
    #[extype(dtype = f32, shape = [input, output])]
    weight: Tensor,
    #[extype(dtype = f32, shape = [output])]
    bias: Tensor,
}

#[derive(Clone, ExtensionType)]
pub struct LayerNorm {
    #[extype(dtype = f32, shape = [hidden])]
    weight: Tensor,
    #[extype(dtype = f32, shape = [hidden])]
    bias: Tensor,
}

#[derive(Clone, ExtensionType)]
pub struct Embedding {
    #[extype(dtype = f32, shape = [rows, hidden])]
    weight: Tensor,
}

/// The keys and values of the tokens so far. Every layer has seen the same number.
#[derive(Clone, ExtensionType)]
pub struct Cache {
    #[extype(dims(heads, seq, size))]
    layers: Vec<LayerCache>,
}

#[derive(Clone, ExtensionType)]
pub struct LayerCache {
    #[extype(dtype = f32, shape = [heads, seq, size])]
    key: Tensor,
    #[extype(dtype = f32, shape = [heads, seq, size])]
    value: Tensor,
}

impl Cache {
    pub fn token_count(&self) -> usize {
        self.layers.first().map_or(0, |layer| layer.key.dims()[1])
    }
}

impl Gpt2 {
    /// The most tokens that it can read.
    pub fn context(&self) -> usize {
        self.positions.weight.dims()[0]
    }

    fn head_size(&self, config: Config) -> usize {
        self.tokens.weight.dims()[1] / config.heads
    }

    /// The spec of its caches, in which only the number of tokens is open.
    pub fn cache_spec(&self, config: Config) -> Result<CacheSpec> {
        let part =
            TensorSpec::new(extype::DType::F32, shape![{ config.heads }, _, { self.head_size(config) }]);
        CacheSpec::new(vec![LayerCacheSpec::new(part.clone(), part)?; self.blocks.len()].into())
    }

    pub fn empty_cache(&self, config: Config) -> Result<Cache> {
        let empty = Tensor::zeros((config.heads, 0, self.head_size(config)), DType::F32, &Device::Cpu)?;
        Cache::new(vec![LayerCache::new(empty.clone(), empty)?; self.blocks.len()])
    }

    /// Reads one or more tokens that follow those in the cache. It returns the score of each token of
    /// the vocabulary as the next, and the longer cache.
    pub fn forward(&self, config: Config, tokens: &[u32], cache: &Cache) -> Result<(Tensor, Cache)> {
        let embedded = self.tokens.weight.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?;
        let mut x = (embedded + self.positions.weight.narrow(0, cache.token_count(), tokens.len())?)?;
        let mut layers = Vec::new();
        for (block, past) in self.blocks.iter().zip(&cache.layers) {
            let (attended, present) = block.attn.forward(config, &block.ln_1.forward(config, &x)?, past)?;
            x = (x + attended)?;
            let expanded = block.mlp.c_fc.forward(&block.ln_2.forward(config, &x)?)?.gelu()?;
            x = (x + block.mlp.c_proj.forward(&expanded)?)?;
            layers.push(present);
        }
        let last = self.ln_f.forward(config, &x.narrow(0, tokens.len() - 1, 1)?)?;
        Ok((last.matmul(&self.tokens.weight.t()?)?.squeeze(0)?, Cache::new(layers)?))
    }
}

impl Attention {
    fn forward(&self, config: Config, x: &Tensor, past: &LayerCache) -> Result<(Tensor, LayerCache)> {
        let (seq, hidden) = x.dims2()?;
        let size = hidden / config.heads;
        let parts = self.c_attn.forward(x)?.reshape((seq, 3, config.heads, size))?.permute((1, 2, 0, 3))?;
        let part = |index| parts.get(index)?.contiguous();
        let present = batch::concat_along("seq", [past, &LayerCache::new(part(1)?, part(2)?)?])?;

        let total = present.key.dims()[1];
        let mask = (total - seq..total)
            .flat_map(|query| (0..total).map(move |key| if key <= query { 0.0 } else { f32::NEG_INFINITY }));
        let mask = Tensor::from_vec(mask.collect(), (seq, total), x.device())?;
        let scores = (part(0)?.matmul(&present.key.t()?)? / (size as f64).sqrt())?.broadcast_add(&mask)?;
        let weights = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?)?.exp()?;
        let weights = weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
        let mixed = weights.matmul(&present.value)?.transpose(0, 1)?.reshape((seq, hidden))?;
        Ok((self.c_proj.forward(&mixed)?, present))
    }
}

impl Linear {
    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        x.matmul(&self.weight)?.broadcast_add(&self.bias)
    }
}

impl LayerNorm {
    fn forward(&self, config: Config, x: &Tensor) -> candle_core::Result<Tensor> {
        let centred = x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)?;
        let deviation = (centred.sqr()?.mean_keepdim(D::Minus1)? + config.epsilon)?.sqrt()?;
        centred.broadcast_div(&deviation)?.broadcast_mul(&self.weight)?.broadcast_add(&self.bias)
    }
}
