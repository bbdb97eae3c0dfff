//! The match step: a walk over the type, in which each place claims the keys that are meant for it.
//!
//! The walk does not stop at a fault. It notes each as a [`Finding`], for `report`. Where the keys
//! must decide whether an `Option` is there, or which variant an enum is, it tries, and undoes what
//! did not fit.

mod containers;
mod findings;
mod kinds;
mod leaves;
mod matcher;
mod records;
mod spelling;
mod statics;
mod table;

pub(super) use findings::{Fact, Finding, Problem, Stand};
pub(super) use kinds::is_meant_for;
pub(super) use matcher::Matcher;
pub(super) use table::KeyTable;
