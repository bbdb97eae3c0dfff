//! A `Vec` of a buffer that has entries for each position, and no tensors in them.

use std::any::Any;
use std::ops::Range;

use crate::base::error::{Error, ErrorKind, Result};
use crate::batch::picks::Picks;
use crate::field::{Read, Sequence, TypeInfo};

pub(super) struct EntryColumn {
    entries: Box<dyn Sequence>,
    /// How many belong to one position. Under a `..` of several axes, that is more than one.
    each: usize,
}

impl EntryColumn {
    /// Whether a clone of an entry is all that a buffer needs. A tensor would have to be copied and detached.
    pub(super) fn can_hold(list: &dyn Sequence) -> bool {
        let is_leaf = |info| matches!(info, TypeInfo::Leaf(_));
        !list.item_type().any_within(is_leaf)
    }

    /// An empty column for lists `like` this one, which has entries for this many positions.
    pub(super) fn new(like: &dyn Sequence, positions: usize) -> Self {
        Self {
            entries: like.new_buffer(),
            each: like.count().checked_div(positions).unwrap_or(1),
        }
    }

    #[inline]
    pub(super) fn check(&self, list: &dyn Sequence, positions: usize) -> Result<()> {
        let expected = positions.saturating_mul(self.each);
        if list.count() == expected {
            return Ok(());
        }
        let expected =
            format!("a length of {expected}, with as many entries for a row as in the buffer");
        Err(Error::mismatch(ErrorKind::Shape, expected, list.count()))
    }

    /// Copies the positions `taken` of the list to those from `start` on.
    #[inline]
    pub(super) fn write(
        &mut self,
        start: usize,
        list: &dyn Sequence,
        taken: Range<usize>,
    ) -> Result<()> {
        let taken = taken.start * self.each..taken.end * self.each;
        list.write_to(&mut *self.entries as &mut dyn Any, start * self.each, taken)
    }

    /// A column with only these positions.
    pub(super) fn keeping(&self, positions: Range<usize>) -> Result<Self> {
        let mut column = Self {
            entries: self.entries.new_buffer(),
            each: self.each,
        };
        column.write(0, &*self.entries, positions)?;
        Ok(column)
    }

    pub(super) fn take<T: Clone + 'static>(&self, picks: &Picks<'_>) -> Result<Vec<T>> {
        let entries: &Vec<T> = (&*self.entries as &dyn Read).downcast()?;
        picks.entries(entries, entries.len().checked_div(self.each).unwrap_or(0))
    }
}
