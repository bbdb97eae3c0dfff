//! Drawing the elements of a tensor.

use std::ops::RangeInclusive;

use num_complex::Complex;

use crate::base::dtype::{DType, Element, Number, with_element};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::random::Random;
use crate::spec::DTypeRule;
use crate::tensor::{DynTensor, Interval, Tensor, element_count, reserve};

/// How often a float that rounds to a number outside the range is drawn again.
const MOST_DRAWS: usize = 16;

pub(super) fn word(random: &mut Random) -> String {
    (0..5)
        .map(|_| char::from(b'a' + random.below(26) as u8))
        .collect()
}

pub(super) fn draw(
    dtype: DType,
    dims: &[usize],
    interval: &Interval,
    random: &mut Random,
) -> Result<DynTensor> {
    if dtype == DType::String {
        return filled(dims, || Some(word(random)), interval);
    }
    if dtype == DType::Bool || DTypeRule::Int.admits(dtype) {
        let range = integers(dtype, interval);
        let mut next = || (!range.is_empty()).then(|| Number::Int(random.within(range.clone())));
        return with_element!(dtype, T => filled(dims, || from_number::<T>(next()?), interval));
    }
    with_element!(dtype, T => floats::<T>(dims, interval, random))
}

fn from_number<T: Element>(number: Number) -> Option<T> {
    T::__from_number(number)
}

fn filled<T: Element>(
    dims: &[usize],
    mut next: impl FnMut() -> Option<T>,
    interval: &Interval,
) -> Result<DynTensor> {
    let count = element_count(dims)?;
    let mut elements = reserve(count)?;
    for _ in 0..count {
        let nothing = || {
            Error::new(
                ErrorKind::Validation,
                format_args!("no {} lies in {interval}", T::DTYPE),
            )
        };
        elements.push(next().ok_or_else(nothing)?);
    }
    Tensor::from_vec(elements, dims).map(DynTensor::from)
}

/// An open end lies ten numbers from the other, and they are `0..10` as far as that is allowed.
fn integers(dtype: DType, interval: &Interval) -> RangeInclusive<i128> {
    let bits = 8 * dtype.stride();
    let of_dtype = match dtype {
        DType::Bool => 0..=1,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => 0..=(1 << bits) - 1,
        _ => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
    };
    let (least, greatest) = interval.of_integers().into_inner();
    let (least, greatest) = match (interval.start, interval.end) {
        (Some(_), Some(_)) => (least, greatest),
        (_, None) => (least.max(0), least.max(0).saturating_add(9)),
        (None, _) if greatest < 0 => (greatest.saturating_sub(9), greatest),
        (None, _) => (0, greatest.min(9)),
    };
    least.max(*of_dtype.start())..=greatest.min(*of_dtype.end())
}

/// An open end lies 2 from the other, and they are `-1..1` as far as that is allowed.
fn floats<T: Element>(
    dims: &[usize],
    interval: &Interval,
    random: &mut Random,
) -> Result<DynTensor> {
    let allowed = interval.of_floats::<T>();
    let (least, greatest) = match (*allowed.start(), *allowed.end()) {
        (least, greatest) if least.is_finite() && greatest.is_finite() => (least, greatest),
        (least, _) if least > -1.0 => (least, least + 2.0),
        (_, greatest) if greatest < 1.0 => (greatest - 2.0, greatest),
        _ => (-1.0, 1.0),
    };
    let allowed_near = |real: f64, imaginary: f64| {
        let element = T::__from_number(Number::Float(Complex::new(real, imaginary)))?;
        let rounded = element.__to_number()?.to_complex().re;
        (allowed.contains(&rounded) && rounded.is_finite()).then_some(element)
    };
    let mut real = || {
        let share = random.fraction();
        least * (1.0 - share) + greatest * share
    };
    let is_complex = !T::DTYPE.is_float();
    let next = || {
        let drawn = (0..MOST_DRAWS)
            .find_map(|_| allowed_near(real(), if is_complex { real() } else { 0.0 }));
        drawn.or_else(|| {
            [least, greatest, 0.0]
                .into_iter()
                .find_map(|real| allowed_near(real, 0.0))
        })
    };
    filled(dims, next, interval)
}
