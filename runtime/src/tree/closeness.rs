//! Comparing the elements of two tensors.

use crate::base::dtype::{DType, Number};
use crate::base::error::{Result, bail};
use crate::tensor::{DynTensor, REALS_AT_ONCE, show_dims};

/// `a` is close to `b` if they are equal, or `|a - b| <= atol + rtol * |b|`.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub(crate) rtol: f64,
    pub(crate) atol: f64,
    /// Whether integers get `atol`. They never get `rtol`: a large id is no closer to its neighbour
    /// than a small one.
    pub(crate) for_integers: bool,
    pub(crate) nans_are_equal: bool,
}

impl Tolerance {
    pub(super) const EXACT: Self = Self {
        rtol: 0.0,
        atol: 0.0,
        for_integers: false,
        nans_are_equal: false,
    };

    /// The distance between two numbers that differ, and whether they are close all the same.
    #[inline(always)]
    fn judge(self, a: Number, b: Number) -> Option<(f64, bool)> {
        if let (Number::Int(a), Number::Int(b)) = (a, b) {
            // Subtracted as integers: past 2^53, neighbours are one float.
            let error = a.abs_diff(b) as f64;
            return (a != b).then_some((error, self.for_integers && error <= self.atol));
        }
        let (a, b) = (a.to_complex(), b.to_complex());
        let is_same = |a: f64, b: f64| a == b || (self.nans_are_equal && a.is_nan() && b.is_nan());
        if is_same(a.re, b.re) && is_same(a.im, b.im) {
            return None;
        }
        let (error, size) = if a.im == 0.0 && b.im == 0.0 {
            ((a.re - b.re).abs(), b.re.abs())
        } else {
            ((a - b).norm(), b.norm())
        };
        Some((error, self.allows(error, size)))
    }

    #[inline(always)]
    fn allows(self, error: f64, size: f64) -> bool {
        // The tolerance of an infinite `b` would hold any error. NaN fails both tests.
        (error < f64::INFINITY) & (error <= self.atol + self.rtol * size)
    }

    /// It folds without a branch, so that the compiler can use vector instructions.
    fn allows_all<F: Copy + Into<f64>>(self, a: &[F], b: &[F]) -> bool {
        a.iter().zip(b).fold(true, |all, (&a, &b)| {
            let (a, b): (f64, f64) = (a.into(), b.into());
            all & ((a == b) | self.allows((a - b).abs(), b.abs()))
        })
    }

    /// In `f32`, which fills a vector twice as well. The tolerance is cut by more than that can round.
    fn clearly_allows_all(self, a: &[f32], b: &[f32]) -> bool {
        let [rtol, atol] =
            [self.rtol, self.atol].map(|tolerance| (tolerance.min(1e30) * 0.999) as f32);
        let is_close = |a: f32, b: f32| (a - b).abs() < atol + rtol * b.abs() - f32::MIN_POSITIVE;
        self.rtol >= 0.0
            && self.atol >= 0.0
            && a.iter()
                .zip(b)
                .fold(true, |all, (&a, &b)| all & ((a == b) | is_close(a, b)))
    }

    /// Whether two tensors of the same dims hold real floats that are all close.
    pub(super) fn admits_floats(self, a: &DynTensor, b: &DynTensor) -> bool {
        if let (Some(a), Some(b)) = (a.elements::<f64>(), b.elements::<f64>()) {
            return self.allows_all(a, b);
        }
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        (0..a.len()).step_by(REALS_AT_ONCE).all(|start| {
            let pair = a
                .read_f32(start, &mut ours)
                .zip(b.read_f32(start, &mut theirs));
            pair.is_some_and(|(a, b)| self.clearly_allows_all(a, b) || self.allows_all(a, b))
        })
    }

    pub(super) fn admits(self, a: f64, b: f64) -> bool {
        let judged = self.judge(Number::real(a), Number::real(b));
        judged.is_none_or(|(_, is_close)| is_close)
    }
}

/// How far apart the elements of two tensors are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deviation {
    /// How many elements are not close.
    pub count: usize,
    /// The largest distance between two numbers that differ, close or not. It is NaN if only one of
    /// them is, and `None` if no numbers differ.
    pub largest: Option<f64>,
    /// The row-major position of the first that is not close.
    pub(super) first: usize,
}

impl Deviation {
    /// Compares stored tensors, as `extype diff` does. Floats are close as for
    /// [`tree::allclose`](crate::tree::allclose), but the dtypes may differ, NaN equals NaN, and
    /// integers must be equal.
    ///
    /// ```
    /// use extype::Tensor;
    /// use extype::reflect::Deviation;
    ///
    /// let (a, b) = (Tensor::from([1.0f32, 2.0]), Tensor::from([1.25f64, 3.0]));
    /// let deviation = Deviation::between(&a.into(), &b.into(), 0.0, 0.5)?;
    /// assert_eq!((deviation.count, deviation.largest), (1, Some(1.0)));
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dims differ, or only one of the two holds strings.
    pub fn between(a: &DynTensor, b: &DynTensor, rtol: f64, atol: f64) -> Result<Self> {
        if a.dims() != b.dims() {
            bail!(
                Shape,
                "expected dims {}, found {}",
                show_dims(a.dims()),
                show_dims(b.dims())
            );
        }
        if (a.dtype() == DType::String) != (b.dtype() == DType::String) {
            bail!(DType, "cannot compare {} with {}", a.dtype(), b.dtype());
        }
        Ok(Self::of(
            a,
            b,
            Tolerance {
                rtol,
                atol,
                for_integers: false,
                nans_are_equal: true,
            },
        ))
    }

    /// The two have the same dims.
    pub(super) fn of(a: &DynTensor, b: &DynTensor, tolerance: Tolerance) -> Self {
        let mut deviation = Self::default();
        if a == b {
            return deviation;
        }
        if let (Some(a), Some(b)) = (a.elements::<String>(), b.elements::<String>()) {
            let differing = (0..a.len()).filter(|&position| a[position] != b[position]);
            differing.for_each(|position| deviation.add_far(position));
            return deviation;
        }
        Self::of_floats(a, b, tolerance).unwrap_or_else(|| Self::of_numbers(a, b, tolerance))
    }

    /// It is `None` unless both hold floats that fit an `f32`, as weights do.
    fn of_floats(a: &DynTensor, b: &DynTensor, tolerance: Tolerance) -> Option<Self> {
        let mut deviation = Self::default();
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for start in (0..a.len()).step_by(REALS_AT_ONCE) {
            let (ours, theirs) = (
                a.read_f32(start, &mut ours)?,
                b.read_f32(start, &mut theirs)?,
            );
            let pairs = ours.iter().zip(theirs);
            let reals = pairs.map(|(&a, &b)| (Number::real(a.into()), Number::real(b.into())));
            deviation.add(start, reals, tolerance);
        }
        Some(deviation)
    }

    fn of_numbers(a: &DynTensor, b: &DynTensor, mut tolerance: Tolerance) -> Self {
        tolerance.for_integers &= a.dtype() != DType::Bool;
        let mut deviation = Self::default();
        let (mut start, mut ours, mut theirs) = (0, Vec::new(), Vec::new());
        while start < a.len() {
            a.read_numbers(start, &mut ours);
            b.read_numbers(start, &mut theirs);
            deviation.add(
                start,
                ours.iter().copied().zip(theirs.iter().copied()),
                tolerance,
            );
            start += ours.len();
        }
        deviation
    }

    fn add(
        &mut self,
        start: usize,
        pairs: impl Iterator<Item = (Number, Number)>,
        tolerance: Tolerance,
    ) {
        for (position, (a, b)) in (start..).zip(pairs) {
            let Some((error, is_close)) = tolerance.judge(a, b) else {
                continue;
            };
            // Unlike `max`, this keeps a NaN.
            if error.is_nan() || self.largest.is_none_or(|largest| error > largest) {
                self.largest = Some(error);
            }
            if !is_close {
                self.add_far(position);
            }
        }
    }

    fn add_far(&mut self, position: usize) {
        if self.count == 0 {
            self.first = position;
        }
        self.count += 1;
    }
}
