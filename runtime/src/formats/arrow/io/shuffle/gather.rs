//! Copying scattered entries of several arrays of one type into one array.
//!
//! `interleave` does that too, but first lists each item of a list of lists or of bools, at 16 bytes an
//! item. Here a list's items stay one range. The work goes a column at a time, in short loops, so that the
//! processor can wait for many cache misses at once.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeListArray, GenericListArray,
    OffsetSizeTrait, PrimitiveArray, StructArray, UInt64Array, downcast_primitive,
};
use arrow_buffer::bit_mask::set_bits;
use arrow_buffer::bit_util::set_bit;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields};
use arrow_select::interleave::interleave;
use arrow_select::take::take;

use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::memory::{check_room, copied_bytes, total};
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
        DataType::List(item) => lists::<i32>(item, arrays, spans),
        DataType::LargeList(item) => lists::<i64>(item, arrays, spans),
        DataType::FixedSizeList(item, size) => fixed_lists(item, *size, arrays, spans),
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
    let array = StructArray::try_new_with_length(
        fields.clone(),
        columns,
        nulls(arrays, spans)?,
        count(spans),
    );
    Ok(Arc::new(array.map_err(failure)?))
}

fn lists<O: OffsetSizeTrait>(
    item: &FieldRef,
    arrays: &[&dyn Array],
    spans: &[Span],
) -> Result<ArrayRef> {
    let lists = Vec::from_iter(arrays.iter().map(|array| array.as_list::<O>()));
    let items_of = |span: &Span| {
        let offsets = lists[span.array].offsets();
        let entries = offsets[span.entries.start].as_usize()..offsets[span.entries.end].as_usize();
        Span {
            array: span.array,
            entries,
        }
    };
    let item_spans = Vec::from_iter(spans.iter().map(items_of));
    let item_count = count(&item_spans);
    if item_count > O::MAX_OFFSET {
        bail!(
            Limit,
            "expected at most {} elements in one Arrow column, found {item_count}",
            O::MAX_OFFSET
        );
    }
    let mut ends = reserve::<O>(count(spans) + 1)?;
    let mut end = O::zero();
    ends.push(end);
    for Span { array, entries } in spans {
        for pair in lists[*array].offsets()[entries.start..=entries.end].windows(2) {
            end += pair[1] - pair[0];
            ends.push(end);
        }
    }
    let items = gather(
        &Vec::from_iter(lists.iter().map(|list| &**list.values())),
        &item_spans,
    )?;
    let array = GenericListArray::try_new(
        item.clone(),
        OffsetBuffer::new(ends.into()),
        items,
        nulls(arrays, spans)?,
    );
    Ok(Arc::new(array.map_err(failure)?))
}

fn fixed_lists(
    item: &FieldRef,
    size: i32,
    arrays: &[&dyn Array],
    spans: &[Span],
) -> Result<ArrayRef> {
    let items_of = |span: &Span| {
        let entries = span.entries.start * size as usize..span.entries.end * size as usize;
        Span {
            array: span.array,
            entries,
        }
    };
    let children = Vec::from_iter(
        arrays
            .iter()
            .map(|array| &**array.as_fixed_size_list().values()),
    );
    let items = gather(&children, &Vec::from_iter(spans.iter().map(items_of)))?;
    let array = FixedSizeListArray::try_new_with_length(
        item.clone(),
        size,
        items,
        nulls(arrays, spans)?,
        count(spans),
    );
    Ok(Arc::new(array.map_err(failure)?))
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
    // Unlike `interleave`, `take` shares a dictionary.
    if let [only] = arrays {
        let mut indices = reserve(count(spans))?;
        indices.extend(
            spans
                .iter()
                .flat_map(|span| span.entries.clone())
                .map(|entry| entry as u64),
        );
        return take(*only, &UInt64Array::from(indices), None).map_err(failure);
    }
    let mut indices = reserve(count(spans))?;
    for span in spans {
        indices.extend(span.entries.clone().map(|entry| (span.array, entry)));
    }
    interleave(arrays, &indices).map_err(failure)
}
