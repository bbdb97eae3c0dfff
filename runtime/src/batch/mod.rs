//! Batches of whole values. A batch has the type of its items, with one more axis on every tensor.
//!
//! Static fields are shared by the whole batch, so they must agree; per-item text is a
//! `Tensor<String>`. Each result has passed its type's checks. [`Padder`] has the options of padding,
//! and [`Stacker`](crate::Stacker) reuses memory between batches.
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

mod along;
mod batches;
mod carriers;
pub(crate) mod join;
mod length;
mod many;
mod pad;
pub(crate) mod padder;
pub(crate) mod padding;
mod parts;
mod rows;
mod select;
mod unpad;

pub use along::{concat_along, gather_along, slice_along};
#[cfg(feature = "arrow")]
pub(crate) use batches::check_batch_size;
pub use batches::{Batches, PaddedBatches, Sample, batches};
pub use join::{concat, stack};
pub use length::len;
pub(crate) use padder::Padder;
pub use padder::pad_stack;
pub(crate) use padding::Padding;
pub(crate) use rows::RowUse;
pub use select::{Unstack, gather, index, slice, split, unstack};
pub use unpad::{unpad, unpad_along};
