//! SplitMix64. It is spelled out because a seed must give the same samples with any version of any other crate.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug)]
pub(super) struct Random(u64);

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    pub(super) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// An unrelated stream for each number.
    pub(super) fn with(mut self, number: u64) -> Self {
        Self(Self(self.next() ^ number).next())
    }

    /// The stream of one place, which is the same in every draft.
    pub(super) fn at(self, place: &str) -> Self {
        place
            .bytes()
            .fold(self, |random, byte| random.with(byte.into()))
    }

    /// The range is not empty. Of one with more than 2^64 numbers, only so many are drawn.
    #[inline]
    pub(super) fn within(&mut self, range: RangeInclusive<i128>) -> i128 {
        let count = range.end().abs_diff(*range.start()).min(u64::MAX.into()) + 1;
        range.start() + ((u128::from(self.next()) * count) >> 64) as i128
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        self.within(0..=count.saturating_sub(1) as i128) as usize
    }

    pub(super) fn coin(&mut self) -> bool {
        self.below(2) == 1
    }

    /// From 0 up to 1.
    #[inline]
    pub(super) fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }
}
