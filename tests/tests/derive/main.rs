//! The derive: every generated item and attribute, and the inputs that trip derives up.
//!
//! The mistakes that it refuses are in `ui/`.

#![deny(warnings)]

mod attributes;
mod checked;
mod doubts;
mod enums;
mod forms;
mod generics;
mod hygiene;
mod items;
pub mod lints;
mod macros;
mod patterns;
mod shape_macro;
mod sizes;
mod solved_ties;
mod values;

use std::fmt::Debug;

use extype::{ErrorKind, ExtensionType, Tensor, TypeSpec, tree};

fn zeros(dims: &[usize]) -> Tensor<f32> {
    Tensor::zeros(dims).unwrap()
}

/// The kind of the error and its path, as a user would write it.
#[track_caller]
fn failure<T: Debug>(outcome: extype::Result<T>) -> (ErrorKind, String) {
    let error = outcome.unwrap_err();
    (error.kind(), error.path().to_string())
}

/// Runs the three generated halves of the walk against each other: reading, describing and building.
#[track_caller]
fn assert_round_trip<T: ExtensionType + PartialEq>(value: &T) {
    let spec = ExtensionType::spec(value);
    assert!(spec.accepts(value));
    assert!(spec.is_subtype_of(&T::declared_spec()));
    let rebuilt = tree::unflatten::<T>(&spec, tree::flatten(value).unwrap()).unwrap();
    assert!(rebuilt == *value);
}

/// The names that a value's tensors have in files.
fn stored_names<T: ExtensionType>(value: &T) -> Vec<String> {
    let specs = ExtensionType::spec(value).tensor_specs();
    specs.iter().map(|spec| spec.name().to_owned()).collect()
}
