//! A static as a tensor of rank 0, which is how NumPy, PyTorch and models hold one.

use super::{DynTensor, Tensor};
use crate::base::dtype::{DType, Element, Number};
use crate::base::scalar::Static;

impl<'a> Static<'a> {
    /// The only element of a tensor, of any rank. It is `None` if there is not just one, or it is
    /// complex. A float narrower than `f64` becomes an `F32`.
    pub fn from_tensor(tensor: &'a DynTensor) -> Option<Self> {
        if let Some([text]) = tensor.elements::<String>() {
            return Some(Self::Str(text));
        }
        let mut numbers = Vec::new();
        tensor.read_numbers(0, &mut numbers);
        match (numbers.as_slice(), tensor.dtype()) {
            (&[Number::Int(flag)], DType::Bool) => Some(Self::Bool(flag != 0)),
            (&[Number::Int(number)], _) => Some(Self::Int(number)),
            ([Number::Float(number)], DType::F64) => Some(Self::F64(number.re)),
            ([Number::Float(number)], dtype) if dtype.is_float() => {
                Some(Self::F32(number.re as f32))
            }
            _ => None,
        }
    }

    /// A tensor of rank 0. An integer is an `i64`, or else a `u64`. A `char` or a `DType` is a
    /// string, which [`convert`](Self::convert) reads back. It is `None` for a larger integer, `()`
    /// and an opaque value.
    ///
    /// ```
    /// use extype::reflect::{Static, StaticType};
    ///
    /// let tensor = Static::Char('é').to_tensor().unwrap();
    /// let stored = Static::from_tensor(&tensor).unwrap();
    /// assert_eq!(stored.convert(StaticType::Char)?, Static::Char('é'));
    /// # Ok::<(), extype::Error>(())
    /// ```
    pub fn to_tensor(self) -> Option<DynTensor> {
        Some(match self {
            Self::Bool(flag) => scalar(flag),
            Self::F32(number) => scalar(number),
            Self::F64(number) => scalar(number),
            Self::Int(number) => match i64::try_from(number) {
                Ok(signed) => scalar(signed),
                Err(_) => scalar(u64::try_from(number).ok()?),
            },
            Self::Str(_) | Self::Char(_) => scalar(self.to_string()),
            Self::DType(dtype) => scalar(dtype.long_name().to_owned()),
            Self::LargeInt(_) | Self::Unit | Self::Opaque { .. } => return None,
        })
    }
}

fn scalar(element: impl Element) -> DynTensor {
    Tensor::scalar(element).into()
}
