//! Statics: the fields that are numbers, strings and the like, and no tensors.
//!
//! A format writes a [`Static`], and reads one through [`Static::parse`] or [`Static::convert`], so
//! a number means the same in every format. The walk has a [`StaticRef`] instead, which can also
//! compare and hash an opaque value, and a spec has an [`OwnedStatic`].

mod convert;
mod erased;
mod types;
mod value;

pub use erased::{IsDefault, OwnedStatic, StaticRef};
pub use types::StaticType;
pub use value::Static;

pub(crate) use crate::base::key::{Integer, Key, KeyRef};
