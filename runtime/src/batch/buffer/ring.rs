//! A batch of bounded length, whose newest rows replace its oldest.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::column::{Added, BufferColumn, foreign};
use super::entries::EntryColumn;
use super::table::{
    BufferTable, ColumnPart, NewParts, TablePlace, ValuePart, detached_value, parts_of,
};
use crate::base::error::{Result, bail};
use crate::batch::cut_and_join::{Cut, cut_and_join};
use crate::batch::picks::{Picks, TakeRows};
use crate::batch::{self, dim::BatchDim};
use crate::field::Field;

use crate::tensor::{DynTensor, check_index, check_indices, check_room, reserve};

/// The last `capacity` rows that were written, as a replay buffer keeps them. Row 0 is the oldest.
///
/// The first write allocates a column for each tensor, and fixes the shapes, the structure, the statics and the
/// `shared` fields. A write then costs what it writes. A batch that was handed out never changes, and a call that
/// fails changes nothing. The buffer holds data, not gradients.
///
/// If the rows are in a field that [`GrowingBuffer`](crate::GrowingBuffer) cannot write in place, such
/// as a ragged tensor, it keeps a list of the writes. It frees one once all its rows are replaced.
///
/// ```
/// use extype::{RingBuffer, Tensor};
///
/// let mut buffer = RingBuffer::new(2)?;
/// for reward in [1.0, 2.0, 3.0] {
///     buffer.push(&(Tensor::from([0, 1]), Tensor::scalar(reward)))?;
/// }
/// let (_, rewards) = buffer.gather(&[1, 0])?;
/// assert_eq!(rewards, Tensor::from([3.0, 2.0]));
/// # Ok::<(), extype::Error>(())
/// ```
pub struct RingBuffer<T> {
    ring: Ring,
    store: RingStore<T>,
    /// Whether an item was seen to stack. One type's items all do, or none.
    takes_items: bool,
}

/// Which slots hold the rows.
#[derive(Clone, Copy)]
struct Ring {
    capacity: usize,
    len: usize,
    oldest: usize,
    /// How many rows were ever added.
    added: usize,
}

enum RingStore<T> {
    Empty,
    Columns(BufferTable<T>),
    Rows(Vec<HeldRow<T>>),
}

/// One row of a copy of what was written at once. The copy lives until all its rows are replaced.
struct HeldRow<T> {
    written: Arc<T>,
    row: usize,
    rows: usize,
}

impl<T> HeldRow<T> {
    /// Takes the row, or none of it.
    fn times(&self, count: usize) -> TakeRows<'static> {
        TakeRows {
            picks: Picks::Range(self.row..self.row + count),
            rows: self.rows,
        }
    }
}

/// Some rows of a value, and the slot where they start.
type SlotRun = (usize, Range<usize>);

impl Ring {
    /// The slot of a row, which may be the one after the newest.
    #[inline]
    fn slot(self, row: usize) -> usize {
        let to_end = self.capacity - self.oldest;
        if row < to_end {
            self.oldest + row
        } else {
            row - to_end
        }
    }

    /// Where `count` new rows go, and the ring after that. Of more than fit, the last are kept.
    #[inline]
    fn after_adding(self, count: usize) -> ([SlotRun; 2], Self) {
        let added = self.added.saturating_add(count);
        if count >= self.capacity {
            let runs = [(0, count - self.capacity..count), (0, 0..0)];
            return (
                runs,
                Self {
                    len: self.capacity,
                    oldest: 0,
                    added,
                    ..self
                },
            );
        }
        let start = self.slot(self.len);
        let before_end = count.min(self.capacity - start);
        let replaced = count.saturating_sub(self.capacity - self.len);
        let ring = Self {
            len: self.len + (count - replaced),
            oldest: self.slot(replaced),
            added,
            ..self
        };
        ([(start, 0..before_end), (0, before_end..count)], ring)
    }
}

impl<T: Field> RingBuffer<T> {
    /// An empty buffer, which takes no memory until it is written to.
    ///
    /// # Errors
    ///
    /// If `capacity` is 0.
    pub fn new(capacity: usize) -> Result<Self> {
        if capacity == 0 {
            bail!(Invalid, "expected a capacity of at least 1, found 0");
        }
        Ok(Self {
            ring: Ring {
                capacity,
                len: 0,
                oldest: 0,
                added: 0,
            },
            store: RingStore::Empty,
            takes_items: false,
        })
    }

    /// The number of rows that it holds.
    pub fn len(&self) -> usize {
        self.ring.len
    }

    /// How many rows have left it. So `dropped() + index` names a row for good, as the priorities of a replay buffer need.
    pub fn dropped(&self) -> usize {
        self.ring.added - self.ring.len
    }

    /// Whether it holds no rows.
    pub fn is_empty(&self) -> bool {
        self.ring.len == 0
    }

    /// Adds an item as the newest row. In a full buffer it replaces the oldest.
    ///
    /// # Errors
    ///
    /// If the item cannot be stacked with the rows that are there, or is the first and the capacity needs more
    /// memory than there is.
    pub fn push(&mut self, item: &T) -> Result<()> {
        let (runs, ring) = self.ring.after_adding(1);
        self.write_item(item, &runs[..1])?;
        self.ring = ring;
        Ok(())
    }

    /// Adds each row of a batch, as [`push`](Self::push) would.
    ///
    /// # Errors
    ///
    /// If the value is not a batch; else as for `push`.
    pub fn extend(&mut self, batch: &T) -> Result<()> {
        let (runs, ring) = self.ring.after_adding(batch::len(batch)?);
        self.write_batch(batch, &runs)?;
        self.ring = ring;
        Ok(())
    }

    /// Replaces one row with an item.
    ///
    /// # Errors
    ///
    /// If there is no such row; else as for [`push`](Self::push).
    pub fn set(&mut self, index: usize, item: &T) -> Result<()> {
        check_index(index, self.ring.len)?;
        self.write_item(item, &[(self.ring.slot(index), 0..1)])
    }

    /// A copy of the rows at `indices`, in that order and with any repeats, as a batch.
    ///
    /// # Errors
    ///
    /// If the buffer is empty, an index is out of range, or the batch fails its type's checks.
    pub fn gather(&self, indices: &[usize]) -> Result<T> {
        check_indices(indices, self.ring.len)?;
        let slots = Vec::from_iter(indices.iter().map(|&index| self.ring.slot(index)));
        match &self.store {
            RingStore::Empty => {
                bail!(
                    Invalid,
                    "expected a row to take the batch's shapes from, found an empty buffer"
                )
            }
            RingStore::Columns(table) => table.value(ColumnPart::Positions(&slots)),
            RingStore::Rows(held) if slots.is_empty() => batch::slice(&*held[0].written, 0..0),
            RingStore::Rows(held) => {
                let rows = slots.iter().map(|&slot| &held[slot]);
                let each = Vec::from_iter(rows.clone().map(|row| row.times(1)));
                let written = rows.map(|row| &*row.written);
                cut_and_join(BatchDim::Rows, written, Cut::Before(&each))
            }
        }
    }

    #[inline]
    fn write_item(&mut self, item: &T, runs: &[SlotRun]) -> Result<()> {
        match &mut self.store {
            RingStore::Columns(table) if self.takes_items => {
                write_columns(table, item, Added::Item, runs)
            }
            store => {
                // First, so that a wrong shape is given as the item has it.
                if let RingStore::Columns(table) = store {
                    table.check(item, Added::Item, &mut NewParts::new())?;
                }
                self.write_batch(&batch::stack([item])?, runs)?;
                self.takes_items = true;
                Ok(())
            }
        }
    }

    fn write_batch(&mut self, batch: &T, runs: &[SlotRun]) -> Result<()> {
        match &mut self.store {
            RingStore::Empty if runs[0].1.is_empty() => Ok(()),
            RingStore::Empty => {
                first_store(batch, runs, self.ring.capacity).map(|store| self.store = store)
            }
            RingStore::Columns(table) => {
                write_columns(table, batch, Added::Rows(batch::len(batch)?), runs)
            }
            RingStore::Rows(rows) => write_rows(rows, batch, runs),
        }
    }
}

/// A store that holds the first batch, whose rows start at slot 0.
fn first_store<T: Field>(batch: &T, runs: &[SlotRun], capacity: usize) -> Result<RingStore<T>> {
    let Some(parts) = parts_of(batch, BatchDim::Rows)? else {
        let mut rows = reserve(capacity)?;
        let bytes: usize = batch.__erased().tensors()?.iter().map(byte_count).sum();
        check_memory(bytes / batch::len(batch)?, capacity)?;
        write_rows(&mut rows, batch, runs)?;
        return Ok(RingStore::Rows(rows));
    };
    let mut places = Vec::with_capacity(parts.len());
    let mut row_bytes = 0;
    for part in &parts {
        let mut place = match *part {
            ValuePart::Kept => TablePlace::Kept,
            ValuePart::Entries(list) => {
                TablePlace::Entries(EntryColumn::new(list, batch::len(batch)?))
            }
            ValuePart::Tensor(leaf, axis) => {
                let column = BufferColumn::new(leaf, axis, capacity, false)?;
                row_bytes += column.host_bytes() / capacity;
                check_memory(row_bytes, capacity)?;
                TablePlace::Tensor(column)
            }
        };
        place.write(0, part, runs[0].1.clone())?;
        places.push(place);
    }
    BufferTable::new(batch, places, ColumnPart::Positions(&[0])).map(RingStore::Columns)
}

fn byte_count(tensor: &DynTensor) -> usize {
    tensor.as_bytes().map_or(0, <[u8]>::len)
}

/// The system grants each column alone, and would end the process once they filled up together.
fn check_memory(row_bytes: usize, capacity: usize) -> Result<()> {
    check_room(capacity, row_bytes)
        .map_err(|error| error.hint(format_args!("that is {capacity} rows of {row_bytes}")))
}

#[inline]
fn write_columns<T: Field>(
    table: &mut BufferTable<T>,
    value: &T,
    form: Added,
    runs: &[SlotRun],
) -> Result<()> {
    // All that can fail comes before the first row is overwritten.
    let mut staged = Vec::new();
    let mut parts = NewParts::new();
    table.check(value, form, &mut parts)?;
    for (at, (position, part)) in parts.iter().enumerate() {
        if let (TablePlace::Tensor(column), ValuePart::Tensor(leaf, axis)) =
            (&table.places[*position], part)
        {
            staged.extend(column.stage(leaf)?.map(|copy| (at, copy, *axis)));
        }
    }
    for (at, copy, axis) in &staged {
        parts[*at].1 = ValuePart::Tensor(foreign(&**copy), *axis);
    }

    for (slot, rows) in runs.iter().filter(|(_, rows)| !rows.is_empty()) {
        for (position, part) in &parts {
            table.places[*position].write(*slot, part, rows.clone())?;
        }
    }
    Ok(())
}

fn write_rows<T: Field>(held: &mut Vec<HeldRow<T>>, batch: &T, runs: &[SlotRun]) -> Result<()> {
    let kept = Vec::from_iter(runs.iter().flat_map(|(_, rows)| rows.clone()));
    let new = TakeRows {
        picks: Picks::Indices(&kept),
        rows: batch::len(batch)?,
    };
    // Joining the new rows to none of the old ones shows that the two can be joined.
    let old = held.first();
    let each = Vec::from_iter(old.map(|old| old.times(0)).into_iter().chain([new]));
    let both = old.map(|old| &*old.written).into_iter().chain([batch]);
    let copy = cut_and_join(BatchDim::Rows, both, Cut::Before(&each))?;
    let written = Arc::new(detached_value(&copy)?);

    let slots = runs
        .iter()
        .flat_map(|(start, rows)| *start..start + rows.len());
    for (row, slot) in slots.enumerate() {
        let new = HeldRow {
            written: written.clone(),
            row,
            rows: kept.len(),
        };
        match held.get_mut(slot) {
            Some(old) => *old = new,
            None => held.push(new),
        }
    }
    Ok(())
}

impl<T> fmt::Debug for RingBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ring { len, capacity, .. } = self.ring;
        f.debug_struct("RingBuffer")
            .field("len", &len)
            .field("capacity", &capacity)
            .finish_non_exhaustive()
    }
}
