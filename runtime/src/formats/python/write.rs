//! A value as Python's objects, in two steps. The first takes the tensors out and drops the value, so that the
//! second can see which memory nothing else shares. Only the second needs the interpreter.

use extype::reflect::{Segment, Static, Value, ValueView, Variant};
use extype::{DynTensor, Field, LeafSpec, Result, TensorShape};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::super::refusals::{check_levels, unsupported};
use super::arrays::{self, ArrayLibrary};
use super::classes::{Classes, RAGGED, SPARSE};
use super::statics::{self, OutgoingStatic};

pub enum Outgoing {
    Array(DynTensor),
    Static(OutgoingStatic),
    Shape(TensorShape),
    Record(Variant<'static>, Vec<Self>),
    Composite(&'static Classes, Vec<Self>),
    List(Vec<Self>),
    Dict(Vec<(OutgoingStatic, Self)>),
    /// A `Some` of what can itself be `None`.
    Some(Box<Self>),
}

impl Outgoing {
    pub fn of<T: Field>(value: T) -> Result<Self> {
        Self::of_part(Value::checked(&value)?, 1)
    }

    fn of_part(value: Value<'_>, level: usize) -> Result<Self> {
        check_levels(level)?;
        let child = |value| Self::of_part(value, level + 1);
        let within = |value, segment| child(value).map_err(|error| error.within(segment));
        Ok(match value.view() {
            ValueView::Leaf(spec) => Self::of_leaf(&spec, value.plain_tensors()?)?,
            ValueView::Static(_, value) => Self::Static(OutgoingStatic::of(value)?),
            ValueView::Shape(shape) => Self::Shape(shape.clone()),
            ValueView::Record { variant, fields } => {
                let fields = variant.members().zip(fields);
                let fields = fields
                    .map(|(member, field)| child(field).map_err(|error| member.locate(error)));
                Self::Record(variant, fields.collect::<Result<_>>()?)
            }
            ValueView::Sequence(items) => {
                let item = |(index, item)| within(item, Segment::Index(index));
                Self::List(
                    items
                        .into_iter()
                        .enumerate()
                        .map(item)
                        .collect::<Result<_>>()?,
                )
            }
            ValueView::Map(entries) => {
                let entry = |(key, value)| {
                    Ok((OutgoingStatic::of(key)?, within(value, Segment::Key(key))?))
                };
                Self::Dict(entries.into_iter().map(entry).collect::<Result<_>>()?)
            }
            ValueView::Optional(None) => Self::Static(OutgoingStatic::Other(Static::Unit)),
            ValueView::Optional(Some(inner)) if is_nullable(inner) => {
                Self::Some(child(inner)?.into())
            }
            ValueView::Optional(Some(inner)) => child(inner)?,
            #[allow(unreachable_patterns, reason = "not exhaustive outside this crate")]
            _ => return Err(unsupported(value)),
        })
    }

    fn of_leaf(spec: &LeafSpec, tensors: Vec<DynTensor>) -> Result<Self> {
        let mut parts = tensors.into_iter().map(Self::Array);
        match (spec, parts.next()) {
            (LeafSpec::Tensor(_), Some(only)) => Ok(only),
            (LeafSpec::Ragged(_), Some(values)) => Ok(Self::Composite(
                &RAGGED,
                vec![values, Self::List(parts.collect())],
            )),
            (LeafSpec::Sparse(_), Some(first)) => Ok(Self::Composite(
                &SPARSE,
                [first].into_iter().chain(parts).collect(),
            )),
            _ => Err(unsupported(spec)),
        }
    }

    pub fn into_object(self, py: Python<'_>, library: ArrayLibrary) -> PyResult<Bound<'_, PyAny>> {
        let objects = |parts: Vec<Self>| {
            let objects = parts.into_iter().map(|part| part.into_object(py, library));
            objects.collect::<PyResult<Vec<_>>>()
        };
        match self {
            Self::Array(tensor) => Ok(arrays::write(py, tensor, library)?),
            Self::Static(value) => value.into_object(py),
            Self::Shape(shape) => statics::write_shape(py, &shape),
            Self::Record(variant, fields) => {
                let fields = PyTuple::new(py, objects(fields)?)?;
                match Classes::of(variant.record()) {
                    Some(classes) => classes.dataclass(py, variant.index())?.call1(fields),
                    None => Ok(fields.into_any()),
                }
            }
            Self::Composite(classes, parts) => classes
                .dataclass(py, 0)?
                .call1(PyTuple::new(py, objects(parts)?)?),
            Self::List(items) => Ok(PyList::new(py, objects(items)?)?.into_any()),
            Self::Dict(entries) => {
                let dict = PyDict::new(py);
                for (key, value) in entries {
                    dict.set_item(key.into_object(py)?, value.into_object(py, library)?)?;
                }
                Ok(dict.into_any())
            }
            Self::Some(inner) => {
                Ok(PyTuple::new(py, [inner.into_object(py, library)?])?.into_any())
            }
        }
    }
}

/// As `read::is_nullable` says of the value's type.
fn is_nullable(value: Value<'_>) -> bool {
    matches!(
        value.view(),
        ValueView::Optional(_) | ValueView::Static(_, Static::Unit | Static::Opaque { .. })
    )
}
