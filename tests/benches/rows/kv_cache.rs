//! Adding one token to a layer's cache on candle, and taking the whole cache for attention.

use candle_core::{DType, Device, Tensor};
use candle_nn::kv_cache::KvCache;
use divan::{Bencher, black_box};
use extype::{ExtensionType, GrowingBuffer};

#[derive(Clone, ExtensionType)]
struct Cache {
    #[extype(shape = [batch, heads, seq, size])]
    key: Tensor,
    #[extype(shape = [batch, heads, seq, size])]
    value: Tensor,
}

/// Those of one layer of GPT-2.
fn tokens(count: usize) -> Cache {
    let part = || Tensor::ones((1, 12, count, 64), DType::F32, &Device::Cpu).unwrap();
    Cache::new(part(), part()).unwrap()
}

/// A sample adds this many tokens to a new cache. Neither side has to grow within them.
const TOKENS: usize = 24;

#[divan::bench_group(sample_count = 100, sample_size = 1, max_time = 2)]
mod append_24 {
    use super::*;

    fn ours(bencher: Bencher, held: usize) {
        let (start, token) = (tokens(held), tokens(1));
        bencher
            .with_inputs(|| GrowingBuffer::along("seq", &start).unwrap())
            .bench_local_refs(|cache| {
                for _ in 0..TOKENS {
                    cache.append(black_box(&token)).unwrap();
                    black_box(cache.value().unwrap());
                }
            });
    }

    fn candle_nn(bencher: Bencher, held: usize) {
        let (start, token) = (tokens(held), tokens(1));
        let filled = || {
            let mut cache = KvCache::new(2, held.next_power_of_two());
            cache.append(&start.key, &start.value).unwrap();
            cache
        };
        bencher.with_inputs(filled).bench_local_refs(|cache| {
            for _ in 0..TOKENS {
                black_box(cache.append(black_box(&token.key), &token.value).unwrap());
            }
        });
    }

    #[divan::bench]
    fn at_100(bencher: Bencher) {
        ours(bencher, 100);
    }

    #[divan::bench]
    fn at_100_candle_nn(bencher: Bencher) {
        candle_nn(bencher, 100);
    }

    #[divan::bench]
    fn at_4000(bencher: Bencher) {
        ours(bencher, 4000);
    }

    #[divan::bench]
    fn at_4000_candle_nn(bencher: Bencher) {
        candle_nn(bencher, 4000);
    }
}
