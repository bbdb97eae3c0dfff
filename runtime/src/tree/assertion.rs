//! The assertion for users' tests.

use std::fmt::Write;

use super::closeness::Tolerance;
use super::diff::differences;
use crate::field::Field;

/// Asserts that two values of one type are close, and lists where they are not.
///
/// `assert_close!(a, b)` allows floats `rtol = 1e-5, atol = 1e-8`, and integers nothing. Given both
/// tolerances, it asserts [`tree::allclose`](crate::tree::allclose); zeros make it exact.
///
/// ```
/// use extype::{Tensor, assert_close};
///
/// let (found, expected) = (vec![Tensor::from([0.1 + 0.2])], vec![Tensor::from([0.3])]);
/// assert_close!(found, expected);
/// assert_close!(found, expected, rtol = 0.0, atol = 1e-12);
/// ```
#[macro_export]
macro_rules! assert_close {
    ($a:expr, $b:expr $(,)?) => {
        $crate::assert_close!(@with $a, $b, ::core::option::Option::None)
    };
    ($a:expr, $b:expr, rtol = $rtol:expr, atol = $atol:expr $(,)?) => {
        $crate::assert_close!(@with $a, $b, ::core::option::Option::Some(($rtol, $atol)))
    };
    (@with $a:expr, $b:expr, $tolerance:expr) => {{
        use $crate::__private::AsField as _;
        $crate::__private::assert_close(($a).__as_field(), ($b).__as_field(), $tolerance)
    }};
}

/// Lets [`assert_close!`] take a value or a reference on either side, through method lookup.
#[doc(hidden)]
pub trait AsField: Field {
    fn __as_field(&self) -> &Self {
        self
    }
}

impl<T: Field> AsField for T {}

#[doc(hidden)]
#[track_caller]
pub fn assert_close<T: Field>(a: &T, b: &T, tolerance: Option<(f64, f64)>) {
    const SHOWN: usize = 20;
    let (rtol, atol) = tolerance.unwrap_or((1e-5, 1e-8));
    let tolerance = Tolerance {
        rtol,
        atol,
        for_integers: tolerance.is_some(),
        nans_are_equal: false,
    };
    let found = differences(a.__node(), b.__node(), tolerance, usize::MAX);
    let mut lines = String::new();
    // Writing to a string cannot fail.
    let _ = found
        .iter()
        .take(SHOWN)
        .try_for_each(|difference| write!(lines, "\n  {difference}"));
    if found.len() > SHOWN {
        let _ = write!(lines, "\n  and {} more", found.len() - SHOWN);
    }
    assert!(
        found.is_empty(),
        "the values are not close (rtol = {rtol:?}, atol = {atol:?}):{lines}"
    );
}
