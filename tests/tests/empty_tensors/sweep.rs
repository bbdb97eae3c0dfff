//! Trying one operation on each shape, under a cap on memory.

use extype::{ErrorKind, Result};
use extype_tests::alloc::measure_capped;

pub const HUGE: usize = 1 << 40;

/// It stands in for [`HUGE`], to learn what an operation should give.
const SMALL: usize = 5;

const MOST_BYTES: usize = 1 << 20;

fn shapes(size: usize) -> [Vec<usize>; 8] {
    [
        vec![size, 0],
        vec![0, size],
        vec![size, 0, 3],
        vec![size, 3, 0],
        vec![3, size, 0],
        vec![3, 0, size],
        vec![0, 3, size],
        vec![0, size, 3],
    ]
}

/// One kind of value, by the function that makes it from dims.
pub struct Sweep<V>(pub fn(&[usize]) -> Result<V>);

type Outcome = std::result::Result<(), ErrorKind>;

impl<V> Sweep<V> {
    /// With a huge axis, the operation must end as it does with a small one, or give `Limit`.
    pub fn try_out<R>(&self, name: &str, operation: impl Fn(&V) -> Result<R>) {
        self.compare(name, &|value| operation(value).map(drop), true);
    }

    /// As [`try_out`](Self::try_out), where the result needs no memory, so `Limit` is wrong too.
    pub fn answers<R>(&self, name: &str, operation: impl Fn(&V) -> Result<R>) {
        self.compare(name, &|value| operation(value).map(drop), false);
    }

    fn compare(&self, name: &str, operation: &dyn Fn(&V) -> Result<()>, may_be_limited: bool) {
        let run = |dims: &[usize]| -> Outcome {
            let value = self.0(dims).unwrap();
            operation(&value).map_err(|error| error.kind())
        };
        let mut ever_succeeds = false;
        for (small, huge) in shapes(SMALL).iter().zip(shapes(HUGE)) {
            eprintln!("{name} on {huge:?}");
            let expected = run(small);
            ever_succeeds |= expected.is_ok();
            let (found, usage) = measure_capped(MOST_BYTES, || run(&huge));
            let is_limited = may_be_limited && found == Err(ErrorKind::Limit);
            assert!(
                found == expected || is_limited,
                "{name} on {huge:?}: {found:?}, not {expected:?}"
            );
            assert!(usage.peak <= MOST_BYTES, "{name} on {huge:?}: {usage:?}");
        }
        assert!(
            ever_succeeds,
            "{name} is refused for every shape, so nothing was tried"
        );
    }
}
