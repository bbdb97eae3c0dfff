//! Batches of whole values. A batch has the type of its items, with one more axis on every tensor.
//!
//! The rows are the dim that the type's `rows` names, or axis 0 where its patterns leave no doubt. A type with
//! neither is refused. Static fields and `shared` ones belong to the whole batch, so they must agree. A `Vec` whose
//! `len` is the rows has an entry for each. Each result has passed its type's checks.
//!
//! [`Padder`] has the options of padding, and [`Stacker`](crate::Stacker) reuses memory between batches.
//!
//! ```
//! use extype::{ExtensionType, Tensor, batch};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Step {
//!     #[extype(shape = [batch @ .., 2])]
//!     position: Tensor<f32>,
//!     #[extype(shape = [batch @ ..])]
//!     reward: Tensor<f32>,
//! }
//!
//! let first = Step::new([0.0, 1.0].into(), Tensor::scalar(0.5))?;
//! let second = Step::new([1.0, 1.0].into(), Tensor::scalar(2.0))?;
//! let both = batch::stack([&first, &second])?;
//! assert_eq!(both.position().dims(), [2, 2]);
//! assert_eq!(batch::index(&both, 1)?, second);
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! # Rules of rows
//!
//! - Where the rows are inferred, the patterns include those that `dims` reaches, and a nested type that
//!   declares `rows` counts as starting with it. `shared` and `len` work there too.
//! - A value without rows can still be made, mapped, saved and cut by name.
//! - A batch may have one row or none, but stacking no items is an error.
//! - A `TensorShape` field gains and loses its first axis as a tensor does.
//! - An ndarray `Array` owns its elements, so a part of one is a copy. An `ArcArray` shares them.
//! - If `batch @ ..` covers several axes, the rows are the first of them, and `stack` adds one there. A
//!   `Vec` then has an entry for each position of all those axes, in row-major order.
//! - A plain name, as in `[layers, batch]`, fixes the rank. Such a batch can be sliced, gathered and
//!   concatenated. `stack`, `index`, `unstack` and `scan` refuse it, since they add or drop an axis.
//! - If `dims` ties the rows' name to a nested type, that type has its rows there too. A call fails if
//!   one of its patterns lacks the name, or its own `rows` names another. An untied type, and a tensor
//!   without a pattern, keep their own rows.
//! - A `Vec` that holds no tensor must have `shared`, or a `len` that is the rows, a dim of a pattern or
//!   a number. Otherwise calls on rows refuse it. Maps and arrays of statics are settings, and stay
//!   whole.
//! - Two types whose rows are kept apart with `dims(batch = _)` cannot both be cut, so mark one
//!   `shared`.
//! - A batch of no rows that is made from a spec alone, as by an empty `scan`, has zeros in its `shared`
//!   tensors.

mod along;
mod axes;
mod batches;
pub(crate) mod buffer;

mod cut_and_join;
mod dim;
pub(crate) mod join;
mod many;
mod mix;
pub(crate) mod pad;

mod picks;

mod rows;
mod select;

pub use along::{concat_along, gather_along, slice_along, windows_along};
pub use axes::{reshape, shape, swap_axes};
#[cfg(feature = "arrow")]
pub(crate) use batches::check_batch_size;
pub use batches::{Batches, PaddedBatches, Sample, batches};

pub use join::{concat, stack};
pub use mix::{choose, scatter};
#[cfg(feature = "testing")]
pub(crate) use pad::own_part;
pub(crate) use pad::{Padder, Padding};
pub use pad::{pad_stack, unpad, unpad_along};
#[cfg(feature = "arrow")]
pub(crate) use rows::count_rows;
pub use rows::len;
pub use select::{Unstack, filter, gather, index, slice, split, unstack};
