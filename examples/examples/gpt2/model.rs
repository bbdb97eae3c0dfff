//! GPT-2 as nested extension types. Field names are those of the checkpoint, and the ties make one with
//! a layer of the wrong size fail to load.

use candle_core::{D, DType, Device, Tensor};
use extype::{ExtensionType, GrowingBuffer, Result};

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

/// Tokens to read. In a padded batch, the padding gets a bias that hides it from attention.
#[derive(Clone, ExtensionType)]
pub struct Tokens {
    #[extype(dtype = u32, shape = [batch @ .., seq @ 1..])]
    ids: Tensor,
    #[extype(dtype = u32, shape = [batch @ .., seq])]
    positions: Tensor,
    #[extype(dtype = f32, shape = [batch @ .., seq], pad = -1e9)]
    bias: Tensor,
}

/// What one layer keeps of the tokens so far.
#[derive(Clone, ExtensionType)]
pub struct LayerCache {
    #[extype(dtype = f32, shape = [batch, heads, seq, size])]
    key: Tensor,
    #[extype(dtype = f32, shape = [batch, heads, seq, size])]
    value: Tensor,
    #[extype(dtype = f32, shape = [batch, seq])]
    bias: Tensor,
}

pub type Cache = Vec<GrowingBuffer<LayerCache>>;

impl Tokens {
    /// The tokens of one text, from its position `start` on.
    pub fn of_text(ids: &[u32], start: usize) -> Result<Self> {
        let positions = Tensor::arange(start as u32, (start + ids.len()) as u32, &Device::Cpu)?;
        let bias = Tensor::zeros(ids.len(), DType::F32, &Device::Cpu)?;
        Self::new(Tensor::new(ids, &Device::Cpu)?, positions, bias)
    }
}

impl Gpt2 {
    /// The most tokens that it can read.
    pub fn context(&self) -> usize {
        self.positions.weight.dims()[0]
    }

    pub fn empty_cache(&self, config: Config, texts: usize) -> Result<Cache> {
        let size = self.tokens.weight.dims()[1] / config.heads;
        let empty = |dims: &[usize]| Tensor::zeros(dims, DType::F32, &Device::Cpu);
        let part = empty(&[texts, config.heads, 0, size])?;
        let start = LayerCache::new(part.clone(), part, empty(&[texts, 0])?)?;
        self.blocks
            .iter()
            .map(|_| GrowingBuffer::along("seq", &start))
            .collect()
    }

    /// Reads a batch of tokens that follow those in the cache, and adds them to it. For each text it gives
    /// the score of each token of the vocabulary as the next.
    #[extype::checked(shape = [batch, vocabulary])]
    pub fn forward(
        #[extype(dims(vocabulary))] &self,
        config: Config,
        #[extype(dims(batch, seq))] tokens: &Tokens,
        cache: &mut Cache,
    ) -> Result<Tensor> {
        let mut x =
            (self.tokens.look_up(&tokens.ids)? + self.positions.look_up(&tokens.positions)?)?;
        for (block, past) in self.blocks.iter().zip(cache) {
            let attended =
                block
                    .attn
                    .forward(config, &block.ln_1.forward(config, &x)?, &tokens.bias, past)?;
            x = (x + attended)?;
            let expanded = block
                .mlp
                .c_fc
                .forward(&block.ln_2.forward(config, &x)?)?
                .gelu()?;
            x = (x + block.mlp.c_proj.forward(&expanded)?)?;
        }
        let last = self
            .ln_f
            .forward(config, &x.narrow(1, seq - 1, 1)?.squeeze(1)?)?;
        Ok(last.matmul(&self.tokens.weight.t()?)?)
    }
}

impl Attention {
    fn forward(
        &self,
        config: Config,
        x: &Tensor,
        bias: &Tensor,
        cache: &mut GrowingBuffer<LayerCache>,
    ) -> Result<Tensor> {
        let (texts, seq, hidden) = x.dims3()?;
        let parts = self.c_attn.forward(x)?.reshape((
            texts,
            seq,
            3,
            config.heads,
            hidden / config.heads,
        ))?;
        let parts = parts.permute((2, 0, 3, 1, 4))?.contiguous()?;
        cache.append(&LayerCache::new(
            parts.get(1)?,
            parts.get(2)?,
            bias.clone(),
        )?)?;
        let mixed = attend(&parts.get(0)?, &cache.value()?)?;
        Ok(self
            .c_proj
            .forward(&mixed.transpose(1, 2)?.reshape((texts, seq, hidden))?)?)
    }
}

/// Causal attention. The queries are those of the last `new` tokens in the cache.
#[extype::checked(shape = [batch, heads, new, size])]
fn attend(
    #[extype(shape = [batch, heads, new, size])] query: &Tensor,
    #[extype(dims(batch, heads, seq, size))] cache: &LayerCache,
) -> Result<Tensor> {
    let hide_later =
        |query| (0..seq).map(move |key| if key <= query { 0.0 } else { f32::NEG_INFINITY });
    let causal = Tensor::from_vec(
        (seq - new..seq).flat_map(hide_later).collect(),
        (new, seq),
        query.device(),
    )?;
    let bias = cache
        .bias
        .reshape((batch, 1, 1, seq))?
        .broadcast_add(&causal)?;
    let scores = (query.matmul(&cache.key.t()?)? / (size as f64).sqrt())?.broadcast_add(&bias)?;
    let weights = scores
        .broadcast_sub(&scores.max_keepdim(D::Minus1)?)?
        .exp()?;
    Ok(weights
        .broadcast_div(&weights.sum_keepdim(D::Minus1)?)?
        .matmul(&cache.value)?)
}

impl Embedding {
    fn look_up(&self, ids: &Tensor) -> candle_core::Result<Tensor> {
        let (texts, seq) = ids.dims2()?;
        self.weight
            .index_select(&ids.flatten_all()?, 0)?
            .reshape((texts, seq, ()))
    }
}

impl Linear {
    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        let (texts, seq, _) = x.dims3()?;
        x.flatten_to(1)?
            .matmul(&self.weight)?
            .broadcast_add(&self.bias)?
            .reshape((texts, seq, ()))
    }
}

impl LayerNorm {
    fn forward(&self, config: Config, x: &Tensor) -> candle_core::Result<Tensor> {
        let centred = x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)?;
        let deviation = (centred.sqr()?.mean_keepdim(D::Minus1)? + config.epsilon)?.sqrt()?;
        centred
            .broadcast_div(&deviation)?
            .broadcast_mul(&self.weight)?
            .broadcast_add(&self.bias)
    }
}

#[cfg(test)]
mod tests {
    use extype::testing::{RowCheck, Sampler};
    use extype::{Pad, Padder, batch};

    use super::*;

    const CONFIG: Config = Config {
        heads: 2,
        epsilon: 1e-5,
        end_token: None,
    };

    /// Checks a small model with random weights, as `run` calls it.
    fn check(mut run: impl FnMut(&Gpt2, &Tokens) -> Result<Tensor>) -> Result<()> {
        let model: Gpt2 = Sampler::new(1)
            .dim("hidden", 8)
            .dim("vocabulary", 10)
            .dim("positions", 16)
            .sample()?;
        let texts =
            [&[1, 2, 3, 4][..], &[5, 6], &[7, 8, 9]].map(|ids| Tokens::of_text(ids, 0).unwrap());
        let check = RowCheck::new().padder(Padder::new().pad("seq", Pad::left()));
        check.run(&texts, |tokens| run(&model, tokens))
    }

    fn forward(model: &Gpt2, tokens: &Tokens) -> Result<Tensor> {
        model.forward(
            CONFIG,
            tokens,
            &mut model.empty_cache(CONFIG, batch::len(tokens)?)?,
        )
    }

    #[test]
    fn a_text_scores_the_same_in_any_batch() -> Result<()> {
        check(forward)
    }

    #[track_caller]
    fn assert_depends_on(cause: &str, run: impl FnMut(&Gpt2, &Tokens) -> Result<Tensor>) {
        let message = check(run).unwrap_err().to_string();
        assert!(
            message.contains(&format!("depends on {cause}")),
            "{message}"
        );
    }

    #[test]
    fn planted_bugs_are_found() {
        // The attention mask is dropped.
        assert_depends_on("the padding", |model, tokens| {
            forward(model, &tokens.with_bias(tokens.bias.zeros_like()?)?)
        });
        // Positions are counted from the padding.
        assert_depends_on("the padding", |model, tokens| {
            let positions = Tensor::arange(0, tokens.ids.dim(1)? as u32, &Device::Cpu)?;
            forward(
                model,
                &tokens.with_positions(positions.broadcast_as(tokens.ids.shape())?)?,
            )
        });
        // The scores are centred over the batch, not over the vocabulary.
        assert_depends_on("the other rows", |model, tokens| {
            let scores = forward(model, tokens)?;
            Ok(scores.broadcast_sub(&scores.mean_keepdim(0)?)?)
        });
        // All rows share the cache of the first.
        assert_depends_on("the other rows", |model, tokens| {
            let rows = batch::len(tokens)?;
            let mut cache = model.empty_cache(CONFIG, rows)?;
            model.forward(CONFIG, &batch::gather(tokens, &vec![0; rows])?, &mut cache)?;
            model.forward(
                CONFIG,
                &batch::slice_along("seq", tokens, tokens.ids.dim(1)? - 1..)?,
                &mut cache,
            )
        });
        // The cache is kept from the call before.
        let mut kept = None;
        assert_depends_on("earlier calls", |model, tokens| {
            model.forward(
                CONFIG,
                tokens,
                kept.get_or_insert(model.empty_cache(CONFIG, 1)?),
            )
        });
    }
}
