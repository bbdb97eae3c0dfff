//! Runs the cases recorded from TensorFlow. `conformance/README.md` describes their format.
//!
//! A family only decodes a case, calls the public API and encodes the answer.

mod codec;
mod composite;
mod control_flow;
mod extension;
mod function;
mod outcome;
mod report;
mod shape;
mod tensor_array;
mod tensor_spec;
mod types;

use serde_json::Value;

use outcome::Answer;
pub use report::Report;

/// Answers one case.
type Family = fn(&Value) -> Answer;

/// Each family by the name that starts its cases' ids.
const FAMILIES: &[(&str, Family)] = &[
    // One line for each family.
    ("composite", composite::run),
    ("control_flow", control_flow::run),
    ("extension", extension::run),
    ("function", function::run),
    ("shape", shape::run),
    ("tensor_array", tensor_array::run),
    ("tensor_spec", tensor_spec::run),
];

/// The names of the families that can be run.
pub fn families() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().map(|&(name, _)| name)
}
