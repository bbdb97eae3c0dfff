//! The tensors that a type declares.

use std::any::TypeId;

use extype::reflect::{Axis, SpecView, Type, TypeView};
use extype::{AnySpec, ErrorKind, Field, Result, SpecOf, TensorSpec, TypeSpec};
use serde_json::{Value, json};

use super::super::form::expect::unknown;
use super::super::form::trail::mismatch;
use super::{datatype, dotted, naming};

#[derive(Clone)]
pub struct Signature {
    /// A `*` in a name stands for each item of a map, or of a `Vec` of no fixed length.
    tensors: Vec<TensorSpec>,
    /// If so, the tensors are those of its first level.
    is_recursive: bool,
}

impl Signature {
    pub fn of<T: Field>() -> Self {
        let declared = SpecOf::<T>::declared().erase();
        let mut tensors = declared.tensor_specs();
        number_items(Type::of::<T>(), "", &mut Vec::new(), &mut tensors);
        Self {
            tensors,
            is_recursive: is_recursive(&declared),
        }
    }

    /// Refuses a name that no value has, before the model runs for nothing.
    pub fn check_output(&self, name: &str) -> Result<()> {
        let admits = |spec: &TensorSpec| match spec.name().split_once('*') {
            Some((start, _)) => name.starts_with(start),
            None => name == spec.name(),
        };
        if self.is_recursive || self.tensors.iter().any(admits) {
            return Ok(());
        }
        Err(unknown(
            "output",
            name,
            &Vec::from_iter(self.tensors.iter().map(TensorSpec::name)),
        ))
    }

    pub fn describe(&self, noun: &str) -> Result<Vec<Value>> {
        self.tensors
            .iter()
            .map(|spec| describe(spec).map_err(naming(noun, spec.name())))
            .collect()
    }
}

/// Turns `past.*.key` into `past.0.key` and `past.1.key` where `past` has `len = 2`, for each such `Vec` at or
/// under `name`. It stays out of enums, whose variants may give one name two lengths.
fn number_items(ty: Type, name: &str, enclosing: &mut Vec<TypeId>, tensors: &mut Vec<TensorSpec>) {
    match ty.view() {
        TypeView::Record { record, id } if !record.is_enum() && !enclosing.contains(&id) => {
            enclosing.push(id);
            for (member, field) in ty.fields(0) {
                let field_name = member
                    .key()
                    .map_or(name.to_owned(), |key| dotted(name, key));
                number_items(field, &field_name, enclosing, tensors);
            }
            enclosing.pop();
        }
        TypeView::Sequence {
            item,
            len: Some(len),
        } => {
            (0..len).for_each(|index| number_items(item, &dotted(name, index), enclosing, tensors));
        }
        TypeView::Sequence { item, len: None } => {
            number_items(item, &dotted(name, "*"), enclosing, tensors);
            let (least, most) = ty.lengths().into_inner();
            if least == most {
                *tensors = tensors
                    .iter()
                    .flat_map(|spec| numbered(spec, name, most))
                    .collect();
            }
        }
        TypeView::Map { value, .. } => number_items(value, &dotted(name, "*"), enclosing, tensors),
        TypeView::Optional(inner) => number_items(inner, name, enclosing, tensors),
        _ => {}
    }
}

/// One spec for each item, if `spec` lies in the `Vec` of this name.
fn numbered(spec: &TensorSpec, name: &str, len: usize) -> Vec<TensorSpec> {
    let Some(rest) = spec.name().strip_prefix(&dotted(name, "*")) else {
        return vec![spec.clone()];
    };
    (0..len)
        .map(|index| spec.clone().with_name(dotted(name, index) + rest))
        .collect()
}

fn describe(spec: &TensorSpec) -> Result<Value> {
    let open = || {
        mismatch(
            ErrorKind::Unsupported,
            "one fixed dtype, as `dtype = f32` gives",
            "a choice of several",
        )
    };
    let datatype = datatype::name(spec.dtype().ok_or_else(open)?)?;
    // The protocol has no unknown rank, so a `..` counts as one axis: a batch.
    let sizes = Axis::list(spec.shape()).into_iter().map(|axis| match axis {
        Axis::One {
            size: Some(size), ..
        } => json!(size),
        _ => json!(-1),
    });
    Ok(json!({ "name": spec.name(), "datatype": datatype, "shape": Vec::from_iter(sizes) }))
}

fn is_recursive(declared: &AnySpec) -> bool {
    match SpecView::of(declared) {
        SpecView::Recursive(_) => true,
        SpecView::Record(variants) => variants
            .iter()
            .flat_map(|(_, fields)| *fields)
            .any(is_recursive),
        SpecView::Sequence(items) => items.iter().any(is_recursive),
        SpecView::Repeated(inner)
        | SpecView::Map {
            others: Some(inner),
            ..
        }
        | SpecView::Optional {
            some: Some(inner), ..
        } => is_recursive(inner),
        _ => false,
    }
}
