//! The elements of a tensor, gathered as they come.

use extype::reflect::Static;
use extype::{Complex, DType, DynTensor, Element, ErrorKind, Result, Tensor};

use super::super::expect::describe;
use super::super::trail::mismatch;

macro_rules! elements {
    ($($variant:ident $integer:ty),*) => {
        /// Complex numbers are held as their parts, and floats narrower than `f32` as `f64`s.
        pub enum Elements {
            $($variant(Vec<$integer>),)*
            F32(Vec<f32>),
            F64(Vec<f64>),
            Bool(Vec<bool>),
            String(Vec<String>),
            Untyped(Untyped),
        }

        impl Elements {
            pub fn new(dtype: Option<DType>) -> Self {
                match dtype {
                    $(Some(DType::$variant) => Self::$variant(Vec::new()),)*
                    Some(DType::F32 | DType::C64) => Self::F32(Vec::new()),
                    Some(DType::Bool) => Self::Bool(Vec::new()),
                    Some(DType::String) => Self::String(Vec::new()),
                    Some(_) => Self::F64(Vec::new()),
                    None => Self::Untyped(Untyped::default()),
                }
            }

            /// `None` if it is no element of the dtype.
            #[inline(always)]
            pub fn push(&mut self, found: Static<'_>) -> Option<()> {
                match (self, found) {
                    $((Self::$variant(held), _) => held.push(found.try_into().ok()?),)*
                    (Self::F32(held), _) => held.push(found.try_into().ok().or_else(|| rounded(found))?),
                    (Self::F64(held), _) => held.push(nearest_f64(found)?),
                    (Self::Bool(held), Static::Bool(flag)) => held.push(flag),
                    (Self::String(held), Static::Str(text)) => held.push(text.into()),
                    (Self::Untyped(held), _) => held.push(found)?,
                    _ => return None,
                }
                Some(())
            }

            /// The elements as one axis. `dtype` is the one that they were made for, if there was one.
            pub fn finish(self, dtype: DType) -> Result<DynTensor> {
                match self {
                    $(Self::$variant(held) => Ok(vector(held)),)*
                    Self::F32(parts) if dtype == DType::C64 => Ok(pairs(&parts)),
                    Self::F64(parts) if dtype == DType::C128 => Ok(pairs(&parts)),
                    Self::F32(held) => Ok(vector(held)),
                    Self::F64(held) => narrowed(held, dtype),
                    Self::Bool(held) => Ok(vector(held)),
                    Self::String(held) => Ok(vector(held)),
                    Self::Untyped(held) => held.finish(dtype),
                }
            }
        }
    };
}
elements!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64);

/// Unlike a static, an element may round to zero, and a large integer to a float near it.
#[cold]
fn rounded(found: Static<'_>) -> Option<f32> {
    match found {
        Static::Int(number) => Some(number as f32),
        Static::F64(number) if number.abs() < 1.0 => Some(number as f32),
        _ => None,
    }
}

#[inline(always)]
fn nearest_f64(found: Static<'_>) -> Option<f64> {
    match found {
        Static::Int(number) => Some(number as f64),
        _ => found.try_into().ok(),
    }
}

/// A value keeps its tensors, so the room that the `Vec` had for growing is given back.
fn vector<T: Element>(mut held: Vec<T>) -> DynTensor {
    held.shrink_to_fit();
    Tensor::from(held).into()
}

fn pairs<F: Copy>(parts: &[F]) -> DynTensor
where
    Complex<F>: Element,
{
    vector(
        parts
            .as_chunks()
            .0
            .iter()
            .map(|&[re, im]| Complex::new(re, im))
            .collect(),
    )
}

fn narrowed(wide: Vec<f64>, dtype: DType) -> Result<DynTensor> {
    // This dtype has no infinity, and a cast would make one a NaN.
    if dtype == DType::F8E4M3
        && let Some(index) = wide.iter().position(|number| number.is_infinite())
    {
        return Err(misfit(index, dtype, Static::F64(wide[index])));
    }
    vector(wide).cast(dtype)
}

fn misfit(index: usize, dtype: DType, found: Static<'_>) -> extype::Error {
    mismatch(
        ErrorKind::DType,
        format_args!("element {index} to fit {dtype}"),
        describe(found),
    )
}

/// Elements that came before their dtype, as they do where keys are sorted.
#[derive(Default)]
pub struct Untyped {
    /// The integers at the start, which are often all.
    integers: Vec<i64>,
    others: Vec<Scalar>,
}

enum Scalar {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(Box<str>),
}

impl Untyped {
    pub fn of_integers(integers: Vec<i64>) -> Self {
        Self {
            integers,
            others: Vec::new(),
        }
    }

    #[inline(always)]
    fn push(&mut self, found: Static<'_>) -> Option<()> {
        let scalar = match found {
            Static::Int(number) => match i64::try_from(number) {
                Ok(number) if self.others.is_empty() => {
                    self.integers.push(number);
                    return Some(());
                }
                Ok(number) => Scalar::Signed(number),
                Err(_) => Scalar::Unsigned(number.try_into().ok()?),
            },
            Static::Bool(flag) => Scalar::Bool(flag),
            Static::Str(text) => Scalar::Text(text.into()),
            _ => Scalar::Float(nearest_f64(found)?),
        };
        self.others.push(scalar);
        Some(())
    }

    fn finish(self, dtype: DType) -> Result<DynTensor> {
        if dtype == DType::I64 && self.others.is_empty() {
            return Ok(vector(self.integers));
        }
        let integers = self
            .integers
            .iter()
            .map(|&number| Static::Int(number.into()));
        let others = self.others.iter().map(|scalar| match *scalar {
            Scalar::Bool(flag) => Static::Bool(flag),
            Scalar::Signed(number) => Static::Int(number.into()),
            Scalar::Unsigned(number) => Static::Int(number.into()),
            Scalar::Float(number) => Static::F64(number),
            Scalar::Text(ref text) => Static::Str(text),
        });
        let mut typed = Elements::new(Some(dtype));
        for (index, found) in integers.chain(others).enumerate() {
            typed
                .push(found)
                .ok_or_else(|| misfit(index, dtype, found))?;
        }
        typed.finish(dtype)
    }
}
