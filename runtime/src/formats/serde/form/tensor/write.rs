//! Writing a leaf.

use std::convert::identity;

use extype::{Complex, DType, DynTensor, LeafSpec};
use serde::ser::{self, SerializeMap};
use serde::{Serialize, Serializer};

use super::super::statics::WriteFloat;
use super::super::trail::{Trail, check_levels, unsupported};
use super::bytes::{part_dtype, to_bytes};

/// `tensors` are the leaf's parts, and `level` is how deep it lies.
pub fn write_leaf<S: Serializer>(
    tensors: &[DynTensor],
    declared: &LeafSpec,
    level: usize,
    to: S,
    trail: &Trail,
) -> Result<S::Ok, S::Error> {
    let part = |tensor, dtype: Option<DType>, below| WriteTensor {
        tensor,
        has_fixed_dtype: dtype.is_some(),
        level: level + below,
        trail,
    };
    let integers = Some(DType::I64);
    match (declared, tensors) {
        (LeafSpec::Tensor(spec), [tensor]) => part(tensor, spec.dtype(), 0).serialize(to),
        (LeafSpec::Ragged(spec), [values, splits @ ..]) => {
            let splits = Vec::from_iter(splits.iter().map(|splits| part(splits, integers, 2)));
            let mut object = to.serialize_map(Some(2))?;
            object.serialize_entry("values", &part(values, spec.dtype(), 1))?;
            object.serialize_entry("row_splits", &splits)?;
            object.end()
        }
        (LeafSpec::Sparse(spec), [indices, values, dense_shape]) => to.collect_map([
            ("indices", part(indices, integers, 1)),
            ("values", part(values, spec.dtype(), 1)),
            ("dense_shape", part(dense_shape, integers, 1)),
        ]),
        (other, _) => Err(trail.abandon(unsupported(other))),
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
        let tensor = self.tensor;
        let dims = tensor.dims();
        let abandon = |error| self.trail.abandon(error);
        // A tensor made from an ndarray may have more axes than can be read.
        if dims.len() > extype::MAX_RANK {
            tensor.reshape(dims).map_err(abandon)?;
        }
        let hides_sizes = tensor.is_empty() && dims.len() > 1;
        let is_text = to.is_human_readable();
        let is_plain = is_text && self.has_fixed_dtype && !hides_sizes;
        let is_complex = part_dtype(tensor.dtype()).is_some();
        let arrays = usize::from(is_complex) + if is_plain { dims.len() } else { 2 };
        check_levels(self.level + arrays - 1).map_err(abandon)?;
        if is_plain {
            return write_arrays(tensor, dims, to);
        }
        let mut object = to.serialize_map(Some(3))?;
        object.serialize_entry("dtype", tensor.dtype().name())?;
        object.serialize_entry("shape", dims)?;
        object.serialize_entry("data", &WriteData(tensor))?;
        object.end()
    }
}

/// The elements of a tensor whose shape is stated: a flat array, or bytes in a binary format.
pub struct WriteData<'a>(pub &'a DynTensor);

impl Serialize for WriteData<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match to_bytes(self.0).filter(|_| !to.is_human_readable()) {
            Some(bytes) => to.serialize_bytes(&bytes),
            None => write_arrays(self.0, &[self.0.len()], to),
        }
    }
}

/// Writes the elements as arrays of these dims, of which only a lone one may be 0.
fn write_arrays<S: Serializer>(
    tensor: &DynTensor,
    dims: &[usize],
    to: S,
) -> Result<S::Ok, S::Error> {
    macro_rules! write_as {
        ($element:ty, $form:expr) => {
            WriteRows {
                elements: tensor.as_slice::<$element>().map_err(ser::Error::custom)?,
                dims,
                form: $form,
            }
            .serialize(to)
        };
    }
    match tensor.dtype() {
        DType::Bool => write_as!(bool, identity),
        DType::I8 => write_as!(i8, identity),
        DType::I16 => write_as!(i16, identity),
        DType::I32 => write_as!(i32, identity),
        DType::I64 => write_as!(i64, identity),
        DType::U8 => write_as!(u8, identity),
        DType::U16 => write_as!(u16, identity),
        DType::U32 => write_as!(u32, identity),
        DType::U64 => write_as!(u64, identity),
        DType::String => write_as!(String, identity),
        DType::F32 => write_as!(f32, float),
        DType::F64 => write_as!(f64, float),
        DType::C64 => write_as!(Complex<f32>, pair),
        DType::C128 => write_as!(Complex<f64>, pair),
        _ => write_arrays(
            &tensor.cast(DType::F32).map_err(ser::Error::custom)?,
            dims,
            to,
        ),
    }
}

fn float<F: Copy>(number: &F) -> WriteFloat<F> {
    WriteFloat(*number)
}

fn pair<F: Copy>(number: &Complex<F>) -> [WriteFloat<F>; 2] {
    [number.re, number.im].map(WriteFloat)
}

struct WriteRows<'a, T, F> {
    elements: &'a [T],
    dims: &'a [usize],
    /// Gives what is written for an element.
    form: F,
}

impl<'a, T, U: Serialize, F: Fn(&'a T) -> U + Copy> Serialize for WriteRows<'a, T, F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { elements, form, .. } = *self;
        match self.dims {
            [] => form(&elements[0]).serialize(to),
            [_] => to.collect_seq(elements.iter().map(form)),
            [rows, dims @ ..] => {
                let rows = elements.chunks_exact(elements.len() / rows);
                to.collect_seq(rows.map(|elements| Self {
                    elements,
                    dims,
                    form,
                }))
            }
        }
    }
}
