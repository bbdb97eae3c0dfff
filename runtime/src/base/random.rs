//! The random numbers of shuffles and samples.
//!
//! They are SplitMix64's. It is spelled out because a seed must give the same numbers everywhere, while a crate's may
//! change with its version and with the width of `usize`.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number in `0..end`. No number's chance is off by more than 2⁻⁶⁴.
    #[inline]
    pub(crate) fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.next()) * end as u128) >> 64) as usize
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(feature = "testing")]
impl Random {
    /// An unrelated stream for each number.
    pub(crate) fn with(mut self, number: u64) -> Self {
        Self(Self(self.next() ^ number).next())
    }

    /// The stream of one place, which is the same however often it is asked for.
    pub(crate) fn at(self, place: &str) -> Self {
        place
            .bytes()
            .fold(self, |random, byte| random.with(byte.into()))
    }

    /// The range is not empty. Of one with more than 2⁶⁴ numbers, only so many are drawn.
    #[inline]
    pub(crate) fn within(&mut self, range: std::ops::RangeInclusive<i128>) -> i128 {
        let count = range.end().abs_diff(*range.start()).min(u64::MAX.into()) + 1;
        range.start() + ((u128::from(self.next()) * count) >> 64) as i128
    }

    pub(crate) fn coin(&mut self) -> bool {
        self.below(2) == 1
    }

    /// From 0 up to 1.
    #[inline]
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }
}
