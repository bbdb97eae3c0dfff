//! The schemas of tensors and their elements.

use extype::reflect::{Axis, StaticType, Type};
use extype::{DType, LeafSpec, TensorShape};
use serde_json::{Value, json};

use super::pieces::{
    ANY_SIZE, SchemaDefinitions, SizeBounds, array, bounded, nothing, object, of_static,
    one_of_dtypes, reserve,
};

/// The sizes that an axis may have. `None` is a `..`.
type AxisBounds = Option<SizeBounds>;

const ANY: AxisBounds = Some(ANY_SIZE);

pub fn leaf(definitions: &mut SchemaDefinitions, ty: Type, declared: &LeafSpec) -> Value {
    let dtypes = ty.dtypes();
    let mut part = |dtypes: &[DType], axes: &[AxisBounds]| dense(definitions, dtypes, axes);
    let mut schema = match declared {
        LeafSpec::Tensor(spec) => part(&dtypes, &axes(ty, spec.shape())),
        LeafSpec::Ragged(_) => object([
            ("values", part(&dtypes, &[ANY, None])),
            ("row_splits", array(part(&[DType::I64], &[ANY]), ANY_SIZE)),
        ]),
        LeafSpec::Sparse(spec) => object([
            ("indices", part(&[DType::I64], &[ANY, ANY])),
            ("values", part(&dtypes, &[ANY])),
            ("dense_shape", dims(&axes(ty, spec.shape()))),
        ]),
        _ => nothing(),
    };
    schema["description"] = declared.to_string().into();
    schema
}

fn axes(ty: Type, shape: &TensorShape) -> Vec<AxisBounds> {
    let mut written_out = (0..).map(|axis| ty.sizes(axis));
    let bounds = Axis::list(shape).into_iter().map(|item| match item {
        Axis::Rest { .. } => None,
        _ => written_out.next(),
    });
    bounds.collect()
}

fn dense(definitions: &mut SchemaDefinitions, dtypes: &[DType], axes: &[AxisBounds]) -> Value {
    let tagged = |element| {
        let data = array(element, ANY_SIZE);
        object([
            ("dtype", one_of_dtypes(dtypes)),
            ("shape", dims(axes)),
            ("data", data),
        ])
    };
    let &[dtype] = dtypes else {
        return tagged(json!({}));
    };
    let nested = axes.iter().rev().fold(element(dtype), |inner, axis| {
        if let Some(sizes) = axis {
            return array(inner, sizes.clone());
        }
        let (name, reference) = reserve(definitions, "axes");
        definitions[&name] = json!({ "anyOf": [inner, array(reference.clone(), ANY_SIZE)] });
        reference
    });
    json!({ "anyOf": [nested, tagged(element(dtype))] })
}

/// The sizes of a tensor, as a list. JSON Schema counts items only from the start, so those after a
/// `..` are free.
fn dims(axes: &[AxisBounds]) -> Value {
    let size = |sizes| {
        bounded(
            json!({ "type": "integer", "minimum": 0 }),
            ["minimum", "maximum"],
            sizes,
        )
    };
    let leading: Vec<Value> = axes.iter().map_while(Option::clone).map(size).collect();
    let ranks = if leading.len() == axes.len() {
        axes.len()..=axes.len()
    } else {
        axes.len() - 1..=usize::MAX
    };
    let mut list = array(size(ANY_SIZE), ranks);
    if !leading.is_empty() {
        list["prefixItems"] = leading.into();
    }
    list
}

fn element(dtype: DType) -> Value {
    of_static(match dtype {
        DType::C64 | DType::C128 => return array(element(DType::F64), 2..=2),
        DType::Bool => StaticType::Bool,
        DType::String => StaticType::String,
        DType::I8 => StaticType::I8,
        DType::I16 => StaticType::I16,
        DType::I32 => StaticType::I32,
        DType::I64 => StaticType::I64,
        DType::U8 => StaticType::U8,
        DType::U16 => StaticType::U16,
        DType::U32 => StaticType::U32,
        DType::U64 => StaticType::U64,
        _ => StaticType::F64,
    })
}
