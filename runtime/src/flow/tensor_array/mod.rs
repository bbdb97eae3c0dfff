//! An array of slots that are each written once: where a loop collects its results.

mod builder;
mod collect;
mod slots;
mod state;
mod zeros;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use builder::TensorArrayBuilder;
use slots::SlotContent;
use state::{ArrayState, Indices};
use zeros::empty_concat;
pub(crate) use zeros::empty_stack;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::batch::{self, Padder, Padding};
use crate::field::{Field, Handle};
use crate::tensor::Pad;
use crate::tensor::{no_items, reserve};

/// Slots that are each written once, for tensors or for any batchable value.
///
/// Methods take `&self` and the array is `Sync`, so threads can fill different slots at once. A call that
/// fails changes nothing, and memory follows what was written, not the size.
///
/// An unwritten slot reads as zeros if the element spec is fully known, and then cannot be written. By
/// default every kind of read clears the slots that it reads.
///
/// ```
/// use extype::{ErrorKind, Tensor, TensorArray};
///
/// let array = TensorArray::<Tensor<i32>>::builder(3).element_shape([2]).build()?;
/// array.write(0, Tensor::from([1, 2]))?;
/// array.write(2, Tensor::from([5, 6]))?;
/// assert_eq!(array.write(2, Tensor::from([7, 8])).unwrap_err().kind(), ErrorKind::Occupied);
/// assert_eq!(array.stack()?, Tensor::from([[1, 2], [0, 0], [5, 6]]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// After [`close`](Self::close), every method that can fail gives `Closed`, before any other error.
///
/// # Unwritten slots
///
/// Their zeros need an element spec that fixes every dtype, size, length, key, variant and static, and
/// must pass the type's `validate`. A ragged tensor has no zeros. One call fills at most 2<sup>20</sup>
/// slots with them. They are made on the CPU, so on another device write every slot before you stack.
///
/// # Memory and threads
///
/// Clearing frees a value, and keeps about two bytes to remember that. So a `gather` that clears cannot
/// list a slot twice. Each call takes effect as a whole, and a stack copies without holding up other
/// threads.
pub struct TensorArray<T> {
    name: String,
    clear_after_read: bool,
    /// `None` once it is closed.
    state: Mutex<Option<ArrayState<T>>>,
}

impl<T: Field> TensorArray<T> {
    /// The options for an array of `size` slots.
    pub fn builder(size: usize) -> TensorArrayBuilder<T> {
        TensorArrayBuilder::new(size)
    }

    /// The name that its errors carry.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of slots, written or not. Only writes change it.
    ///
    /// # Errors
    ///
    /// If the array is closed.
    pub fn size(&self) -> Result<usize> {
        self.locked(|state| Ok(state.size))
    }

    /// The spec that every element fits, with what `identical_element_shapes` has learned.
    ///
    /// # Errors
    ///
    /// If the array is closed.
    pub fn element_spec(&self) -> Result<T::Spec> {
        self.locked(|state| Ok(T::Spec::__from_any(state.element_spec())))
    }

    /// Puts `value` in a slot.
    ///
    /// # Errors
    ///
    /// In this order: `Index` past the end of an array that cannot grow; the mismatch with the element
    /// spec, such as `DType` or `Shape`; `Occupied` if the slot was written or read before.
    #[inline]
    pub fn write(&self, index: usize, value: T) -> Result<()> {
        self.locked(|state| state.write(index, value))
    }

    /// Writes the slot after the highest one that was written or read, at first slot 0, and gives its index.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    #[inline]
    pub fn push(&self, value: T) -> Result<usize> {
        self.locked(|state| {
            let index = state.slots.end();
            state.write(index, value).map(|()| index)
        })
    }

    /// Writes row `i` of `batch` to slot `indices[i]`. Rows of our own tensors share the batch's memory.
    ///
    /// # Errors
    ///
    /// `Shape` for a scalar, `Invalid` unless there is one index for each row, or as for
    /// [`write`](Self::write). No slot is then written.
    pub fn scatter(&self, indices: &[usize], batch: &T) -> Result<()> {
        self.write_rows(batch, |rows| {
            if rows != indices.len() {
                bail!(
                    Invalid,
                    "expected an index for each of the {rows} rows, found {}",
                    indices.len()
                );
            }
            Ok((indices.iter().copied(), indices.iter().copied().max()))
        })
    }

    /// Writes each row of `batch` to the slot of the same index.
    ///
    /// # Errors
    ///
    /// As for [`scatter`](Self::scatter).
    #[doc(alias = "unpack")]
    pub fn unstack(&self, batch: &T) -> Result<()> {
        self.write_rows(batch, |rows| Ok((0..rows, rows.checked_sub(1))))
    }

    /// Writes one run of rows to each slot: `lengths[i]` of them to slot `i`.
    ///
    /// # Errors
    ///
    /// `Shape` for a scalar; `Invalid` unless the lengths add up to the rows and there is one for each
    /// slot (or more, if the array can grow); or as for [`write`](Self::write). No slot is then written.
    pub fn split(&self, batch: &T, lengths: &[usize]) -> Result<()> {
        let parts = batch::split(batch, lengths);
        self.locked(|state| {
            let parts = parts?;
            state.check_parts(parts.len())?;
            state.check_dtype(batch)?;
            state.write_all(0..parts.len(), parts)
        })
    }

    /// The value in a slot.
    ///
    /// # Errors
    ///
    /// `Index` past the end; `Cleared` if a read emptied the slot; `UnknownShape` if it is unwritten and
    /// the element spec is not fully known.
    pub fn read(&self, index: usize) -> Result<T> {
        let held = self.locked(|state| {
            Ok(match state.slots.get(index) {
                SlotContent::Held(..) if self.clear_after_read => state.slots.take(index),
                SlotContent::Held(values, position) => values[usize::from(position)].clone(),
                _ => None,
            })
        })?;
        let only = |items: Vec<&T>| items.first().copied().cloned().ok_or_else(no_items);
        match held {
            Some(value) => Ok(value),
            None => self.collect(|_| Ok(std::iter::once(index)), only, |_| Err(no_items())),
        }
    }

    /// The values in these slots, stacked along a new first axis.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read) and [`batch::stack`]; `UnknownShape` if there are no indices and the
    /// element spec is not fully known. No slot is then cleared.
    pub fn gather(&self, indices: &[usize]) -> Result<T> {
        self.collect(
            |_| Ok(indices.iter().copied()),
            |items| batch::stack(items),
            empty_stack,
        )
    }

    /// The values in all slots, stacked along a new first axis.
    ///
    /// # Errors
    ///
    /// As for [`gather`](Self::gather); `Limit` if more than 2<sup>20</sup> slots are unwritten.
    #[doc(alias = "pack")]
    pub fn stack(&self) -> Result<T> {
        self.collect(ArrayState::whole, |items| batch::stack(items), empty_stack)
    }

    /// Like [`stack`](Self::stack) for elements of uneven shapes, which it pads as [`batch::pad_stack`] does.
    ///
    /// # Errors
    ///
    /// As for [`stack`](Self::stack); `Invalid` if the array has no slots.
    pub fn pad_stack(&self) -> Result<(T, Padding)> {
        self.pad_stack_with(&Padder::new().pad_all(Pad::right()))
    }

    /// [`pad_stack`](Self::pad_stack) with options, such as padding on the left.
    ///
    /// # Errors
    ///
    /// As for [`pad_stack`](Self::pad_stack) and [`Padder::stack`].
    pub fn pad_stack_with(&self, padder: &Padder) -> Result<(T, Padding)> {
        self.collect(
            ArrayState::whole,
            |items| padder.stack(items),
            |_| Err(no_items()),
        )
    }

    /// The values in all slots, joined along their first axis, and the number of rows from each.
    /// [`split`](Self::split) undoes it.
    ///
    /// # Errors
    ///
    /// As for [`stack`](Self::stack) and [`batch::concat`]. With no slots, every size but the first must
    /// be known.
    pub fn concat(&self) -> Result<(T, Vec<usize>)> {
        let join = |items: Vec<&T>| {
            let joined = batch::concat(items.iter().copied())?;
            Ok((
                joined,
                items.into_iter().map(batch::len).collect::<Result<_>>()?,
            ))
        };
        self.collect(ArrayState::whole, join, |element| {
            Ok((empty_concat(element)?, Vec::new()))
        })
    }

    /// Frees every value. Closing again does nothing, and dropping the array frees them too.
    pub fn close(&self) {
        let _freed_after_the_lock = self.lock().take();
    }

    /// `place` gives, for the number of rows, the slot of each and the highest of those.
    fn write_rows<I: Indices>(
        &self,
        batch: &T,
        place: impl FnOnce(usize) -> Result<(I, Option<usize>)>,
    ) -> Result<()> {
        let placed = batch::len(batch).and_then(place);
        let indices = self.locked(|state| {
            state.check_dtype(batch)?;
            let (indices, highest) = placed?;
            if let Some(index) = highest {
                state.check_writable(index)?;
            }
            Ok(indices)
        })?;
        let rows = reserve(indices.len()).and_then(|mut rows| {
            for row in batch::unstack(batch) {
                rows.push(row?);
            }
            Ok(rows)
        });
        self.locked(|state| state.write_all(indices, rows?))
    }

    #[inline]
    fn locked<R>(&self, action: impl FnOnce(&mut ArrayState<T>) -> Result<R>) -> Result<R> {
        let closed = || Error::mismatch(ErrorKind::Closed, "an open array", "a closed one");
        self.lock()
            .as_mut()
            .ok_or_else(closed)
            .and_then(action)
            .map_err(|error| self.named(error))
    }

    #[cold]
    fn named(&self, error: Error) -> Error {
        error.context(brief(&self.name))
    }
}

impl<T> TensorArray<T> {
    // A leaf's own code may panic under the lock, but every check comes before the first change.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Option<ArrayState<T>>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> fmt::Debug for TensorArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open = self
            .lock()
            .as_ref()
            .map(|state| (state.size, state.element.clone()));
        let mut out = f.debug_struct("TensorArray");
        out.field("name", &self.name);
        match &open {
            Some((size, element)) => out.field("size", size).field("element_spec", element),
            None => out.field("closed", &true),
        };
        out.finish_non_exhaustive()
    }
}
