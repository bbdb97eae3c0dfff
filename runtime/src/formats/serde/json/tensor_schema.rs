//! The schemas of tensors and their elements.

use std::ops::RangeInclusive;

use extype::reflect::{Axis, StaticType, Type};
use extype::{DType, LeafSpec, TensorShape};
use serde_json::{Map, Value, json};

use super::super::form::statics::NOT_FINITE;
use super::schema::{Schemas, nothing};

type Sizes = RangeInclusive<usize>;

const ANY: Sizes = 0..=usize::MAX;

/// The sizes that each axis may have. `None` is a `..`.
type Axes = [Option<Sizes>];

pub fn leaf(schemas: &mut Schemas, ty: Type, declared: &LeafSpec) -> Value {
    let dtypes = ty.dtypes();
    let mut schema = match declared {
        LeafSpec::Tensor(spec) => dense(schemas, &dtypes, &axes(ty, spec.shape())),
        LeafSpec::Ragged(_) => object([
            ("values", dense(schemas, &dtypes, &[Some(ANY), None])),
            (
                "row_splits",
                array(dense(schemas, &[DType::I64], &[Some(ANY)]), ANY),
            ),
        ]),
        LeafSpec::Sparse(spec) => object([
            (
                "indices",
                dense(schemas, &[DType::I64], &[Some(ANY), Some(ANY)]),
            ),
            ("values", dense(schemas, &dtypes, &[Some(ANY)])),
            ("dense_shape", dims(&axes(ty, spec.shape()))),
        ]),
        _ => nothing(),
    };
    schema["description"] = declared.to_string().into();
    schema
}

fn axes(ty: Type, shape: &TensorShape) -> Vec<Option<Sizes>> {
    let items = Axis::list(shape);
    let rest = items
        .iter()
        .position(|item| matches!(item, Axis::Rest { .. }));
    let written_out = items.len() - usize::from(rest.is_some());
    let mut axes: Vec<_> = (0..written_out).map(|axis| Some(ty.sizes(axis))).collect();
    if let Some(position) = rest {
        axes.insert(position, None);
    }
    axes
}

fn dense(schemas: &mut Schemas, dtypes: &[DType], axes: &Axes) -> Value {
    let tagged = |element| {
        let names: Vec<&str> = dtypes.iter().map(|dtype| dtype.name()).collect();
        object([
            ("dtype", json!({ "enum": names })),
            ("shape", dims(axes)),
            ("data", array(element, ANY)),
        ])
    };
    match *dtypes {
        [dtype] => {
            json!({ "anyOf": [nested(schemas, element(dtype), axes), tagged(element(dtype))] })
        }
        _ => tagged(json!({})),
    }
}

fn nested(schemas: &mut Schemas, element: Value, axes: &Axes) -> Value {
    axes.iter().rev().fold(element, |inner, axis| match axis {
        Some(sizes) => array(inner, sizes.clone()),
        None => schemas.define(
            "axes",
            |_, own| json!({ "anyOf": [inner, array(json!({ "$ref": own }), ANY)] }),
        ),
    })
}

/// The sizes of a tensor, as a list. JSON Schema counts items only from the start, so those after a `..`
/// are free.
fn dims(axes: &Axes) -> Value {
    let leading: Vec<Value> = axes.iter().map_while(Option::clone).map(size).collect();
    let ranks = if leading.len() == axes.len() {
        axes.len()..=axes.len()
    } else {
        axes.len() - 1..=usize::MAX
    };
    let mut list = array(size(ANY), ranks);
    if !leading.is_empty() {
        list["prefixItems"] = leading.into();
    }
    list
}

fn size(sizes: Sizes) -> Value {
    let mut schema = json!({ "type": "integer", "minimum": 0 });
    bound(&mut schema, ["minimum", "maximum"], sizes);
    schema
}

fn element(dtype: DType) -> Value {
    match dtype {
        DType::Bool => json!({ "type": "boolean" }),
        DType::String => json!({ "type": "string" }),
        DType::C64 | DType::C128 => array(float(), 2..=2),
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
    let Some((least, greatest)) = ty.integer_range() else {
        return nothing();
    };
    let mut schema = json!({ "type": "integer" });
    if let Ok(least) = i64::try_from(least) {
        schema["minimum"] = least.into();
    }
    if let Ok(greatest) = u64::try_from(greatest) {
        schema["maximum"] = greatest.into();
    }
    schema
}

pub fn array(item: Value, lengths: Sizes) -> Value {
    let mut schema = json!({ "type": "array", "items": item });
    bound(&mut schema, ["minItems", "maxItems"], lengths);
    schema
}

/// Adds each bound that says something, under its keyword.
pub fn bound(schema: &mut Value, [least, greatest]: [&str; 2], sizes: Sizes) {
    if sizes.start() != ANY.start() {
        schema[least] = json!(sizes.start());
    }
    if sizes.end() != ANY.end() {
        schema[greatest] = json!(sizes.end());
    }
}

/// An object that has just these keys.
pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = entries.iter().map(|(key, _)| *key).collect();
    let properties: Map<_, _> = entries
        .into_iter()
        .map(|(key, schema)| (key.into(), schema))
        .collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}
