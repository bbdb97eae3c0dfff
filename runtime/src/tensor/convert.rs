//! Changing a tensor's dtype, which only ever happens on request.

use std::mem::MaybeUninit;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_traits::{AsPrimitive, Bounded};

use super::reals::widen_bf16;
use super::{DynTensor, Tensor, reserve};
use crate::base::dtype::{DType, Element, Number, with_element};
use crate::base::error::{Result, bail};
use crate::base::scalar::StaticRef;
use crate::base::text::brief;

/// Elements pass through [`Number`] this many at a time, so that each dtype needs one reader and one
/// writer and not a loop for every pair.
const CHUNK: usize = 1024;

/// Rounding is fine, but a finite number must not turn into infinity or NaN.
#[inline]
fn nearest<T: Element>(number: Number) -> Option<T> {
    let element = T::__from_number(number)?;
    (element.__to_number()?.is_finite() || !number.is_finite()).then_some(element)
}

/// Writes all of `to`, and says whether `convert` found that each element fits. It folds without a branch, so that
/// the compiler can use vector instructions.
#[inline(always)]
fn convert_each<A: Copy, B>(
    from: &[A],
    to: &mut [MaybeUninit<B>],
    convert: impl Fn(A) -> (B, bool),
) -> bool {
    assert!(from.len() == to.len(), "a cast fills its target");
    from.iter().zip(to).fold(true, |all_fit, (&from, to)| {
        let (converted, fits) = convert(from);
        to.write(converted);
        all_fit & fits
    })
}

/// One of Rust's own number types, between which `as` converts.
trait Primitive: Element + Copy + PartialOrd + Bounded {}

impl<T: Element + Copy + PartialOrd + Bounded> Primitive for T {}

#[inline(always)]
fn is_finite<T: Primitive>(number: T) -> bool {
    (T::min_value() <= number) & (number <= T::max_value())
}

/// True is certain. The largest integer of a wide type may have been rounded to, so it counts as no fit.
fn cast_primitives<A, B>(from: &[A], to: &mut [MaybeUninit<B>]) -> bool
where
    A: Primitive + AsPrimitive<B>,
    B: Primitive + AsPrimitive<A>,
{
    convert_each(from, to, |a| {
        let b: B = a.as_();
        let fits = match (A::DTYPE.is_float(), B::DTYPE.is_float()) {
            (false, true) => true,
            (true, true) => is_finite(b) == is_finite(a),
            (false, false) => (b.as_() == a) & ((a < A::default()) == (b < B::default())),
            (true, false) => {
                (b.as_() == a) & ((size_of::<B>() < size_of::<A>()) | (b != B::max_value()))
            }
        };
        (b, fits)
    })
}

fn narrow_to_bf16(from: &[f32], to: &mut [MaybeUninit<bf16>]) -> bool {
    convert_each(from, to, |wide| {
        let narrow = bf16::from_f32(wide);
        (narrow, narrow.is_finite() == wide.is_finite())
    })
}

fn widen_from_bf16(from: &[bf16], to: &mut [MaybeUninit<f32>]) -> bool {
    convert_each(from, to, |narrow| (widen_bf16(narrow), true))
}

// For `f16`, `half` has the processor's own instructions, on slices that are initialised.
fn zeroed<T: Copy + Default>(to: &mut [MaybeUninit<T>]) -> &mut [T] {
    to.fill(MaybeUninit::new(T::default()));
    // SAFETY: every element was just written, and `MaybeUninit<T>` has the layout of `T`.
    unsafe { &mut *(std::ptr::from_mut(to) as *mut [T]) }
}

fn narrow_to_f16(from: &[f32], to: &mut [MaybeUninit<f16>]) -> bool {
    let to = zeroed(to);
    to.convert_from_f32_slice(from);
    from.iter().zip(to).fold(true, |all_fit, (wide, narrow)| {
        all_fit & (narrow.is_finite() == wide.is_finite())
    })
}

fn widen_from_f16(from: &[f16], to: &mut [MaybeUninit<f32>]) -> bool {
    from.convert_to_f32_slice(zeroed(to));
    true
}

/// Evaluates `$body` with `$T` naming the [`Primitive`] of `$dtype`, or else gives `Ok(None)`.
macro_rules! with_primitive {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_primitive!(@arms $dtype, $T, $body,
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $T = $ty;
                $body
            })*
            _ => Ok(None),
        }
    };
}

impl DynTensor {
    /// The elements converted to `dtype`. A float dtype takes the nearest value, and never turns a finite
    /// one into infinity or NaN. An integer or bool dtype must hold each element exactly.
    ///
    /// ```
    /// use extype::{DType, DynTensor, Tensor};
    ///
    /// let counts = DynTensor::from(Tensor::from([1i64, 300]));
    /// assert_eq!(counts.cast(DType::F32)?.as_slice::<f32>()?, [1.0, 300.0]);
    /// assert!(counts.cast(DType::U8).is_err());
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an element does not fit, or the cast is to or from strings, or from complex to real.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let is_complex = |dtype| matches!(dtype, DType::C64 | DType::C128);
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        if [dtype, self.dtype()].contains(&DType::String)
            || (is_complex(self.dtype()) && !is_complex(dtype))
        {
            bail!(DType, "cannot cast {} to {dtype}", self.dtype());
        }
        let in_bulk = match (self.dtype(), dtype) {
            (DType::F32, DType::BF16) => self.cast_in_bulk(narrow_to_bf16),
            (DType::F32, DType::F16) => self.cast_in_bulk(narrow_to_f16),
            (DType::BF16, DType::F32) => self.cast_in_bulk(widen_from_bf16),
            (DType::F16, DType::F32) => self.cast_in_bulk(widen_from_f16),
            // These steps in between lose nothing.
            (DType::Bool, _) => self
                .reinterpret(DType::U8, self.dims())?
                .cast(dtype)
                .map(Some),
            (DType::F16 | DType::BF16, _) => Ok(self.cast(DType::F32)?.cast(dtype).ok()),
            (DType::U8 | DType::I8, DType::F16 | DType::BF16) => {
                self.cast(DType::F32)?.cast(dtype).map(Some)
            }
            (from, to) => with_primitive!(from, A => with_primitive!(to, B => {
                self.cast_in_bulk(cast_primitives::<A, B>)
            })),
        };
        // Element by element, a cast serves every pair of dtypes, and finds what does not fit.
        in_bulk?.map_or_else(|| with_element!(dtype, T => self.cast_to::<T>()), Ok)
    }

    fn cast_in_bulk<A: Element, B: Element + Copy>(
        &self,
        convert: fn(&[A], &mut [MaybeUninit<B>]) -> bool,
    ) -> Result<Option<Self>> {
        // SAFETY: each of this file's conversions writes all of its target.
        unsafe { Self::converted(self.as_slice()?, self.dim_vec(), convert) }
    }

    fn cast_to<T: Element>(&self) -> Result<Self> {
        let (mut elements, mut numbers) = (reserve::<T>(self.len())?, Vec::new());
        while elements.len() < self.len() {
            self.read_numbers(elements.len(), &mut numbers);
            for &number in &numbers {
                let Some(element) = nearest::<T>(number) else {
                    let index = elements.len();
                    bail!(
                        DType,
                        "expected element {index} to fit {}, found {}",
                        T::DTYPE,
                        self.show_element(index)
                    );
                };
                elements.push(element);
            }
        }
        Self::flat(elements).with_dims(self.dims())
    }

    /// Sets `numbers` to the next few elements from `start` on; to none, for strings.
    pub(crate) fn read_numbers(&self, start: usize, numbers: &mut Vec<Number>) {
        fn read<T: Element>(elements: &[T], numbers: &mut Vec<Number>) {
            numbers.extend(elements.iter().take(CHUNK).filter_map(T::__to_number));
        }
        numbers.clear();
        with_element!(self.dtype(), T => read(&self.elements::<T>().unwrap_or_default()[start..], numbers));
    }

    /// The scalar of `dtype` that pads with `value`; without a value, zero, `false` or `""`.
    pub(crate) fn padding(dtype: DType, value: Option<StaticRef<'_>>) -> Result<Self> {
        fn scalar<T: Element>(number: Number) -> Option<DynTensor> {
            nearest::<T>(number).map(|element| Tensor::scalar(element).into())
        }
        let Some(value) = value else {
            return Self::zeros(dtype, []);
        };
        let number = match value {
            StaticRef::Str(text) if dtype == DType::String => {
                return Ok(Tensor::scalar(text.to_owned()).into());
            }
            StaticRef::Bool(flag) if dtype == DType::Bool => Some(Number::Int(flag.into())),
            StaticRef::Int(number) => number.to().map(Number::Int),
            StaticRef::F64(number) => Some(Number::real(number)),
            _ => None,
        };
        match number.and_then(|number| with_element!(dtype, T => scalar::<T>(number))) {
            Some(fill) => Ok(fill),
            None => bail!(
                DType,
                "expected a padding value that fits {dtype}, found {}",
                brief(value)
            ),
        }
    }
}
