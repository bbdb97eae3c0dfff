//! Reading many slots at once.
//!
//! The slots are looked at under the lock, joined without it, and marked as read under it again. So a
//! failure changes nothing, and no thread waits for a large copy.

use std::sync::Arc;

use super::TensorArray;
use super::slots::{PageValues, SlotContent};
use super::state::{ArrayState, Indices, Repeats, at_slot};
use super::zeros::zeros;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::Field;
use crate::spec::AnySpec;
use crate::tensor::{check_index, reserve};

/// The most unwritten slots that reading a whole array fills with zeros. Without a bound, one write far
/// past the end would make a stack take all memory.
const MOST_UNWRITTEN: usize = 1 << 20;

/// The position, in `Snapshot::picks`, of a slot that has no value.
const NO_VALUE: u8 = u8::MAX;

/// What some slots held at one moment.
struct Snapshot<T> {
    pages: Vec<PageValues<T>>,
    /// For each slot, whether its value is in the next of `pages`, and its position there.
    picks: Vec<(bool, u8)>,
    first_unwritten: Option<usize>,
}

impl<T: Field> Snapshot<T> {
    fn add(&mut self, state: &mut ArrayState<T>, indices: impl Indices, clear: bool) -> Result<()> {
        let mut repeats = Repeats::among(indices.clone());
        for index in indices {
            check_index(index, state.size)?;
            let pick = match state.slots.get(index) {
                SlotContent::Cleared => return Err(cleared(index)),
                _ if clear && repeats.saw(index) => return Err(cleared(index)),
                SlotContent::Unwritten | SlotContent::Zeros => {
                    self.first_unwritten.get_or_insert(index);
                    (false, NO_VALUE)
                }
                SlotContent::Held(values, position) => {
                    let turns = self
                        .pages
                        .last()
                        .is_none_or(|last| !Arc::ptr_eq(last, values));
                    if turns {
                        self.pages.push(values.clone());
                    }
                    (turns, position)
                }
            };
            self.picks.push(pick);
        }
        Ok(())
    }

    fn items<'a>(&'a self, zeros: Option<&'a T>) -> Result<Vec<&'a T>> {
        let mut items = reserve(self.picks.len())?;
        let mut pages = self.pages.iter();
        let mut page = None;
        items.extend(self.picks.iter().filter_map(|&(turns, position)| {
            if turns {
                page = pages.next();
            }
            if position == NO_VALUE {
                zeros
            } else {
                page?[usize::from(position)].as_ref()
            }
        }));
        Ok(items)
    }
}

impl<T: Field> ArrayState<T> {
    /// The index of every slot.
    pub(super) fn whole(&self) -> Result<std::ops::Range<usize>> {
        let unwritten = self.size - self.slots.used();
        if unwritten > MOST_UNWRITTEN {
            bail!(
                Limit,
                "expected at most {MOST_UNWRITTEN} unwritten slots to fill with zeros, found {unwritten}; \
                 `gather` takes the slots that you name"
            );
        }
        Ok(0..self.size)
    }

    /// Whether each slot still has a value, or still lacks one.
    fn is_as_in(&mut self, indices: impl Indices, picks: &[(bool, u8)]) -> bool {
        indices
            .zip(picks)
            .all(|(index, &(_, position))| match self.slots.get(index) {
                SlotContent::Held(..) => position != NO_VALUE,
                SlotContent::Unwritten | SlotContent::Zeros => true,
                SlotContent::Cleared => false,
            })
    }
}

impl<T: Field> TensorArray<T> {
    /// Reads the slots that `choose` gives and joins their values. If it gives none, the result is that
    /// of `empty` for the element spec.
    pub(super) fn collect<I: Indices, R>(
        &self,
        choose: impl Fn(&ArrayState<T>) -> Result<I>,
        join: impl Fn(Vec<&T>) -> Result<R>,
        empty: impl Fn(&AnySpec) -> Result<R>,
    ) -> Result<R> {
        // Another round is needed only if another thread has written or cleared one of the slots.
        loop {
            let (indices, snapshot, failure, element) = self.locked(|state| {
                let indices = choose(state)?;
                let mut snapshot = Snapshot {
                    pages: Vec::new(),
                    picks: reserve(indices.len())?,
                    first_unwritten: None,
                };
                let failure = snapshot
                    .add(state, indices.clone(), self.clear_after_read)
                    .err();
                let needed = snapshot.first_unwritten.is_some() || indices.len() == 0;
                Ok((
                    indices,
                    snapshot,
                    failure,
                    needed.then(|| state.element_spec()),
                ))
            })?;
            let joined = match (snapshot.first_unwritten, element) {
                (None, Some(element)) => {
                    empty(&element).map_err(|error| error.context("no slots to join"))
                }
                (unwritten, element) => filler(unwritten.zip(element)).and_then(|filler| {
                    // An unwritten slot that was reached comes before the slot that failed.
                    failure.map_or(Ok(()), Err)?;
                    join(snapshot.items(filler.as_ref())?)
                }),
            };
            let joined = joined.map_err(|error| self.named(error))?;
            let Snapshot {
                pages,
                picks,
                first_unwritten,
            } = snapshot;
            drop(pages);
            if !self.clear_after_read && first_unwritten.is_none() {
                return Ok(joined);
            }
            let unchanged = self.locked(|state| {
                let unchanged = state.is_as_in(indices.clone(), &picks);
                if unchanged {
                    state.slots.mark_read(indices, self.clear_after_read);
                }
                Ok(unchanged)
            })?;
            if unchanged {
                return Ok(joined);
            }
        }
    }
}

/// The zeros for an unwritten slot, if there is one.
fn filler<T: Field>(unwritten: Option<(usize, AnySpec)>) -> Result<Option<T>> {
    let Some((index, element)) = unwritten else {
        return Ok(None);
    };
    zeros(&element)
        .map(Some)
        .map_err(|error| error.context(format_args!("slot {index} is unwritten")))
}

#[cold]
fn cleared(index: usize) -> Error {
    let found = "that a read has cleared it; `clear_after_read(false)` keeps values";
    at_slot(index)(Error::mismatch(ErrorKind::Cleared, "a value", found))
}
