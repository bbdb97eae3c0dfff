//! Statics and `TensorShape` fields.

use extype::reflect::{Axis, Draft, Static, StaticType};
use extype::{Error, ErrorKind, Result, TensorShape};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};

use super::super::refusals::{mismatch, unsupported};

/// Calls `with` on the object as a static of type `ty`. An array without axes counts as its element.
pub fn read<R>(
    object: &Bound<'_, PyAny>,
    ty: StaticType,
    with: impl FnOnce(Static<'_>) -> Result<R>,
) -> Result<R> {
    let is_scalar = |ndim: Bound<'_, PyAny>| ndim.extract::<usize>().is_ok_and(|ndim| ndim == 0);
    let element = object.getattr_opt("ndim")?.is_some_and(is_scalar);
    let object = &if element {
        object.call_method0("item")?
    } else {
        object.clone()
    };

    let is_text = matches!(
        ty,
        StaticType::String | StaticType::Char | StaticType::DType
    );
    let text;
    let found = match ty {
        StaticType::Unit if object.is_none() => Static::Unit,
        StaticType::Opaque if object.is_none() => Static::Opaque { is_default: true },
        StaticType::Unit | StaticType::Opaque => return Err(wrong_type("`None`", object)),
        _ if object.is_instance_of::<PyBool>() => Static::Bool(object.extract()?),
        _ if object.is_instance_of::<PyFloat>() => Static::F64(object.extract()?),
        _ if object.is_instance_of::<PyInt>() => integer(object, ty)?,
        _ if is_text && object.is_instance_of::<PyString>() => {
            text = object.extract::<String>()?;
            Static::Str(&text)
        }
        _ => return Err(wrong_type(&format!("a value of {}", ty.name()), object)),
    };
    with(found.convert(ty)?)
}

fn integer(object: &Bound<'_, PyAny>, ty: StaticType) -> Result<Static<'static>> {
    let signed = object.extract().map(Static::Int);
    let any = signed.or_else(|_| object.extract().map(Static::LargeInt));
    let expected = || format!("a value of {}", ty.name());
    any.map_err(|_| mismatch(ErrorKind::Static, expected(), "an integer of over 128 bits"))
}

/// A static that borrows nothing.
pub enum OutgoingStatic {
    Text(String),
    Other(Static<'static>),
}

impl OutgoingStatic {
    pub fn of(value: Static<'_>) -> Result<Self> {
        Ok(match value {
            Static::Unit | Static::Opaque { is_default: true } => Self::Other(Static::Unit),
            Static::Bool(flag) => Self::Other(Static::Bool(flag)),
            Static::Int(number) => Self::Other(Static::Int(number)),
            Static::LargeInt(number) => Self::Other(Static::LargeInt(number)),
            Static::F32(_) | Static::F64(_) => Self::Other(Static::F64(value.try_into()?)),
            Static::Str(_) | Static::Char(_) => Self::Text(value.to_string()),
            Static::DType(dtype) => Self::Text(dtype.long_name().into()),
            // It could not come back, and a draft says why.
            other => {
                return Err(Draft::value(other)
                    .err()
                    .unwrap_or_else(|| unsupported(other)));
            }
        })
    }

    pub fn into_object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::Text(text) => text.into_bound_py_any(py),
            Self::Other(Static::Bool(flag)) => flag.into_bound_py_any(py),
            Self::Other(Static::Int(number)) => number.into_bound_py_any(py),
            Self::Other(Static::LargeInt(number)) => number.into_bound_py_any(py),
            Self::Other(Static::F64(number)) => number.into_bound_py_any(py),
            Self::Other(_) => Ok(py.None().into_bound(py)),
        }
    }
}

/// A tuple with a size, `None` or `...` for each axis. An axis with a name is the pair of that and its size.
pub fn write_shape<'py>(py: Python<'py>, shape: &TensorShape) -> PyResult<Bound<'py, PyAny>> {
    let item = |axis| {
        let (size, name) = match axis {
            Axis::One { size, name } => (size.into_bound_py_any(py)?, name),
            Axis::Rest { name } => (py.Ellipsis().into_bound(py), name),
            #[allow(unreachable_patterns, reason = "not exhaustive outside this crate")]
            other => return Err(unsupported(other).into()),
        };
        match name {
            Some(name) => (name, size).into_bound_py_any(py),
            None => Ok(size),
        }
    };
    let items: PyResult<Vec<_>> = Axis::list(shape).into_iter().map(item).collect();
    Ok(PyTuple::new(py, items?)?.into_any())
}

pub fn read_shape(items: Vec<Bound<'_, PyAny>>) -> Result<TensorShape> {
    let named = Vec::from_iter(items.into_iter().map(|item| match item.extract() {
        Ok((name, size)) => (Some::<String>(name), size),
        Err(_) => (None, item),
    }));
    let axes = named.iter().map(|(name, size)| {
        let name = name.as_deref();
        if size.is(size.py().Ellipsis()) {
            return Ok(Axis::Rest { name });
        }
        let number = || read(size, StaticType::Usize, |size| size.try_into());
        let size = (!size.is_none()).then(number).transpose()?;
        Ok(Axis::One { size, name })
    });
    Axis::join(axes.collect::<Result<Vec<_>>>()?)
}

pub fn wrong_type(expected: &str, found: &Bound<'_, PyAny>) -> Error {
    match found.get_type().name() {
        Ok(name) => mismatch(ErrorKind::Structure, expected, format_args!("`{name}`")),
        Err(exception) => exception.into(),
    }
}
