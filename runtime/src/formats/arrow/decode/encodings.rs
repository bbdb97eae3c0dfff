//! The encodings in which a few entries stand for many: dictionaries, runs and views.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, GenericListViewArray, OffsetSizeTrait, UInt8Array,
    UInt64Array, downcast_run_array, make_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::base::error::Result;
use crate::formats::arrow::elements::{bytes, dictionary_key, is_binary, is_text};
use crate::formats::arrow::foreign::{failure, shared};
use crate::formats::arrow::memory::{check_room, copied_bytes, total};
use crate::tensor::reserve;

/// `array` without runs and dictionaries, and with dates and times as their integers.
///
/// Text and bytes stay in their dictionary, so that a long entry is copied only for the row that is
/// read.
pub(super) fn decoded(array: &ArrayRef) -> Result<ArrayRef> {
    let simpler = match array.data_type() {
        coded if is_text(coded) || is_binary(coded) => return Ok(array.clone()),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let keys = (0..array.len()).filter_map(|index| dictionary_key(array, index));
            taken(dictionary.values(), dictionary.keys(), keys)?
        }
        DataType::RunEndEncoded(..) => downcast_run_array! {
            array => {
                let mut keys = reserve(array.len())?;
                keys.extend((0..array.len()).map(|index| array.get_physical_index(index) as u64));
                shared(DictionaryArray::try_new(UInt64Array::from(keys), array.values().clone()))?
            }
            _ => return Ok(array.clone()),
        },
        DataType::Date32 | DataType::Time32(_) => retyped(array, DataType::Int32)?,
        DataType::Date64
        | DataType::Time64(_)
        | DataType::Timestamp(..)
        | DataType::Duration(_) => retyped(array, DataType::Int64)?,
        // It has no buffer, however long it is, until its nulls are asked for.
        DataType::Null => return check_room(array.len() / 8).map(|()| array.clone()),
        _ => return Ok(array.clone()),
    };
    decoded(&simpler)
}

fn retyped(array: &ArrayRef, data_type: DataType) -> Result<ArrayRef> {
    let data = array.to_data().into_builder().data_type(data_type);
    data.build().map(make_array).map_err(failure)
}

/// The entries of `values` at `indices`, of which `chosen` lists those that are not null.
fn taken(
    values: &ArrayRef,
    indices: &dyn Array,
    chosen: impl Iterator<Item = usize>,
) -> Result<ArrayRef> {
    let bytes = match values.data_type().primitive_width() {
        Some(width) => indices.len().saturating_mul(width),
        // `take` grows its buffers by doubling.
        None => total(chosen.map(|index| copied_bytes(values, index..index + 1))).saturating_mul(2),
    };
    check_room(bytes)?;
    take(values, indices, None).map_err(failure)
}

/// The lists of a view, which may overlap and come in any order, one after the other.
pub(super) fn compact_lists<O: OffsetSizeTrait>(
    view: &GenericListViewArray<O>,
) -> Result<(OffsetBuffer<i64>, ArrayRef)> {
    let size = |index: usize| {
        if view.is_null(index) {
            0
        } else {
            view.sizes()[index].as_usize()
        }
    };
    let sizes = (0..view.len()).map(size);
    let mut indices = reserve(total(sizes.clone()))?;
    for (start, size) in view.offsets().iter().zip(sizes.clone()) {
        indices.extend((0..size).map(|step| (start.as_usize() + step) as u64));
    }
    let indices = UInt64Array::from(indices);
    let chosen = indices.values().iter().map(|&index| index as usize);
    let items = taken(view.values(), &indices, chosen)?;
    Ok((OffsetBuffer::from_lengths(sizes), items))
}

/// The entries of a view or a dictionary of bytes, one after the other.
pub(super) fn compact_bytes(array: &dyn Array) -> Result<(OffsetBuffer<i64>, ArrayRef)> {
    let entries = (0..array.len()).map(|index| bytes(array, index));
    let sizes = entries.clone().map(<[u8]>::len);
    let mut all = reserve(total(sizes.clone()))?;
    entries.for_each(|entry| all.extend_from_slice(entry));
    Ok((
        OffsetBuffer::from_lengths(sizes),
        Arc::new(UInt8Array::from(all)),
    ))
}
