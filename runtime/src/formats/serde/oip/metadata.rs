//! The tensors that a type declares.

use std::any::TypeId;

use extype::reflect::{Axis, Record, Type, TypeView};
use extype::{DType, ErrorKind, Field, Result, SpecOf, TensorSpec, TypeSpec};
use serde_json::{Value, json};

use super::super::form::trail::{mismatch, unknown};
use super::names::{dotted, naming};
use super::tensors::datatype_of;

#[derive(Clone)]
pub struct DeclaredTensors {
    /// A `*` in a name stands for each item of a map, or of a `Vec` of no fixed length.
    pub tensors: Vec<TensorSpec>,
    /// If so, the tensors are those of its first level.
    is_recursive: bool,
}

impl DeclaredTensors {
    pub fn of<T: Field>() -> Self {
        let mut declared = Self {
            tensors: SpecOf::<T>::declared().erase().tensor_specs(),
            is_recursive: false,
        };
        declared.number_items(Type::of::<T>(), "", &[]);
        declared
    }

    /// Turns `past.*.key` into `past.0.key` and `past.1.key` where `past` has `len = 2`, for each
    /// such `Vec` at or under `name`.
    fn number_items(&mut self, ty: Type, name: &str, enclosing: &[(TypeId, Record<'_>)]) {
        match ty.view() {
            TypeView::Record { id, .. } if enclosing.iter().any(|(outer, _)| *outer == id) => {
                self.is_recursive = true;
            }
            TypeView::Record { record, id } => {
                let enclosing = [enclosing, &[(id, record)]].concat();
                for (member, field) in record
                    .variants()
                    .flat_map(|variant| ty.fields(variant.index()))
                {
                    let name = member
                        .key()
                        .map_or(name.to_owned(), |key| dotted(name, key));
                    self.number_items(field, &name, &enclosing);
                }
            }
            TypeView::Sequence {
                item,
                len: Some(len),
            } => {
                (0..len).for_each(|index| self.number_items(item, &dotted(name, index), enclosing));
            }
            TypeView::Sequence { item, len: None } => {
                self.number_items(item, &dotted(name, "*"), enclosing);
                let (least, most) = ty.lengths().into_inner();
                // The variants of an enum may give one name two lengths.
                if least == most && !enclosing.iter().any(|(_, outer)| outer.is_enum()) {
                    let all = self
                        .tensors
                        .iter()
                        .flat_map(|spec| numbered(spec, name, most));
                    self.tensors = all.collect();
                }
            }
            TypeView::Map { value, .. } => self.number_items(value, &dotted(name, "*"), enclosing),
            TypeView::Optional(inner) => self.number_items(inner, name, enclosing),
            _ => {}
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

/// One spec for each item, if `spec` lies in the `Vec` of this name.
fn numbered(spec: &TensorSpec, name: &str, len: usize) -> Vec<TensorSpec> {
    let Some(rest) = spec.name().strip_prefix(&dotted(name, "*")) else {
        return vec![spec.clone()];
    };
    (0..len)
        .map(|index| spec.clone().with_name(dotted(name, index) + rest))
        .collect()
}

pub fn fixed_dtype(spec: &TensorSpec) -> Result<DType> {
    let expected = "one fixed dtype, as `dtype = f32` gives";
    let open = || mismatch(ErrorKind::Unsupported, expected, "a choice of several");
    spec.dtype().ok_or_else(open)
}

fn describe(spec: &TensorSpec) -> Result<Value> {
    let datatype = datatype_of(fixed_dtype(spec)?)?;
    // The protocol has no unknown rank, so a `..` counts as one axis: a batch.
    let sizes = Axis::list(spec.shape()).into_iter().map(|axis| match axis {
        Axis::One {
            size: Some(size), ..
        } => json!(size),
        _ => json!(-1),
    });
    Ok(json!({ "name": spec.name(), "datatype": datatype, "shape": Vec::from_iter(sizes) }))
}
