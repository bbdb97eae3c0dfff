//! Copying scattered entries of several arrays of one type into one array.
//!
//! `interleave` does that too, but first lists each item of a list of lists or of bools, at 16
//! bytes an item. Here a list's items stay one range. The work goes a column at a time, in short
//! loops, so that the processor can wait for many cache misses at once.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeListArray, LargeListArray,
    ListArray, OffsetSizeTrait, PrimitiveArray, StructArray, UInt64Array, downcast_primitive,
};
use arrow_buffer::bit_mask::set_bits;
use arrow_buffer::bit_util::set_bit;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields};
use arrow_select::interleave::interleave;
use arrow_select::take::take;

use crate::base::error::Result;
use crate::formats::arrow::elements::small;
use crate::formats::arrow::foreign::{failure, shared};
use crate::formats::arrow::memory::{check_room, copied_bytes, total};
use crate::formats::arrow::nested::Offsets;
use crate::tensor::reserve;

/// Adjacent entries of one of the arrays.
pub(super) struct Span {
    pub(super) array: usize,
    pub(super) entries: Range<usize>,
}

/// The entries of the spans, in their order. There is at least one array.
pub(super) fn gather(arrays: &[&dyn Array], spans: &[Span]) -> Result<ArrayRef> {
    macro_rules! numbers {
        ($ty:ty) => {
            numbers::<$ty>(arrays, spans)
        };
    }
    downcast_primitive! {
        arrays[0].data_type() => (numbers),
        DataType::Boolean => {
            let sources = Vec::from_iter(arrays.iter().map(|array| array.as_boolean().values()));
            let bits = bits(spans, |array| Some(sources[array]))?;
            Ok(Arc::new(BooleanArray::new(bits, nulls(arrays, spans)?)))
        }
        DataType::Struct(fields) => structs(fields, arrays, spans),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => lists(item, arrays, spans),
        _ => one_by_one(arrays, spans),
    }
}

fn count(spans: &[Span]) -> usize {
    total(spans.iter().map(|span| span.entries.len()))
}

fn numbers<T: ArrowPrimitiveType>(arrays: &[&dyn Array], spans: &[Span]) -> Result<ArrayRef> {
    let sources = Vec::from_iter(
        arrays
            .iter()
            .map(|array| &**array.as_primitive::<T>().values()),
    );
    let mut numbers = reserve(count(spans))?;
    for span in spans {
        numbers.extend_from_slice(&sources[span.array][span.entries.clone()]);
    }
    let array = PrimitiveArray::<T>::new(numbers.into(), nulls(arrays, spans)?);
    Ok(Arc::new(
        array.with_data_type(arrays[0].data_type().clone()),
    ))
}

/// An array without bits counts as all true.
fn bits<'a>(
    spans: &[Span],
    bits_of: impl Fn(usize) -> Option<&'a BooleanBuffer>,
) -> Result<BooleanBuffer> {
    let length = count(spans).div_ceil(8);
    let mut bytes = reserve(length)?;
    bytes.resize(length, 0);
    let mut end = 0;
    for Span { array, entries } in spans {
        match bits_of(*array) {
            Some(bits) => {
                _ = set_bits(
                    &mut bytes,
                    bits.values(),
                    end,
                    bits.offset() + entries.start,
                    entries.len(),
                )
            }
            None => (end..end + entries.len()).for_each(|index| set_bit(&mut bytes, index)),
        }
        end += entries.len();
    }
    Ok(BooleanBuffer::new(Buffer::from_vec(bytes), 0, end))
}

fn nulls(arrays: &[&dyn Array], spans: &[Span]) -> Result<Option<NullBuffer>> {
    if arrays.iter().all(|array| array.null_count() == 0) {
        return Ok(None);
    }
    Ok(Some(
        bits(spans, |array| arrays[array].nulls().map(NullBuffer::inner))?.into(),
    ))
}

fn structs(fields: &Fields, arrays: &[&dyn Array], spans: &[Span]) -> Result<ArrayRef> {
    let mut columns = Vec::new();
    for index in 0..fields.len() {
        let children = Vec::from_iter(
            arrays
                .iter()
                .map(|array| &**array.as_struct().column(index)),
        );
        columns.push(gather(&children, spans)?);
    }
    shared(StructArray::try_new_with_length(
        fields.clone(),
        columns,
        nulls(arrays, spans)?,
        count(spans),
    ))
}

fn lists(item: &FieldRef, arrays: &[&dyn Array], spans: &[Span]) -> Result<ArrayRef> {
    let (offsets, items): (Vec<_>, Vec<_>) = arrays
        .iter()
        .filter_map(|&array| Offsets::of(array))
        .unzip();
    let items_of = |&Span { array, ref entries }: &Span| Span {
        array,
        entries: offsets[array].start(entries.start)..offsets[array].start(entries.end),
    };
    let items = gather(&items, &Vec::from_iter(spans.iter().map(items_of)))?;
    let (item, nulls) = (item.clone(), nulls(arrays, spans)?);
    match offsets[0] {
        Offsets::Fixed(size) => shared(FixedSizeListArray::try_new_with_length(
            item,
            size as i32,
            items,
            nulls,
            count(spans),
        )),
        Offsets::Small(_) => {
            small(items.len())?;
            shared(ListArray::try_new(
                item,
                list_ends(&offsets, spans)?,
                items,
                nulls,
            ))
        }
        Offsets::Large(_) => shared(LargeListArray::try_new(
            item,
            list_ends(&offsets, spans)?,
            items,
            nulls,
        )),
    }
}

/// The offsets of the spans' lists, one after the other.
fn list_ends<O: OffsetSizeTrait>(offsets: &[Offsets], spans: &[Span]) -> Result<OffsetBuffer<O>> {
    let (mut ends, mut end) = (reserve(count(spans) + 1)?, 0);
    ends.push(O::zero());
    for Span { array, entries } in spans {
        for list in entries.clone() {
            end += offsets[*array].at(list).len();
            ends.push(O::usize_as(end));
        }
    }
    Ok(OffsetBuffer::new(ends.into()))
}

/// Text, maps and the rest, which the arrow crates copy entry by entry.
fn one_by_one(arrays: &[&dyn Array], spans: &[Span]) -> Result<ArrayRef> {
    let bytes = total(
        spans
            .iter()
            .map(|span| copied_bytes(arrays[span.array], span.entries.clone())),
    );
    // Their buffers grow by doubling.
    check_room(bytes.saturating_mul(2))?;
    let mut picks = reserve(count(spans))?;
    for span in spans {
        picks.extend(span.entries.clone().map(|entry| (span.array, entry)));
    }
    let gathered = match arrays {
        // Unlike `interleave`, `take` shares a dictionary.
        [only] => {
            let indices =
                UInt64Array::from_iter_values(picks.iter().map(|&(_, entry)| entry as u64));
            take(*only, &indices, None)
        }
        _ => interleave(arrays, &picks),
    };
    gathered.map_err(failure)
}
