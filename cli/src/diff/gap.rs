//! How far apart the elements of two tensors of one shape are.

use std::ops::Range;

use extype::{Complex, DType, DynTensor, Result};

use crate::elements::{by_piece, integers, is_complex, is_whole, piece};

/// A float `a` is close to `b` if `|a - b| <= atol + rtol * |b|`.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Gap {
    /// The elements that are not close.
    pub beyond: u64,
    /// The largest error, if any element differs. It is NaN where only one side is, and 0 for strings.
    pub largest: Option<f64>,
}

impl Gap {
    /// Of two tensors that both hold strings, or both hold numbers. NaN equals NaN.
    pub fn between(a: &DynTensor, b: &DynTensor, tolerance: Tolerance) -> Result<Self> {
        let pieces = by_piece(a.len(), |range| Self::of_piece(a, b, range, tolerance))?;
        let beyond = pieces.iter().map(|piece| piece.beyond).sum();
        Ok(Self {
            beyond,
            largest: pieces
                .iter()
                .filter_map(|piece| piece.largest)
                .reduce(larger),
        })
    }

    fn of_piece(
        a: &DynTensor,
        b: &DynTensor,
        range: Range<usize>,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let dtypes = [a.dtype(), b.dtype()];
        let is_narrow = |dtype: DType| dtype.is_float() && dtype != DType::F64;
        Ok(if have_the_same_bits(a, b, &range) {
            Self::default()
        } else if a.dtype() == DType::String {
            let ours = &a.as_slice::<String>()?[range.clone()];
            let theirs = &b.as_slice::<String>()?[range];
            let differing = ours.iter().zip(theirs).filter(|(a, b)| a != b);
            Self::of_errors(differing.map(|_| (0.0, false)))
        } else if dtypes.into_iter().all(is_whole) {
            let pairs = integers(a, range.clone())?
                .into_iter()
                .zip(integers(b, range)?);
            let differing = pairs.filter(|(a, b)| a != b);
            Self::of_errors(differing.map(|(a, b)| (a.abs_diff(b) as f64, false)))
        } else if dtypes.into_iter().any(is_complex) {
            tolerance.of_complex(
                piece(a, range.clone())?.as_slice(),
                piece(b, range)?.as_slice(),
            )
        } else if dtypes.into_iter().all(is_narrow) {
            tolerance.of_reals::<f32>(
                piece(a, range.clone())?.as_slice(),
                piece(b, range)?.as_slice(),
            )
        } else {
            tolerance.of_reals::<f64>(
                piece(a, range.clone())?.as_slice(),
                piece(b, range)?.as_slice(),
            )
        })
    }

    /// From the error of each element that differs, and whether it is close all the same.
    fn of_errors(errors: impl Iterator<Item = (f64, bool)>) -> Self {
        let mut any = false;
        let mut beyond = 0;
        let mut largest = 0.0;
        for (error, is_close) in errors {
            any = true;
            beyond += u64::from(!is_close);
            largest = larger(largest, error);
        }
        Self {
            beyond,
            largest: any.then_some(largest),
        }
    }
}

/// Unlike `max`, this keeps a NaN.
fn larger(a: f64, b: f64) -> f64 {
    if b > a || b.is_nan() { b } else { a }
}

fn have_the_same_bits(a: &DynTensor, b: &DynTensor, range: &Range<usize>) -> bool {
    let size = a.dtype().size_in_bytes().unwrap_or(0);
    let bytes = range.start * size..range.end * size;
    a.dtype() == b.dtype()
        && a.as_bytes()
            .zip(b.as_bytes())
            .is_some_and(|(a, b)| a[bytes.clone()] == b[bytes])
}

fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

impl Tolerance {
    /// An infinite error is never close, though the tolerance of an infinite `b` would hold it.
    fn judge(self, error: f64, magnitude: f64) -> (f64, bool) {
        (
            error,
            error.is_finite() & (error <= self.atol + self.rtol * magnitude),
        )
    }

    fn of_reals<T: Copy + Into<f64>>(self, a: &[T], b: &[T]) -> Gap {
        let pairs = a.iter().zip(b).map(|(&a, &b)| (a.into(), b.into()));
        let differing = pairs.filter(|&(a, b)| !is_same(a, b));
        Gap::of_errors(differing.map(|(a, b): (f64, f64)| self.judge((a - b).abs(), b.abs())))
    }

    fn of_complex(self, a: &[Complex<f64>], b: &[Complex<f64>]) -> Gap {
        let differing = a
            .iter()
            .zip(b)
            .filter(|(a, b)| !(is_same(a.re, b.re) && is_same(a.im, b.im)));
        Gap::of_errors(differing.map(|(a, b)| self.judge((a - b).norm(), b.norm())))
    }
}
