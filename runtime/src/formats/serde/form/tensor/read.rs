//! Reading a leaf: nested arrays, the object with a dtype and a shape, or a composite's parts.

use extype::reflect::Static;
use extype::{DType, DynTensor, ErrorKind, LeafSpec, TensorShape};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess};

use super::super::expect::{Expect, Hint, Keys, List, Seed, Text, describe};
use super::super::trail::{Step, Trail, mismatch};
use super::super::unsupported;
use super::nested::Nested;
use super::{RAGGED_KEYS, SPARSE_KEYS, TAGGED_KEYS, swap_if_big_endian};

static ANY_SHAPE: TensorShape = TensorShape::unknown();

/// The dense tensors of a leaf, as a draft takes them.
pub fn read_leaf<'de, D: Deserializer<'de>>(
    from: D,
    declared: &LeafSpec,
    trail: &Trail,
) -> Result<Vec<DynTensor>, D::Error> {
    let values = |dtype| ReadTensor {
        dtype,
        shape: &ANY_SHAPE,
        trail,
    };
    match declared {
        LeafSpec::Tensor(spec) => {
            let dense = ReadTensor {
                dtype: spec.dtype(),
                shape: spec.shape(),
                trail,
            };
            Ok(vec![Seed(dense).deserialize(from)?])
        }
        LeafSpec::Ragged(spec) => Seed(ReadParts {
            keys: RAGGED_KEYS,
            values: values(spec.dtype()),
        })
        .deserialize(from),
        LeafSpec::Sparse(spec) => Seed(ReadParts {
            keys: SPARSE_KEYS,
            values: values(spec.dtype()),
        })
        .deserialize(from),
        other => Err(trail.refuse(unsupported(other))),
    }
}

/// A dense tensor, with the dtype and the shape that are declared for it.
#[derive(Clone, Copy)]
struct ReadTensor<'a> {
    dtype: Option<DType>,
    shape: &'a TensorShape,
    trail: &'a Trail,
}

impl ReadTensor<'_> {
    /// An empty array hides the sizes inside it, so only the declaration can give them.
    fn complete(self, tensor: DynTensor) -> extype::Result<DynTensor> {
        let found = tensor.dims();
        if !tensor.is_empty() || self.shape.rank().is_none_or(|rank| rank <= found.len()) {
            return Ok(tensor);
        }
        let declared = self.shape.dims().unwrap_or_default();
        let hidden = declared[found.len()..].iter().copied();
        match found
            .iter()
            .copied()
            .map(Some)
            .chain(hidden)
            .collect::<Option<Vec<usize>>>()
        {
            Some(dims) => tensor.reshape(dims),
            None => {
                let expected = format!("rank {}", declared.len());
                let advice =
                    r#"write a tensor without elements as {"dtype": .., "shape": .., "data": []}"#;
                Err(mismatch(
                    ErrorKind::Shape,
                    expected,
                    format_args!("shape {found:?}; {advice}"),
                ))
            }
        }
    }

    fn finish<E: de::Error>(self, nested: Nested, dtype: DType) -> Result<DynTensor, E> {
        nested
            .finish(dtype)
            .and_then(|tensor| self.complete(tensor))
            .map_err(|error| self.trail.refuse(error))
    }
}

impl<'de> Expect<'de> for ReadTensor<'_> {
    type Output = DynTensor;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        let expected = match self.dtype {
            Some(_) => "a tensor",
            None => r#"{"dtype": .., "shape": .., "data": ..}, as the field has no fixed dtype"#,
        };
        self.trail.mismatch(ErrorKind::Structure, expected, found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<DynTensor, E> {
        let Some(dtype) = self.dtype.filter(|_| found != Static::Unit) else {
            return Err(self.refuse(&describe(found)));
        };
        let mut nested = Nested::new(self.dtype);
        nested.read_scalar(found, self.trail)?;
        self.finish(nested, dtype)
    }

    fn array<A: SeqAccess<'de>>(self, array: A) -> Result<DynTensor, A::Error> {
        let Some(dtype) = self.dtype else {
            return Err(self.refuse("an array"));
        };
        let mut nested = Nested::new(self.dtype);
        nested.read_array(array, self.trail)?;
        self.finish(nested, dtype)
    }

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<DynTensor, A::Error> {
        let trail = self.trail;
        let mut keys = Keys::new(TAGGED_KEYS, trail);
        let mut dtype = None;
        let mut dims = None;
        let mut data = None;
        while let Some(key) = keys.next(&mut object)? {
            match key {
                "dtype" => {
                    let name = object.next_value_seed(Seed(Text {
                        what: "the dtype",
                        trail,
                    }))?;
                    dtype = Some(name.parse().map_err(|error| trail.refuse(error))?);
                }
                "shape" => dims = Some(object.next_value_seed(read_dims(trail))?),
                _ => data = Some(object.next_value_seed(Seed(ReadData { dtype, trail }))?),
            }
        }
        let dtype = keys.require("dtype", dtype)?;
        let dims = keys.require("shape", dims)?;
        keys.require("data", data)?
            .into_tensor(dtype, &dims)
            .map_err(|error| trail.refuse(error))
    }
}

/// The sizes under the key `shape`.
pub fn read_dims<'de>(trail: &Trail) -> impl DeserializeSeed<'de, Value = Vec<usize>> {
    Seed(List {
        item: ReadSize(trail),
        what: "sizes as the shape",
        is_in_path: false,
        trail,
    })
}

#[derive(Clone, Copy)]
struct ReadSize<'a>(&'a Trail);

impl Expect<'_> for ReadSize<'_> {
    type Output = usize;

    fn hint(&self) -> Hint {
        Hint::U64
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.0.mismatch(ErrorKind::Shape, "a size", found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<usize, E> {
        usize::try_from(found).map_err(|_| self.refuse(&describe(found)))
    }
}

/// What was under the key `data`.
pub enum Data {
    Arrays(Nested),
    Bytes(Vec<u8>),
}

impl Data {
    /// Arrays may be flat, or nested as `dims` say.
    pub fn into_tensor(self, dtype: DType, dims: &[usize]) -> extype::Result<DynTensor> {
        let tensor = match self {
            Self::Bytes(bytes) => {
                return DynTensor::from_bytes(dtype, dims, &swap_if_big_endian(&bytes, dtype));
            }
            Self::Arrays(nested) => nested.finish(dtype)?,
        };
        let found = tensor.dims();
        let is_nested_so = found == dims || (tensor.is_empty() && dims.starts_with(found));
        if found.len() == 1 || is_nested_so {
            return tensor.reshape(dims);
        }
        let expected = format!(
            "data that is flat or has the shape {:?}",
            &dims[..dims.len().min(extype::MAX_RANK)]
        );
        Err(mismatch(
            ErrorKind::Shape,
            expected,
            format_args!("shape {found:?}"),
        ))
    }
}

pub struct ReadData<'a> {
    /// `None` if it has not come yet.
    pub dtype: Option<DType>,
    pub trail: &'a Trail,
}

impl<'de> Expect<'de> for ReadData<'_> {
    type Output = Data;

    fn hint(&self) -> Hint {
        match self.dtype {
            Some(DType::String) => Hint::Array,
            Some(_) => Hint::Bytes,
            None => Hint::Any,
        }
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.trail
            .mismatch(ErrorKind::Structure, "an array as the data", found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Data, E> {
        let mut nested = Nested::new(self.dtype);
        nested.read_scalar(found, self.trail)?;
        Ok(Data::Arrays(nested))
    }

    fn bytes<E: de::Error>(self, bytes: Vec<u8>) -> Result<Data, E> {
        Ok(Data::Bytes(bytes))
    }

    fn array<A: SeqAccess<'de>>(self, array: A) -> Result<Data, A::Error> {
        let mut nested = Nested::new(self.dtype);
        nested.read_array(array, self.trail)?;
        Ok(Data::Arrays(nested))
    }
}

/// A ragged or a sparse tensor: an object with its parts under `keys`, which are in a draft's order.
struct ReadParts<'a> {
    keys: &'static [&'static str],
    values: ReadTensor<'a>,
}

impl<'de> Expect<'de> for ReadParts<'_> {
    type Output = Vec<DynTensor>;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.values.trail.mismatch(
            ErrorKind::Structure,
            format_args!("an object with the keys {:?}", self.keys),
            found,
        )
    }

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Output, A::Error> {
        let trail = self.values.trail;
        let integers = ReadTensor {
            dtype: Some(DType::I64),
            ..self.values
        };
        let mut keys = Keys::new(self.keys, trail);
        let mut parts = std::collections::HashMap::new();
        while let Some(key) = keys.next(&mut object)? {
            let part = match key {
                "row_splits" => object.next_value_seed(Seed(List {
                    item: integers,
                    what: "tensors",
                    is_in_path: true,
                    trail,
                })),
                "values" => object
                    .next_value_seed(Seed(self.values))
                    .map(|tensor| vec![tensor]),
                _ => object
                    .next_value_seed(Seed(integers))
                    .map(|tensor| vec![tensor]),
            };
            parts.insert(
                key,
                part.map_err(|signal| trail.leave(Step::Part(key), signal))?,
            );
        }
        let mut tensors = Vec::new();
        for key in self.keys {
            tensors.extend(keys.require::<_, A::Error>(key, parts.remove(key))?);
        }
        Ok(tensors)
    }
}
