//! The elements of a tensor, gathered as they come.

use extype::reflect::Static;
use extype::{DType, DynTensor, Element, ErrorKind, Result, Tensor};

use super::super::trail::{describe, mismatch};
use super::bytes::part_dtype;

macro_rules! element_list {
    ($($variant:ident $integer:ty),*) => {
        /// Complex numbers are held as their parts, and floats narrower than `f32` as `f64`s.
        pub enum ElementList {
            $($variant(Vec<$integer>),)*
            F32(Vec<f32>),
            F64(Vec<f64>),
            Bool(Vec<bool>),
            String(Vec<String>),
            /// Elements that came before their dtype, as they do where keys are sorted, and the
            /// strings among them.
            Untyped(Vec<UntypedElement>, Vec<String>),
        }

        impl ElementList {
            pub fn new(dtype: Option<DType>) -> Self {
                match dtype {
                    $(Some(DType::$variant) => Self::$variant(Vec::new()),)*
                    Some(DType::F32 | DType::C64) => Self::F32(Vec::new()),
                    Some(DType::Bool) => Self::Bool(Vec::new()),
                    Some(DType::String) => Self::String(Vec::new()),
                    Some(_) => Self::F64(Vec::new()),
                    None => Self::Untyped(Vec::new(), Vec::new()),
                }
            }

            /// `None` if it is no element of the dtype.
            #[inline(always)]
            pub fn push(&mut self, found: Static<'_>) -> Option<()> {
                match (self, found) {
                    $((Self::$variant(held), _) => held.push(found.try_into().ok()?),)*
                    (Self::F32(held), _) => held.push(nearest_f32(found)?),
                    (Self::F64(held), _) => held.push(nearest_f64(found)?),
                    (Self::Bool(held), Static::Bool(flag)) => held.push(flag),
                    (Self::String(held), Static::Str(text)) => held.push(text.into()),
                    (Self::Untyped(held, texts), _) => held.push(UntypedElement::of(found, texts)?),
                    _ => return None,
                }
                Some(())
            }

            /// The elements as one axis. `dtype` is the one that the list was made for, unless it
            /// holds `i64`s or was made for none.
            pub fn finish(self, dtype: DType) -> Result<DynTensor> {
                let held = match self {
                    Self::I64(held) if dtype != DType::I64 => {
                        return typed(held.iter().map(|&number| Static::Int(number.into())), dtype);
                    }
                    Self::Untyped(held, texts) => {
                        return typed(held.iter().map(|element| element.spelled(&texts)), dtype);
                    }
                    $(Self::$variant(held) => vector(held),)*
                    Self::F32(held) => vector(held),
                    Self::F64(held) => vector(held),
                    Self::Bool(held) => vector(held),
                    Self::String(held) => vector(held),
                };
                in_dtype(held, dtype)
            }
        }
    };
}
element_list!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64);

/// Half the size of a `Static`.
pub enum UntypedElement {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    /// By its position among the strings.
    Text(usize),
}

impl UntypedElement {
    #[inline(always)]
    fn of(found: Static<'_>, texts: &mut Vec<String>) -> Option<Self> {
        Some(match found {
            Static::Bool(flag) => Self::Bool(flag),
            Static::Int(..0) => Self::Signed(found.try_into().ok()?),
            Static::Int(_) => Self::Unsigned(found.try_into().ok()?),
            Static::Str(text) => {
                texts.push(text.into());
                Self::Text(texts.len() - 1)
            }
            _ => Self::Float(nearest_f64(found)?),
        })
    }

    #[inline(always)]
    fn spelled<'a>(&self, texts: &'a [String]) -> Static<'a> {
        match *self {
            Self::Bool(flag) => Static::Bool(flag),
            Self::Signed(number) => Static::Int(number.into()),
            Self::Unsigned(number) => Static::Int(number.into()),
            Self::Float(number) => Static::F64(number),
            Self::Text(position) => Static::Str(&texts[position]),
        }
    }
}

fn typed<'a>(elements: impl Iterator<Item = Static<'a>>, dtype: DType) -> Result<DynTensor> {
    let mut list = ElementList::new(Some(dtype));
    for (index, found) in elements.enumerate() {
        list.push(found)
            .ok_or_else(|| misfit(index, dtype, found))?;
    }
    list.finish(dtype)
}

/// A value keeps its tensors, so the room that the `Vec` had for growing is given back.
fn vector<T: Element>(mut held: Vec<T>) -> DynTensor {
    held.shrink_to_fit();
    Tensor::from(held).into()
}

/// Pairs the parts of complex numbers, and rounds floats that were held as `f64`s.
fn in_dtype(held: DynTensor, dtype: DType) -> Result<DynTensor> {
    if part_dtype(dtype).is_some() {
        let bytes = held.as_bytes().unwrap_or_default();
        return DynTensor::from_bytes(dtype, [held.len() / 2], bytes);
    }
    // This dtype has no infinity, and a cast would make one a NaN.
    if dtype == DType::F8E4M3 {
        let wide = held.as_slice::<f64>()?;
        if let Some(index) = wide.iter().position(|number| number.is_infinite()) {
            return Err(misfit(index, dtype, Static::F64(wide[index])));
        }
    }
    held.cast(dtype)
}

/// Unlike a static, an element may round to zero, and a large integer to a float near it.
#[inline(always)]
fn nearest_f32(found: Static<'_>) -> Option<f32> {
    match found {
        Static::Int(number) => Some(number as f32),
        Static::F64(number) if number as f32 == 0.0 => Some(number as f32),
        _ => found.try_into().ok(),
    }
}

#[inline(always)]
fn nearest_f64(found: Static<'_>) -> Option<f64> {
    match found {
        Static::Int(number) => Some(number as f64),
        _ => found.try_into().ok(),
    }
}

fn misfit(index: usize, dtype: DType, found: Static<'_>) -> extype::Error {
    let expected = format!("element {index} to fit {dtype}");
    mismatch(ErrorKind::DType, expected, describe(found))
}
