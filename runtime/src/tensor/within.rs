//! Finding an element that lies outside a range.

use std::fmt;
use std::ops::{BitOr, RangeInclusive};

use half::{bf16, f16};

use super::owner::PassedScan;
use super::{DynTensor, Interval, REALS_AT_ONCE};
use crate::base::dtype::{DType, Element, F8E4M3, F8E5M2, Number};
use crate::base::error::{Result, bail};

/// Elements are tested this many at a time with no early exit, so that the compiler can use vectors.
const CHUNK: usize = 1024;

/// Fewer elements are scanned as quickly as an earlier scan is found.
const WORTH_REMEMBERING: usize = 256;

impl Interval {
    /// The integers in the range.
    pub(crate) fn of_integers(&self) -> RangeInclusive<i128> {
        let least = match self.start {
            None => i128::MIN,
            Some(Number::Int(start)) => start,
            Some(Number::Float(start)) if start.re.is_nan() => i128::MAX,
            Some(Number::Float(start)) => start.re.ceil() as i128,
        };
        let greatest = match self.end {
            None => i128::MAX,
            Some(Number::Int(end)) => end.saturating_sub((!self.is_inclusive).into()),
            Some(Number::Float(end)) if end.re.is_nan() => i128::MIN,
            Some(Number::Float(end)) if self.is_inclusive => end.re.floor() as i128,
            Some(Number::Float(end)) => (end.re.ceil() as i128).saturating_sub(1),
        };
        least..=greatest
    }

    /// The range for floats of type `T`.
    pub(crate) fn of_floats<T: Element>(&self) -> RangeInclusive<f64> {
        let least = self.start.map_or(f64::NEG_INFINITY, as_float::<T>);
        let greatest = match self.end.map(as_float::<T>) {
            None => f64::INFINITY,
            Some(end) if self.is_inclusive => end,
            Some(end) => end.next_down(),
        };
        least..=greatest
    }
}

/// A float is rounded as the elements were, so that `0.1f32` lies in `..=0.1`. An integer stays exact.
fn as_float<T: Element>(number: Number) -> f64 {
    let rounded = match number {
        Number::Int(_) => None,
        Number::Float(_) => rounded::<T>(number),
    };
    rounded.unwrap_or(number.to_complex().re)
}

/// `None` if the number is too large for `T`.
fn rounded<T: Element>(number: Number) -> Option<f64> {
    let nearest = T::__from_number(number)?.__to_number()?;
    nearest.is_finite().then(|| nearest.to_complex().re)
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [start, end] = [self.start, self.end].map(|bound| match bound {
            None => String::new(),
            Some(Number::Int(number)) => number.to_string(),
            Some(Number::Float(number)) => format!("{:?}", number.re),
        });
        write!(
            f,
            "{start}..{}{end}",
            if self.is_inclusive && self.end.is_some() {
                "="
            } else {
                ""
            }
        )
    }
}

impl DynTensor {
    /// The position of the first element that is neither in the range nor equal to `pad`.
    #[inline]
    pub(crate) fn first_outside(
        &self,
        interval: &Interval,
        pad: Option<Number>,
    ) -> Result<Option<usize>> {
        let large = self.as_bytes().filter(|_| self.len() >= WORTH_REMEMBERING);
        let Some((bytes, owner)) = large.zip(self.owner()) else {
            return self.scan(interval, pad);
        };
        let addresses = bytes.as_ptr_range();
        let scan = PassedScan {
            addresses: addresses.start.addr()..addresses.end.addr(),
            dtype: self.dtype(),
            interval: interval.clone(),
            pad,
        };
        if owner.has_passed(&scan) {
            return Ok(None);
        }
        let found = self.scan(interval, pad)?;
        if found.is_none() {
            owner.remember(scan);
        }
        Ok(found)
    }

    fn scan(&self, interval: &Interval, pad: Option<Number>) -> Result<Option<usize>> {
        macro_rules! integers {
            ($ty:ty, $signed:ty, $elements:expr) => {{
                let allowed = interval.of_integers();
                let pad = pad.and_then(<$ty as crate::base::dtype::ElementNumber>::__from_number);
                let least = <$ty>::try_from(*allowed.start().max(&<$ty>::MIN.into()));
                let greatest = <$ty>::try_from(*allowed.end().min(&<$ty>::MAX.into()));
                match (least, greatest) {
                    (Ok(least), Ok(greatest)) if least <= greatest => {
                        // The sign of `span - offset`, as unsigned numbers. Vectors cannot compare 64 bits
                        // on plain x86-64.
                        let span = greatest.abs_diff(least) as $signed;
                        first_marked($elements, pad, move |element: $ty| {
                            let offset = element.wrapping_sub(least) as $signed;
                            let room = span.wrapping_sub(offset);
                            if span < 0 { offset & room } else { offset | room }
                        })
                    }
                    _ => first_marked($elements, pad, |_| true),
                }
            }};
            ($ty:ty, $signed:ty) => {
                integers!($ty, $signed, self.as_slice::<$ty>()?)
            };
        }
        Ok(match self.dtype() {
            DType::Bool => integers!(u8, i8, self.as_bytes().unwrap_or_default()),
            DType::I8 => integers!(i8, i8),
            DType::I16 => integers!(i16, i16),
            DType::I32 => integers!(i32, i32),
            DType::I64 => integers!(i64, i64),
            DType::U8 => integers!(u8, i8),
            DType::U16 => integers!(u16, i16),
            DType::U32 => integers!(u32, i32),
            DType::U64 => integers!(u64, i64),
            DType::F16 => self.scan_narrow::<f16>(interval, pad),
            DType::BF16 => self.scan_narrow::<bf16>(interval, pad),
            DType::F8E4M3 => self.scan_narrow::<F8E4M3>(interval, pad),
            DType::F8E5M2 => self.scan_narrow::<F8E5M2>(interval, pad),
            DType::F32 => self.scan_narrow::<f32>(interval, pad),
            DType::F64 => {
                let pad = pad.map(|pad| pad.to_complex().re);
                first_float_outside(self.as_slice()?, interval.of_floats::<f64>(), pad)
            }
            other => bail!(
                DType,
                "expected real numbers to hold to `values`, found {other}"
            ),
        })
    }

    /// For elements of a type `T` that an `f32` holds exactly.
    fn scan_narrow<T: Element>(&self, interval: &Interval, pad: Option<Number>) -> Option<usize> {
        // The nearest `f32`s that lie inside the range.
        let (least, greatest) = interval.of_floats::<T>().into_inner();
        let (mut start, mut end) = (least as f32, greatest as f32);
        if f64::from(start) < least {
            start = start.next_up();
        }
        if f64::from(end) > greatest {
            end = end.next_down();
        }
        let pad =
            pad.and_then(|pad| Some(T::__from_number(pad)?.__to_number()?.to_complex().re as f32));

        let mut room = Vec::new();
        (0..self.len()).step_by(REALS_AT_ONCE).find_map(|first| {
            let floats = self.read_f32(first, &mut room)?;
            Some(first + first_float_outside(floats, start..=end, pad)?)
        })
    }
}

#[inline]
fn first_float_outside<F: Copy + PartialOrd>(
    elements: &[F],
    allowed: RangeInclusive<F>,
    pad: Option<F>,
) -> Option<usize> {
    let (least, greatest) = allowed.into_inner();
    let is_nan = |float: F| float.partial_cmp(&float).is_none();
    let is_outside = move |element| !((least <= element) & (element <= greatest));
    // NaN equals nothing, not even a `pad` of NaN.
    if pad.is_some_and(is_nan) {
        return first_with_mark(elements, |element| is_outside(element) & !is_nan(element));
    }
    first_marked(elements, pad, is_outside)
}

/// The first element, other than `pad`, for which `mark` is set.
#[inline]
fn first_marked<T: Copy + PartialEq, M: ScanMark>(
    elements: &[T],
    pad: Option<T>,
    mark: impl Fn(T) -> M,
) -> Option<usize> {
    match pad {
        Some(pad) => first_with_mark(elements, |element| {
            if element == pad {
                M::default()
            } else {
                mark(element)
            }
        }),
        None => first_with_mark(elements, mark),
    }
}

#[inline]
fn first_with_mark<T: Copy, M: ScanMark>(elements: &[T], mark: impl Fn(T) -> M) -> Option<usize> {
    let has_one = |chunk: &[T]| {
        chunk
            .iter()
            .fold(M::default(), |marks, &element| marks | mark(element))
            .is_set()
    };
    let start = elements.chunks(CHUNK).position(has_one)? * CHUNK;
    Some(
        start
            + elements[start..]
                .iter()
                .position(|&element| mark(element).is_set())?,
    )
}

/// A `bool`, or the sign of an integer as wide as an element, so that both fill a vector alike.
trait ScanMark: Copy + Default + BitOr<Output = Self> {
    fn is_set(self) -> bool;
}

impl ScanMark for bool {
    fn is_set(self) -> bool {
        self
    }
}

macro_rules! signs_as_marks {
    ($($integer:ty),*) => {$(
        impl ScanMark for $integer {
            fn is_set(self) -> bool {
                self < 0
            }
        }
    )*};
}
signs_as_marks!(i8, i16, i32, i64);
