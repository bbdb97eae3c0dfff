//! Where a type has its rows and its dim names. That is worked out once for each type, as a [`DimMap`].
//!
//! With `rows = batch`, the map of `struct State { h: [layers, batch @ .., d], ids: Vec<String> (len = batch) }`
//! says that the rows are axis 1 of `h` and the entries of `ids`, and that `layers` is axis 0 of `h`. A call that
//! cuts or joins a value walks the map beside it, with a [`DimCursor`].
//!
//! | file | job |
//! |---|---|
//! | `type_tree` | the structure of a type, or of a spec that has lost its type |
//! | `ties` | follows a dim through `dims(..)` into a nested type |
//! | `rows` | the rule that says which dim is a struct's rows |
//! | `build` | makes the map |
//! | `refusals` | says why a type has no rows, and how to give it some |
//! | `map` | answers questions about one place |

mod build;
mod map;
mod refusals;
mod rows;
mod ties;
mod type_tree;

pub(crate) use map::{DimCursor, DimMap};
pub(crate) use refusals::map_as_dim;
pub(crate) use rows::BATCH;
pub(crate) use ties::Relation;
pub(crate) use type_tree::{RecordType, TypeNode, TypeTree};
