//! Reading a leaf: nested arrays, the object with a dtype and a shape, or a composite's parts.

use extype::reflect::{Draft, Segment, Static};
use extype::{DType, DynTensor, Error, ErrorKind, LeafSpec, Result, TensorShape};
use serde::de::{Deserializer, MapAccess, SeqAccess};

use super::super::expect::{ArrayOf, Expect, FromText, Seed, read_keys};
use super::super::trail::{Trail, TrailStep, describe, mismatch, missing_key, unsupported};
use super::arrays::{NestedArrays, SIZES};

static ANY_SHAPE: TensorShape = TensorShape::unknown();

pub fn read_leaf<'de, D: Deserializer<'de>>(
    from: D,
    declared: &LeafSpec,
    trail: &Trail,
) -> Result<Draft, D::Error> {
    let parts = match declared {
        LeafSpec::Tensor(spec) => {
            let tensor = ReadTensor(spec.dtype(), spec.shape()).read(from, trail)?;
            return Ok(Draft::leaf([tensor]));
        }
        LeafSpec::Ragged(spec) => ReadParts(&["values", "row_splits"], spec.dtype()),
        LeafSpec::Sparse(spec) => ReadParts(&["indices", "values", "dense_shape"], spec.dtype()),
        other => return Err(trail.refuse(unsupported(other))),
    };
    parts.read(from, trail).map(Draft::leaf)
}

/// A dense tensor, with the dtype and the shape that are declared for it.
#[derive(Clone, Copy)]
struct ReadTensor<'a>(Option<DType>, &'a TensorShape);

impl ReadTensor<'_> {
    /// An empty array hides the sizes inside it, so only the declaration can give them.
    fn complete(self, tensor: DynTensor) -> Result<DynTensor> {
        let found = tensor.dims();
        if !tensor.is_empty() || self.1.rank().is_none_or(|rank| rank <= found.len()) {
            return Ok(tensor);
        }
        let declared = self.1.dims().unwrap_or_default();
        let hidden: Option<Vec<usize>> = declared[found.len()..].iter().copied().collect();
        let Some(hidden) = hidden else {
            let advice =
                r#"write a tensor without elements as {"dtype": .., "shape": .., "data": []}"#;
            let expected = format!("rank {}", declared.len());
            return Err(mismatch(
                ErrorKind::Shape,
                expected,
                format!("shape {found:?}; {advice}"),
            ));
        };
        tensor.reshape([found, &hidden].concat())
    }
}

impl<'de> Expect<'de> for ReadTensor<'_> {
    type Value = DynTensor;

    fn refusal(&self, found: &str) -> Error {
        let expected = match self.0 {
            Some(_) => "a tensor",
            None => r#"{"dtype": .., "shape": .., "data": ..}, as the field has no fixed dtype"#,
        };
        mismatch(ErrorKind::Structure, expected, found)
    }

    fn scalar(self, found: Static<'_>) -> Result<DynTensor> {
        let Some(dtype) = self.0.filter(|_| found != Static::Unit) else {
            return Err(self.refusal(&describe(found)));
        };
        let mut arrays = NestedArrays::new(Some(dtype));
        arrays.scalar(found)?;
        arrays.into_tensor(dtype)
    }

    fn array<A: SeqAccess<'de>>(self, array: A, trail: &Trail) -> Result<DynTensor, A::Error> {
        let Some(dtype) = self.0 else {
            return Err(trail.refuse(self.refusal("an array")));
        };
        let mut arrays = NestedArrays::new(Some(dtype));
        arrays.array(array, trail)?;
        let tensor = arrays
            .into_tensor(dtype)
            .and_then(|tensor| self.complete(tensor));
        tensor.map_err(|error| trail.refuse(error))
    }

    fn object<A: MapAccess<'de>>(self, object: A, trail: &Trail) -> Result<DynTensor, A::Error> {
        let mut dtype = None;
        let mut dims = Vec::new();
        let mut data = NestedArrays::new(None);
        let keys = ["dtype", "shape", "data"];
        read_keys(object, [&keys, &[]], trail, |key, object| {
            match key {
                "dtype" => dtype = Some(object.next_value_seed(Seed(FromText(str::parse), trail))?),
                "shape" => dims = object.next_value_seed(Seed(SIZES, trail))?,
                _ => {
                    data = NestedArrays::new(dtype);
                    object.next_value_seed(Seed(&mut data, trail))?;
                }
            }
            Ok(())
        })?;
        let dtype = dtype.ok_or_else(|| missing_key("dtype"));
        let tensor = dtype.and_then(|dtype| data.into_shaped(dtype, &dims));
        tensor.map_err(|error| trail.refuse(error))
    }
}

/// A ragged or a sparse tensor: the keys of its parts in a draft's order, and its dtype.
struct ReadParts(&'static [&'static str], Option<DType>);

impl<'de> Expect<'de> for ReadParts {
    type Value = Vec<DynTensor>;

    fn refusal(&self, found: &str) -> Error {
        let expected = format!("an object with the keys {:?}", self.0);
        mismatch(ErrorKind::Structure, expected, found)
    }

    fn object<A: MapAccess<'de>>(self, object: A, trail: &Trail) -> Result<Self::Value, A::Error> {
        let Self(keys, dtype) = self;
        let mut parts = vec![Vec::new(); keys.len()];
        read_keys(object, [keys, &[]], trail, |name, object| {
            let dtype = if name == "values" {
                dtype
            } else {
                Some(DType::I64)
            };
            let tensor = ReadTensor(dtype, &ANY_SHAPE);
            let part = match name {
                "row_splits" => object.next_value_seed(Seed(
                    ArrayOf {
                        item: tensor,
                        is_in_path: true,
                    },
                    trail,
                )),
                _ => object
                    .next_value_seed(Seed(tensor, trail))
                    .map(|part| vec![part]),
            };
            let step = TrailStep::Other(Segment::Field {
                name,
                key: Some(name),
            });
            let position = keys.iter().take_while(|key| **key != name).count();
            parts[position] = part.map_err(|signal| trail.leave(step, signal))?;
            Ok(())
        })?;
        Ok(parts.concat())
    }
}
