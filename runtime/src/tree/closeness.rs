//! Comparing the elements of two tensors of one dtype and shape.

use crate::base::dtype::{DType, Number};
use crate::tensor::DynTensor;

/// `a` is close to `b` if they are equal, or `|a - b| <= atol + rtol * |b|`.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub(super) rtol: f64,
    pub(super) atol: f64,
    /// Whether integers get `atol`. They never get `rtol`: a large id is no closer to its neighbour than a small one.
    pub(super) for_integers: bool,
}

impl Tolerance {
    pub(super) const EXACT: Self = Self {
        rtol: 0.0,
        atol: 0.0,
        for_integers: false,
    };
}

/// The elements that are not close.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Gap {
    pub(super) count: usize,
    /// A row-major position.
    pub(super) first: usize,
    /// `None` for strings.
    pub(super) largest: Option<f64>,
}

pub(super) fn gap(a: &DynTensor, b: &DynTensor, tolerance: Tolerance) -> Option<Gap> {
    if a == b {
        return None;
    }
    if let (Some(a), Some(b)) = (a.elements::<String>(), b.elements::<String>()) {
        let mut differing = (0..a.len()).filter(|&position| a[position] != b[position]);
        return differing.next().map(|first| Gap {
            count: 1 + differing.count(),
            first,
            largest: None,
        });
    }
    let tolerance = if a.dtype() == DType::Bool {
        Tolerance::EXACT
    } else {
        tolerance
    };
    let (mut count, mut first, mut largest) = (0, None, 0f64);
    let (mut start, mut ours, mut theirs) = (0, Vec::new(), Vec::new());
    while start < a.len() {
        a.read_numbers(start, &mut ours);
        b.read_numbers(start, &mut theirs);
        for (position, (&a, &b)) in (start..).zip(ours.iter().zip(&theirs)) {
            let Some(error) = excess(a, b, tolerance) else {
                continue;
            };
            count += 1;
            first.get_or_insert(position);
            // Unlike `max`, this keeps a NaN.
            if error > largest || error.is_nan() {
                largest = error;
            }
        }
        start += ours.len();
    }
    first.map(|first| Gap {
        count,
        first,
        largest: Some(largest),
    })
}

/// The distance between two numbers, unless they are close.
pub(super) fn excess(a: Number, b: Number, tolerance: Tolerance) -> Option<f64> {
    let (error, allowed) = match (a, b) {
        _ if a == b => return None,
        // Subtracted as integers: past 2^53, neighbours are one float.
        (Number::Int(a), Number::Int(b)) => (
            a.abs_diff(b) as f64,
            tolerance.for_integers.then_some(tolerance.atol),
        ),
        _ => {
            let (a, b) = (a.to_complex(), b.to_complex());
            let allowed = tolerance.atol + tolerance.rtol * b.norm();
            (
                (a - b).norm(),
                (a.is_finite() && b.is_finite()).then_some(allowed),
            )
        }
    };
    let is_close = allowed.is_some_and(|allowed| error <= allowed);
    (!is_close).then_some(error)
}
