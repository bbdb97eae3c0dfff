//! A value that grows along one dim.

use std::fmt;

use super::column::{Added, BufferColumn};
use super::entries::EntryColumn;
use super::table::{
    BufferTable, ColumnPart, NewParts, TablePlace, ValuePart, detached_value, parts_of,
};
use crate::base::error::{Result, bail};
use crate::batch::along::check_name;
use crate::batch::concat_along;
use crate::batch::cut_and_join::{Cut, cut_and_join};
use crate::batch::dim::BatchDim;
use crate::batch::picks::{Picks, TakeRows};
use crate::field::Field;

/// A value that grows along a named dim, as the cache of a decoder does.
///
/// It gives what [`batch::concat_along`](crate::batch::concat_along) would, but an append costs only what it
/// adds. A value that was handed out never changes, and a call that fails changes nothing. It writes in
/// place, which no gradient survives, so it refuses a tensor that has one.
///
/// ```
/// use extype::{ExtensionType, GrowingBuffer, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Cache {
///     #[extype(shape = [seq, 2])]
///     keys: Tensor<f32>,
/// }
///
/// let mut cache = GrowingBuffer::along("seq", &Cache::new([[1.0, 1.0]].into())?)?;
/// cache.append(&Cache::new([[2.0, 2.0], [3.0, 3.0]].into())?)?;
/// cache.truncate(2)?;
/// assert_eq!(cache.value()?.keys(), &Tensor::from([[1.0, 1.0], [2.0, 2.0]]));
/// # Ok::<(), extype::Error>(())
/// ```
pub struct GrowingBuffer<T> {
    name: String,
    store: GrowingStore<T>,
}

enum GrowingStore<T> {
    /// Each column has its own length, as types that no `dims` ties may each have the name.
    Columns(BufferTable<T>, Vec<ColumnLength>),
    /// What was appended, to be joined on demand.
    Steps(Vec<T>),
}

#[derive(Clone, Copy)]
struct ColumnLength {
    len: usize,
    /// How far the column was ever written. A value that was handed out may still see that much.
    written: usize,
}

/// Most buffers grow by one position at a time, and would be copied at each of their first steps.
const FEWEST_AFTER_GROWING: usize = 16;

/// Doubling makes the copies of a growing column add up to its length.
fn capacity_for(len: usize) -> usize {
    if len == 0 {
        0
    } else {
        len.checked_next_power_of_two().unwrap_or(len)
    }
}

impl<T: Field> GrowingBuffer<T> {
    /// A buffer that holds a copy of `start`, which may have the size 0 on the dim `name`.
    ///
    /// # Errors
    ///
    /// If the type declares no such name, a tensor carries it twice or has a gradient, or an axis is computed
    /// from it.
    pub fn along(name: &str, start: &T) -> Result<Self> {
        refuse_gradients(start)?;
        check_name(name, start)?;
        let store = match parts_of(start, BatchDim::Named(name))? {
            Some(parts) => in_columns(start, &parts)?,
            None => GrowingStore::Steps(vec![detached_value(&concat_along(name, [start])?)?]),
        };
        Ok(Self {
            name: name.into(),
            store,
        })
    }

    /// Adds a value at the end.
    ///
    /// # Errors
    ///
    /// If it differs from what is there in anything but the dim, has a gradient, or the memory cannot be had.
    pub fn append(&mut self, step: &T) -> Result<()> {
        refuse_gradients(step)?;
        match &mut self.store {
            GrowingStore::Columns(table, extents) => append_to_columns(table, extents, step),
            GrowingStore::Steps(steps) => {
                concat_along(&self.name, steps.last().into_iter().chain([step]))?;
                steps.push(detached_value(step)?);
                Ok(())
            }
        }
    }

    /// Keeps the first `len` positions of the dim. The next append copies them once.
    ///
    /// # Errors
    ///
    /// If there are fewer.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        match &mut self.store {
            GrowingStore::Columns(table, extents) => {
                let lengths = table.places.iter().zip(&*extents);
                let lengths = lengths.filter(|(place, _)| !matches!(place, TablePlace::Kept));
                if let Some(held) = lengths
                    .map(|(_, extent)| extent.len)
                    .find(|&held| held < len)
                {
                    bail!(
                        Index,
                        "expected a length of at most {held}, the size of `{}`, found {len}",
                        self.name
                    );
                }
                extents.iter_mut().for_each(|extent| extent.len = len);
            }
            GrowingStore::Steps(steps) => {
                let picks = Picks::Range(0..len);
                let cut = Cut::After(TakeRows { picks, rows: len });
                *steps = vec![cut_and_join(BatchDim::Named(&self.name), &*steps, cut)?];
            }
        }
        Ok(())
    }

    /// All that it holds, as one value. Nothing is copied of a candle tensor, or of one of ours whose outermost
    /// axis is the dim.
    ///
    /// # Errors
    ///
    /// If the value fails its type's checks, as one that has grown past the dim's range does.
    pub fn value(&self) -> Result<T> {
        match &self.store {
            GrowingStore::Columns(table, extents) => {
                table.value(ColumnPart::Prefixes(&|position| extents[position].len))
            }
            GrowingStore::Steps(steps) => concat_along(&self.name, steps),
        }
    }
}

fn refuse_gradients<T: Field>(value: &T) -> Result<()> {
    value
        .__erased()
        .try_leaves(&mut |leaf| leaf.refuse_gradient("a `GrowingBuffer`", "`batch::concat_along`"))
}

fn positions_in(part: &ValuePart<'_>) -> usize {
    match *part {
        ValuePart::Kept => 0,
        ValuePart::Tensor(leaf, axis) => leaf.with_dims(|dims| dims[axis]),
        ValuePart::Entries(list) => list.count(),
    }
}

fn in_columns<T: Field>(start: &T, parts: &[ValuePart<'_>]) -> Result<GrowingStore<T>> {
    let mut places = Vec::with_capacity(parts.len());
    let mut extents = Vec::with_capacity(parts.len());
    for part in parts {
        let len = positions_in(part);
        let mut place = match *part {
            ValuePart::Kept => TablePlace::Kept,
            ValuePart::Entries(list) => TablePlace::Entries(EntryColumn::new(list, len)),
            ValuePart::Tensor(leaf, axis) => {
                TablePlace::Tensor(BufferColumn::new(leaf, axis, capacity_for(len), true)?)
            }
        };
        place.write(0, part, 0..len)?;
        places.push(place);
        extents.push(ColumnLength { len, written: len });
    }
    let all = ColumnPart::Prefixes(&|position| extents[position].len);
    Ok(GrowingStore::Columns(
        BufferTable::new(start, places, all)?,
        extents,
    ))
}

fn append_to_columns<T: Field>(
    table: &mut BufferTable<T>,
    extents: &mut [ColumnLength],
    step: &T,
) -> Result<()> {
    let mut parts = NewParts::new();
    table.check(step, Added::Positions, &mut parts)?;
    // What is written past `len` is not seen until every column has taken its part.
    for (position, part) in &parts {
        let ColumnLength { len, written } = extents[*position];
        let count = positions_in(part);
        let end = len.saturating_add(count);
        let place = &mut table.places[*position];
        if let TablePlace::Tensor(column) = place
            && (end > column.capacity() || written > len)
        {
            *column = column.resized(len, capacity_for(end).max(FEWEST_AFTER_GROWING))?;
        }
        extents[*position].written = end;
        place.write(len, part, 0..count)?;
    }
    for (position, _) in parts {
        extents[position].len = extents[position].written;
    }
    Ok(())
}

impl<T> fmt::Debug for GrowingBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrowingBuffer")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
