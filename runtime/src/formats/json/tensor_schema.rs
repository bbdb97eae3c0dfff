//! The schemas of tensors and their elements.

use extype::reflect::{Axis, StaticType};
use extype::{DType, LeafSpec, TensorShape, shape};
use serde_json::{Map, Value, json};

use super::super::serde_form::statics::{NOT_FINITE, integer_range};
use super::schema::{Schemas, nothing};

pub fn leaf(schemas: &mut Schemas, declared: &LeafSpec) -> Value {
    let integers = Some(DType::I64);
    match declared {
        LeafSpec::Tensor(spec) => dense(schemas, spec.dtype(), spec.shape()),
        LeafSpec::Ragged(spec) => object([
            ("values", dense(schemas, spec.dtype(), &shape![_, ..])),
            ("row_splits", array(dense(schemas, integers, &shape![_]), None)),
        ]),
        LeafSpec::Sparse(spec) => object([
            ("indices", dense(schemas, integers, &shape![_, _])),
            ("values", dense(schemas, spec.dtype(), &shape![_])),
            ("dense_shape", dims(&Axis::list(spec.shape()))),
        ]),
        _ => nothing(),
    }
}

fn dense(schemas: &mut Schemas, dtype: Option<DType>, shape: &TensorShape) -> Value {
    let axes = Axis::list(shape);
    let dtypes = dtype.as_ref().map_or(DType::ALL, std::slice::from_ref);
    let tagged = object([
        ("dtype", json!({ "enum": Vec::from_iter(dtypes.iter().map(|dtype| dtype.name())) })),
        ("shape", dims(&axes)),
        ("data", array(dtype.map_or(json!({}), element), None)),
    ]);
    let mut schema = match dtype {
        Some(dtype) => json!({ "anyOf": [nested(schemas, element(dtype), &axes), tagged] }),
        None => tagged,
    };
    schema["description"] = format!("{}{shape}", dtype.map_or("tensor", DType::name)).into();
    schema
}

fn nested(schemas: &mut Schemas, element: Value, axes: &[Axis<'_>]) -> Value {
    axes.iter().rev().fold(element, |inner, axis| match *axis {
        Axis::One { size, .. } => array(inner, size),
        _ => {
            schemas.define("axes", |_, own| json!({ "anyOf": [inner, array(json!({ "$ref": own }), None)] }))
        }
    })
}

/// The sizes of a tensor, as a list. JSON Schema counts items only from the start, so those after a `..` are free.
fn dims(axes: &[Axis<'_>]) -> Value {
    let any_size = json!({ "type": "integer", "minimum": 0 });
    let leading = axes.iter().map_while(|axis| match *axis {
        Axis::One { size: Some(size), .. } => Some(json!({ "const": size })),
        Axis::One { .. } => Some(any_size.clone()),
        _ => None,
    });
    let leading: Vec<Value> = leading.collect();
    let has_rest = leading.len() < axes.len();
    let mut list = array(any_size, (!has_rest).then_some(axes.len()));
    if has_rest {
        list["minItems"] = (axes.len() - 1).into();
    }
    if !leading.is_empty() {
        list["prefixItems"] = leading.into();
    }
    list
}

fn element(dtype: DType) -> Value {
    match dtype {
        DType::Bool => json!({ "type": "boolean" }),
        DType::String => json!({ "type": "string" }),
        DType::C64 | DType::C128 => array(float(), Some(2)),
        DType::I8 => integer(StaticType::I8),
        DType::I16 => integer(StaticType::I16),
        DType::I32 => integer(StaticType::I32),
        DType::I64 => integer(StaticType::I64),
        DType::U8 => integer(StaticType::U8),
        DType::U16 => integer(StaticType::U16),
        DType::U32 => integer(StaticType::U32),
        DType::U64 => integer(StaticType::U64),
        _ => float(),
    }
}

pub fn float() -> Value {
    json!({ "anyOf": [{ "type": "number" }, { "enum": NOT_FINITE.map(|(name, _)| name) }] })
}

/// A bound that takes more than 64 bits is left out, as a `Value` cannot hold it.
pub fn integer(ty: StaticType) -> Value {
    let Some((least, greatest)) = integer_range(ty) else { return nothing() };
    let mut schema = json!({ "type": "integer" });
    if let Ok(least) = i64::try_from(least) {
        schema["minimum"] = least.into();
    }
    if let Ok(greatest) = u64::try_from(greatest) {
        schema["maximum"] = greatest.into();
    }
    schema
}

pub fn array(item: Value, len: Option<usize>) -> Value {
    match len {
        Some(len) => json!({ "type": "array", "items": item, "minItems": len, "maxItems": len }),
        None => json!({ "type": "array", "items": item }),
    }
}

/// An object that has just these keys.
pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = entries.iter().map(|(key, _)| *key).collect();
    let properties: Map<_, _> = entries.into_iter().map(|(key, schema)| (key.into(), schema)).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}
