//! The tensors that a type declares.

use extype::reflect::{Axis, SpecView};
use extype::{AnySpec, ErrorKind, Field, Result, SpecOf, TensorSpec, TypeSpec};
use serde_json::{Value, json};

use super::super::serde_form::expect::unknown;
use super::super::serde_form::trail::mismatch;
use super::{datatype, naming};

#[derive(Clone)]
pub struct Signature {
    /// A `*` in a name stands for each item of a `Vec` or a map.
    tensors: Vec<TensorSpec>,
    /// If so, the tensors are those of its first level.
    is_recursive: bool,
}

impl Signature {
    pub fn of<T: Field>() -> Self {
        let declared = SpecOf::<T>::declared().erase();
        Self { tensors: declared.tensor_specs(), is_recursive: is_recursive(&declared) }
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
        Err(unknown("output", name, &Vec::from_iter(self.tensors.iter().map(TensorSpec::name))))
    }

    pub fn describe(&self, noun: &str) -> Result<Vec<Value>> {
        self.tensors.iter().map(|spec| describe(spec).map_err(naming(noun, spec.name()))).collect()
    }
}

fn describe(spec: &TensorSpec) -> Result<Value> {
    let open = || mismatch(ErrorKind::Unsupported, "a fixed dtype, as `dtype = f32` gives", "none");
    let datatype = datatype::name(spec.dtype().ok_or_else(open)?)?;
    // The protocol has no unknown rank, so a `..` counts as one axis: a batch.
    let sizes = Axis::list(spec.shape()).into_iter().map(|axis| match axis {
        Axis::One { size: Some(size), .. } => json!(size),
        _ => json!(-1),
    });
    Ok(json!({ "name": spec.name(), "datatype": datatype, "shape": Vec::from_iter(sizes) }))
}

fn is_recursive(declared: &AnySpec) -> bool {
    match SpecView::of(declared) {
        SpecView::Recursive(_) => true,
        SpecView::Record(variants) => variants.iter().flat_map(|(_, fields)| *fields).any(is_recursive),
        SpecView::Sequence(items) => items.iter().any(is_recursive),
        SpecView::Repeated(inner)
        | SpecView::Map { others: Some(inner), .. }
        | SpecView::Optional { some: Some(inner), .. } => is_recursive(inner),
        _ => false,
    }
}
