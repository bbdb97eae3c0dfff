//! Numbers, shapes, tensors and leaf specs, from and to the corpus's JSON.

use extype::{DType, DynTensor, Element, LeafSpec, Tensor, TensorShape, TensorSpec, TypeSpec};
use serde_json::{Map, Value, json};

use super::outcome::{Answer, Stop, unexpected};

/// A key that must be there. Indexing would read a missing one as `null`, which has a meaning.
pub fn get<'a>(object: &'a Value, key: &str) -> Answer<&'a Value> {
    object
        .get(key)
        .ok_or_else(|| unexpected(&format!("the key `{key}`"), object))
}

pub fn text(json: &Value) -> Answer<&str> {
    json.as_str().ok_or_else(|| unexpected("a string", json))
}

pub fn flag(json: &Value) -> Answer<bool> {
    json.as_bool().ok_or_else(|| unexpected("a bool", json))
}

pub fn integer<T: TryFrom<i64>>(json: &Value) -> Answer<T> {
    json.as_i64()
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| unexpected("an integer", json))
}

pub fn float(json: &Value) -> Answer<f64> {
    json.as_f64()
        .or_else(|| json.as_str()?.parse().ok())
        .ok_or_else(|| unexpected("a float", json))
}

/// A `usize`. A negative number, which the API cannot be given, is an error of this category.
pub fn unsigned(json: &Value, category: &'static str) -> Answer<usize> {
    integer::<i64>(json)?
        .try_into()
        .map_err(|_| Stop::Negative(category))
}

/// A size or a count.
pub fn size(json: &Value) -> Answer<usize> {
    unsigned(json, "invalid")
}

pub fn list<'a, T>(json: &'a Value, item: impl FnMut(&'a Value) -> Answer<T>) -> Answer<Vec<T>> {
    json.as_array()
        .ok_or_else(|| unexpected("a list", json))?
        .iter()
        .map(item)
        .collect()
}

pub fn nullable<'a, T>(
    json: &'a Value,
    inner: impl FnOnce(&'a Value) -> Answer<T>,
) -> Answer<Option<T>> {
    (!json.is_null()).then(|| inner(json)).transpose()
}

pub fn dtype(json: &Value) -> Answer<DType> {
    text(json)?.parse().map_err(|_| unexpected("a dtype", json))
}

pub fn shape(json: &Value) -> Answer<TensorShape> {
    match nullable(json, |sizes| list(sizes, |axis| nullable(axis, size)))? {
        Some(sizes) => Ok(TensorShape::new(sizes)?),
        None => Ok(TensorShape::unknown()),
    }
}

pub fn tensor_spec(json: &Value) -> Answer<TensorSpec> {
    let spec = TensorSpec::new(dtype(get(json, "dtype")?)?, shape(get(json, "shape")?)?);
    Ok(spec.with_name(nullable(&json["name"], text)?.unwrap_or("")))
}

pub fn tensor(json: &Value) -> Answer<DynTensor> {
    fn typed<T: Element>(json: &Value, element: fn(&Value) -> Answer<T>) -> Answer<DynTensor> {
        Ok(Tensor::from_vec(
            list(get(json, "data")?, element)?,
            list(get(json, "shape")?, size)?,
        )?
        .into())
    }
    match dtype(get(json, "dtype")?)? {
        DType::Bool => typed(json, flag),
        DType::I32 => typed::<i32>(json, integer),
        DType::I64 => typed::<i64>(json, integer),
        DType::F32 => typed(json, |element| Ok(float(element)? as f32)),
        DType::F64 => typed(json, float),
        other => Err(unexpected("a dtype of the corpus", other)),
    }
}

/// Spelled as the recorder spells it, so that answers compare as JSON.
fn encode_float(number: f64) -> Value {
    if number.is_nan() {
        json!("nan")
    } else if number.is_infinite() || (number == 0.0 && number.is_sign_negative()) {
        json!(format!("{number:?}"))
    } else if number.fract() == 0.0 && number.abs() < 2f64.powi(63) {
        json!(number as i64)
    } else {
        json!(number)
    }
}

pub fn encode_tensor(tensor: &DynTensor) -> Answer {
    let data: Value = match tensor.dtype() {
        DType::Bool => tensor.as_slice::<bool>()?.into(),
        DType::I32 => tensor.as_slice::<i32>()?.into(),
        DType::I64 => tensor.as_slice::<i64>()?.into(),
        DType::F32 => tensor
            .as_slice::<f32>()?
            .iter()
            .map(|&x| encode_float(x.into()))
            .collect(),
        DType::F64 => tensor
            .as_slice::<f64>()?
            .iter()
            .map(|&x| encode_float(x))
            .collect(),
        other => return Err(unexpected("a dtype of the corpus", other)),
    };
    Ok(json!({ "dtype": tensor.dtype().long_name(), "shape": tensor.dims(), "data": data }))
}

pub fn encode_shape(shape: &TensorShape) -> Value {
    json!(shape.dims())
}

fn encode_slot(dtype: Option<DType>, shape: &TensorShape) -> Value {
    json!({ "dtype": dtype.map(DType::long_name), "shape": encode_shape(shape) })
}

pub fn encode_tensor_spec(spec: &TensorSpec) -> Value {
    let mut json = encode_slot(spec.dtype(), spec.shape());
    if !spec.name().is_empty() {
        json["name"] = spec.name().into();
    }
    json
}

pub fn encode_leaf(leaf: &LeafSpec) -> Answer {
    let (kind, mut json) = match leaf {
        LeafSpec::Tensor(spec) => return Ok(encode_tensor_spec(spec)),
        LeafSpec::Shape(shape) => ("Shape", json!({ "shape": encode_shape(shape) })),
        LeafSpec::Sparse(spec) => ("Sparse", encode_slot(spec.dtype(), spec.shape())),
        LeafSpec::Ragged(spec) => {
            let mut json = encode_slot(spec.dtype(), spec.shape());
            json["ragged_rank"] = spec.ragged_rank().into();
            ("Ragged", json)
        }
        other => {
            return Err(unexpected(
                "a leaf of the corpus",
                format_args!("{other:?}"),
            ));
        }
    };
    json["type"] = kind.into();
    Ok(json)
}

/// A spec as an object from dotted path to leaf.
pub fn encode_leaves(spec: &impl TypeSpec) -> Answer {
    let leaves = spec
        .leaf_specs()
        .into_iter()
        .map(|(path, leaf)| Ok((path.to_dotted(), encode_leaf(&leaf)?)));
    Ok(leaves.collect::<Answer<Map<_, _>>>()?.into())
}
