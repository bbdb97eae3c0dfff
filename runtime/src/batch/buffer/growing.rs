//! A value that grows along one dim.

use std::fmt;
use std::ops::Range;

use super::column::{Added, BufferColumn};
use super::entries::EntryColumn;
use super::table::{
    BufferTable, ColumnPart, NewParts, TablePlace, ValuePart, detached_value, parts_of,
};
use crate::base::error::{Result, bail};
use crate::batch::along::check_name;
use crate::batch::cut_and_join::{Cut, cut_and_join};
use crate::batch::dim::BatchDim;
use crate::batch::picks::{Picks, TakeRows};
use crate::batch::{concat_along, gather, slice_along};
use crate::field::{Below, Field, Node, TypeInfo, dim_map};

/// A value that grows along a named dim, as the cache of a decoder does.
///
/// It gives what [`batch::concat_along`](crate::batch::concat_along) would, but an append costs only what it
/// adds. A value that was handed out never changes, and a call that fails changes nothing. It writes in
/// place, which no gradient survives, so it refuses a tensor that has one.
///
/// The room doubles whenever it runs out, and under `drop_front` it stays within twice the window.
///
/// Some fields cannot be written in place: a ragged or sparse tensor, a `Vec` with `len` that holds
/// tensors, a `TensorShape` and a `custom_batch` type. If one of these has the growing dim, the buffer
/// keeps a list of the writes and joins them when it is read. Writes still cost what they add, but
/// `value`, `drop_front` and `gather` copy.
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
    /// The positions before it have been dropped.
    start: usize,
    len: usize,
    /// How far the column was ever written. A value that was handed out may still see that much.
    written: usize,
}

impl ColumnLength {
    fn new(len: usize) -> Self {
        Self {
            start: 0,
            len,
            written: len,
        }
    }

    fn held(self) -> Range<usize> {
        self.start..self.start + self.len
    }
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

    /// The size of the dim. If types that no `dims` ties each have the name, it is the smallest.
    pub fn len(&self) -> usize {
        let shortest = match &self.store {
            GrowingStore::Columns(table, extents) => {
                let columns = table.places.iter().zip(extents);
                let growing = columns.filter(|(place, _)| !matches!(place, TablePlace::Kept));
                growing.map(|(_, extent)| extent.len).min()
            }
            GrowingStore::Steps(steps) => {
                let sizes = steps.iter().map(|step| sizes_of(&self.name, step));
                let add = |sums: Vec<usize>, more| {
                    sums.iter()
                        .zip(more)
                        .map(|(sum, size)| sum + size)
                        .collect()
                };
                sizes.reduce(add).into_iter().flatten().min()
            }
        };
        shortest.unwrap_or(0)
    }

    /// Whether the dim has the size 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes room, so that appending `additional` more positions copies nothing that is held.
    ///
    /// # Errors
    ///
    /// If the memory cannot be had.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        if let GrowingStore::Columns(table, extents) = &mut self.store {
            for (place, extent) in table.places.iter_mut().zip(extents) {
                make_room(place, extent, additional, |needed| needed)?;
            }
        }
        Ok(())
    }

    /// Drops the first `count` positions of the dim, as a sliding window does. Their room is won back
    /// by later appends, which still cost what they add, on average.
    ///
    /// # Errors
    ///
    /// If there are fewer.
    pub fn drop_front(&mut self, count: usize) -> Result<()> {
        self.check_holds("count", count)?;
        match &mut self.store {
            GrowingStore::Columns(_, extents) => {
                for extent in extents {
                    extent.start += count;
                    // A place without the dim has no length.
                    extent.len = extent.len.saturating_sub(count);
                }
            }
            GrowingStore::Steps(steps) => {
                let whole = concat_along(&self.name, &*steps)?;
                *steps = vec![slice_along(&self.name, &whole, count..)?];
            }
        }
        Ok(())
    }

    /// Keeps these rows, as [`batch::gather`](crate::batch::gather) does, to reorder beams. Each tensor
    /// is copied once, with its spare room.
    ///
    /// # Errors
    ///
    /// As for [`batch::gather`](crate::batch::gather).
    pub fn gather(&mut self, rows: &[usize]) -> Result<()> {
        if let GrowingStore::Columns(table, extents) = &mut self.store
            && let Some(axes) = row_axes(table)
        {
            let template = gather(&table.template, rows)?;
            let mut columns = Vec::new();
            for (position, axis) in axes {
                if let TablePlace::Tensor(column) = &table.places[position] {
                    let end = extents[position].held().end;
                    columns.push((position, column.with_rows(axis, rows, end)?));
                }
            }
            table.template = template;
            for (position, column) in columns {
                table.places[position] = TablePlace::Tensor(column);
                extents[position].written = extents[position].held().end;
            }
            return Ok(());
        }
        *self = Self::along(&self.name, &gather(&self.value()?, rows)?)?;
        Ok(())
    }

    fn check_holds(&self, what: &str, count: usize) -> Result<()> {
        let (held, name) = (self.len(), &self.name);
        if held < count {
            bail!(
                Index,
                "expected a {what} of at most {held}, the size of `{name}`, found {count}"
            );
        }
        Ok(())
    }

    /// Keeps the first `len` positions of the dim. The next append copies them once.
    ///
    /// # Errors
    ///
    /// If there are fewer.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        self.check_holds("length", len)?;
        match &mut self.store {
            GrowingStore::Columns(_, extents) => {
                extents.iter_mut().for_each(|extent| extent.len = len)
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
    /// ndarray's are always copied. burn's are not, but drop the value before the next append, or burn
    /// copies the buffer.
    ///
    /// # Errors
    ///
    /// If the value fails its type's checks, as one that has grown past the dim's range does.
    pub fn value(&self) -> Result<T> {
        match &self.store {
            GrowingStore::Columns(table, extents) => {
                table.value(ColumnPart::Ranges(&|position| extents[position].held()))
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
        extents.push(ColumnLength::new(len));
    }
    // A `gather` copies the template too, so it is kept short.
    let first = ColumnPart::Ranges(&|position| 0..extents[position].len.min(1));
    Ok(GrowingStore::Columns(
        BufferTable::new(start, places, first)?,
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
        let (place, extent) = (&mut table.places[*position], &mut extents[*position]);
        let count = positions_in(part);
        // A window that slides needs spare room of its own size, or it would be copied at each step.
        let spare = if extent.start > 0 { extent.len } else { 0 };
        make_room(place, extent, count, |needed| {
            let least = needed.saturating_add(spare).max(FEWEST_AFTER_GROWING);
            capacity_for(needed).max(least)
        })?;
        let end = extent.held().end;
        extent.written = end + count;
        place.write(end, part, 0..count)?;
    }
    for (position, _) in parts {
        extents[position].len = extents[position].written - extents[position].start;
    }
    Ok(())
}

/// Moves what a column holds to a new one, unless `count` more positions can be written in place.
#[inline]
fn make_room(
    place: &mut TablePlace,
    extent: &mut ColumnLength,
    count: usize,
    capacity_for: impl Fn(usize) -> usize,
) -> Result<()> {
    let held = extent.held();
    match place {
        TablePlace::Tensor(column)
            if held.end.saturating_add(count) > column.capacity() || extent.written > held.end =>
        {
            *column = column.resized(held, capacity_for(extent.len.saturating_add(count)))?;
        }
        TablePlace::Entries(column) if extent.start > extent.len => {
            *column = column.keeping(held)?
        }
        _ => return Ok(()),
    }
    *extent = ColumnLength::new(extent.len);
    Ok(())
}

/// The position of each column that has the rows, and their axis. It is `None` unless the columns can be
/// gathered one by one: rows may also be the dim that grows, or the items of a `Vec` with tensors.
fn row_axes<T: Field>(table: &BufferTable<T>) -> Option<Vec<(usize, usize)>> {
    let parts = parts_of(&table.template, BatchDim::Rows).ok()??;
    let mut axes = Vec::new();
    for (position, pair) in table.places.iter().zip(&parts).enumerate() {
        match pair {
            (TablePlace::Tensor(column), &ValuePart::Tensor(_, axis)) if axis != column.axis => {
                axes.push((position, axis))
            }
            (TablePlace::Kept, ValuePart::Tensor(..)) | (_, ValuePart::Kept) => {}
            (TablePlace::Kept, ValuePart::Entries(list))
                if !list.item_type().any_within(is_sequence) => {}
            _ => return None,
        }
    }
    (parts.len() == table.places.len()).then_some(axes)
}

/// A sequence has a place in a table, so more or fewer of them would move the others.
fn is_sequence(info: TypeInfo) -> bool {
    matches!(info, TypeInfo::Sequence { .. })
}

/// The size of the dim in each tensor and `Vec` that has it.
fn sizes_of<T: Field>(name: &str, step: &T) -> Vec<usize> {
    let (dim, mut sizes) = (BatchDim::Named(name), Vec::new());
    // It cannot fail for a step that has been joined along the dim.
    let _ = step
        .__node()
        .try_walk(&dim_map::<T>().root(), &mut |node, &at| {
            match node {
                Node::Leaf(leaf) => sizes.extend(
                    dim.axis(at, leaf.dims().len())?
                        .map(|axis| leaf.dims()[axis]),
                ),
                Node::Sequence(list) if dim.is_length(at)? => {
                    sizes.push(list.count());
                    return Ok(Below::Skip);
                }
                _ => {}
            }
            Ok(Below::Visit)
        });
    sizes
}

impl<T> fmt::Debug for GrowingBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GrowingBuffer")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
