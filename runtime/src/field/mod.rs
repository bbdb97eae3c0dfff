//! The walk over a value, and everything that relates a value to a spec.
//!
//! A [`Field`] does three things: it can be *read* as a [`Node`], it *describes* its type as a
//! [`TypeInfo`], and it is *built* from a [`Source`]. Every operation is a function over those.
//!
//! | part | job |
//! |---|---|
//! | `walk` | reading and describing |
//! | `check`, `doubts` | a value against its declaration or a spec; a declaration at compile time |
//! | `specs` | the specs of values and of types |
//! | `traits`, `build` | `Field`, `TypeSpec` and `Source`; building a record |
//! | `impls` | the fields that need no derive |
//! | `rewrite` | the source that builds a value from others of its structure |

mod build;
mod check;
mod custom_batch;
mod doubts;
mod impls;
mod rewrite;
mod spec_of;
mod specs;
mod traits;
mod walk;

pub(crate) use build::missing_field;
pub use build::*;
pub use check::*;
pub use custom_batch::*;
pub use doubts::*;
pub use impls::*;
pub(crate) use rewrite::*;
pub use spec_of::*;
pub use specs::*;
pub use traits::*;
pub use walk::*;
