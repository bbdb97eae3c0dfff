//! Writing a leaf.

use extype::{Complex, DType, DynTensor, Element, LeafSpec};
use serde::ser::{self, SerializeMap};
use serde::{Serialize, Serializer};

use super::super::statics::write_float;
use super::super::trail::Trail;
use super::super::{check_levels, unsupported};
use super::{is_complex, swap_if_big_endian};

pub struct WriteLeaf<'a> {
    pub tensors: Vec<DynTensor>,
    pub declared: LeafSpec,
    pub level: usize,
    pub trail: &'a Trail,
}

impl Serialize for WriteLeaf<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { level, trail, .. } = *self;
        let part = |tensor, dtype: Option<DType>, below| WriteTensor {
            tensor,
            has_fixed_dtype: dtype.is_some(),
            level: level + below,
            trail,
        };
        let integers = Some(DType::I64);
        match (&self.declared, &self.tensors[..]) {
            (LeafSpec::Tensor(spec), [tensor]) => part(tensor, spec.dtype(), 0).serialize(to),
            (LeafSpec::Ragged(spec), [values, splits @ ..]) => {
                let splits: Vec<_> = splits
                    .iter()
                    .map(|splits| part(splits, integers, 2))
                    .collect();
                let mut object = to.serialize_map(Some(2))?;
                object.serialize_entry("values", &part(values, spec.dtype(), 1))?;
                object.serialize_entry("row_splits", &splits)?;
                object.end()
            }
            (LeafSpec::Sparse(spec), [indices, values, dense_shape]) => {
                let mut object = to.serialize_map(Some(3))?;
                object.serialize_entry("indices", &part(indices, integers, 1))?;
                object.serialize_entry("values", &part(values, spec.dtype(), 1))?;
                object.serialize_entry("dense_shape", &part(dense_shape, integers, 1))?;
                object.end()
            }
            (other, _) => Err(trail.abandon(unsupported(other))),
        }
    }
}

struct WriteTensor<'a> {
    tensor: &'a DynTensor,
    has_fixed_dtype: bool,
    level: usize,
    trail: &'a Trail,
}

impl Serialize for WriteTensor<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            tensor,
            level,
            trail,
            ..
        } = *self;
        let dims = tensor.dims();
        // A tensor made from an ndarray may have more axes than can be read.
        tensor.reshape(dims).map_err(|error| trail.abandon(error))?;
        let hides_sizes = tensor.is_empty() && dims.len() > 1;
        let is_text = to.is_human_readable();
        let is_plain = is_text && self.has_fixed_dtype && !hides_sizes;
        let arrays =
            usize::from(is_complex(tensor.dtype())) + if is_plain { dims.len() } else { 2 };
        check_levels(level + arrays - 1).map_err(|error| trail.abandon(error))?;
        if is_plain {
            return Arrays { tensor, dims }.serialize(to);
        }
        let mut object = to.serialize_map(Some(3))?;
        object.serialize_entry("dtype", tensor.dtype().name())?;
        object.serialize_entry("shape", dims)?;
        match tensor.as_bytes().filter(|_| !is_text) {
            Some(bytes) => object
                .serialize_entry("data", &Bytes(&swap_if_big_endian(bytes, tensor.dtype())))?,
            None => object.serialize_entry(
                "data",
                &Arrays {
                    tensor,
                    dims: &[tensor.len()],
                },
            )?,
        }
        object.end()
    }
}

struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(self.0)
    }
}

/// A tensor's elements as arrays of these dims, of which only a lone one may be 0.
pub struct Arrays<'a> {
    pub tensor: &'a DynTensor,
    pub dims: &'a [usize],
}

impl Arrays<'_> {
    fn of<T: WriteElement, S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let elements = self.tensor.as_slice::<T>().map_err(ser::Error::custom)?;
        Rows {
            elements,
            dims: self.dims,
        }
        .serialize(to)
    }
}

impl Serialize for Arrays<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.tensor.dtype() {
            DType::Bool => self.of::<bool, S>(to),
            DType::I8 => self.of::<i8, S>(to),
            DType::I16 => self.of::<i16, S>(to),
            DType::I32 => self.of::<i32, S>(to),
            DType::I64 => self.of::<i64, S>(to),
            DType::U8 => self.of::<u8, S>(to),
            DType::U16 => self.of::<u16, S>(to),
            DType::U32 => self.of::<u32, S>(to),
            DType::U64 => self.of::<u64, S>(to),
            DType::F32 => self.of::<f32, S>(to),
            DType::F64 => self.of::<f64, S>(to),
            DType::C64 => self.of::<Complex<f32>, S>(to),
            DType::C128 => self.of::<Complex<f64>, S>(to),
            DType::String => self.of::<String, S>(to),
            _ => {
                let widened = self.tensor.cast(DType::F32).map_err(ser::Error::custom)?;
                Arrays {
                    tensor: &widened,
                    dims: self.dims,
                }
                .of::<f32, S>(to)
            }
        }
    }
}

struct Rows<'a, T> {
    elements: &'a [T],
    dims: &'a [usize],
}

impl<T: WriteElement> Serialize for Rows<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.dims {
            [] => self.elements[0].write(to),
            [_] => to.collect_seq(self.elements.iter().map(One)),
            [rows, dims @ ..] => {
                let rows = self.elements.chunks_exact(self.elements.len() / rows);
                to.collect_seq(rows.map(|elements| Rows { elements, dims }))
            }
        }
    }
}

struct One<'a, T>(&'a T);

impl<T: WriteElement> Serialize for One<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.write(to)
    }
}

trait WriteElement: Element {
    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error>;
}

macro_rules! write_elements {
    ($($ty:ty),* => |$element:ident, $to:ident| $write:expr) => {$(
        impl WriteElement for $ty {
            #[inline]
            fn write<S: Serializer>(&self, $to: S) -> Result<S::Ok, S::Error> {
                let $element = self;
                $write
            }
        }
    )*};
}
write_elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, String => |plain, to| plain.serialize(to));
write_elements!(f32, f64 => |number, to| write_float(*number, to));
write_elements!(Complex<f32>, Complex<f64> => |number, to| to.collect_seq([One(&number.re), One(&number.im)]));
