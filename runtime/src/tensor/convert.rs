//! Changing a tensor's dtype, which only ever happens on request.

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::{DynTensor, Tensor, reserve, threads};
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

// These two fold without a branch, so that the compiler can use vector instructions.
fn narrow_to_bf16(from: &[f32], to: &mut [bf16]) -> bool {
    from.iter().zip(to).fold(true, |all_fit, (wide, narrow)| {
        *narrow = bf16::from_f32(*wide);
        all_fit & (narrow.is_finite() == wide.is_finite())
    })
}

fn narrow_to_f16(from: &[f32], to: &mut [f16]) -> bool {
    to.convert_from_f32_slice(from);
    from.iter().zip(to).fold(true, |all_fit, (wide, narrow)| {
        all_fit & (narrow.is_finite() == wide.is_finite())
    })
}

fn widen<T>(from: &[T], to: &mut [f32]) -> bool
where
    [T]: HalfFloatSliceExt,
{
    from.convert_to_f32_slice(to);
    true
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
        let quick = match (self.dtype(), dtype) {
            (DType::F32, DType::BF16) => self.cast_in_bulk(narrow_to_bf16),
            (DType::F32, DType::F16) => self.cast_in_bulk(narrow_to_f16),
            (DType::BF16, DType::F32) => self.cast_in_bulk(widen::<bf16>),
            (DType::F16, DType::F32) => self.cast_in_bulk(widen::<f16>),
            _ => None,
        };
        quick.map_or_else(|| with_element!(dtype, T => self.cast_to::<T>()), Ok)
    }

    /// A quick path for the casts of weights. `convert` says whether its elements fit. On `None`, the general
    /// path finds the reason.
    fn cast_in_bulk<A: Element, B: Element + Pod>(
        &self,
        convert: fn(&[A], &mut [B]) -> bool,
    ) -> Option<Self> {
        let from = self
            .elements::<A>()
            .filter(|elements| !elements.is_empty())?;
        let mut all_fit = false;
        let bytes = Self::written(from.len(), size_of::<B>(), |bytes| {
            let size = bytes.len();
            let step = threads::piece_size(size) / size_of::<B>();
            let pieces = from
                .chunks(step)
                .zip(bytemuck::cast_slice_mut(bytes).chunks_mut(step));
            let convert_piece = |(from, to)| if convert(from, to) { Ok(()) } else { Err(()) };
            all_fit = threads::try_each(size, pieces, convert_piece).is_ok();
            Ok(())
        });
        bytes
            .ok()
            .filter(|_| all_fit)?
            .reinterpret(B::DTYPE, self.dims())
            .ok()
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
