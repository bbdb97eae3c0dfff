//! The checks that fail a build. A macro sees only how a type is spelled, so it calls these in a constant.
//!
//! | file | job |
//! |---|---|
//! | `reach` | what the compiler knows of a field's type |
//! | `names` | dim names that a nested type has too |
//! | `tensors` | a pattern or a `pad` that the tensor's type cannot meet |

mod names;
mod reach;
mod refuse;
mod tensors;

pub use names::{NestedField, refuse_twins};
pub(crate) use reach::reaches;
pub use reach::{Reach, StructNames};
pub use tensors::PadProbe;
