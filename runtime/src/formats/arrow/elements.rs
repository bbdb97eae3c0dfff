//! A tensor's elements as an Arrow array, and back. Numbers are shared; bools and strings are
//! copied.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, PrimitiveArray, StringArray, downcast_dictionary_array, types,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::foreign::shared;
use super::memory::{check_room, total};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::tensor::{self, DynTensor, reserve};

macro_rules! numbers {
    ($($dtype:ident $data_type:ident $arrow:ident),*) => {
        /// The elements of `tensor` as an array, with the given nulls.
        pub(super) fn to_array(tensor: DynTensor, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
            Ok(match tensor.dtype() {
                $(DType::$dtype => {
                    let values = ScalarBuffer::from(share(tensor));
                    shared(PrimitiveArray::<types::$arrow>::try_new(values, nulls))?
                })*
                DType::Bool => {
                    let flags = tensor.as_slice::<bool>()?;
                    Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(flags.len(), |at| flags[at]), nulls))
                }
                DType::String => text_array(tensor.as_slice::<String>()?, nulls)?,
                dtype => bail!(Unsupported, "Arrow has no type for {dtype} elements; cast the tensor first"),
            })
        }

        /// The elements of `array` on one axis, if they are of a dtype. What a null gives is
        /// arbitrary.
        pub(super) fn to_tensor(array: &dyn Array) -> Result<Option<DynTensor>> {
            Ok(Some(match array.data_type() {
                $(DataType::$data_type => DynTensor::flat(array.as_primitive::<types::$arrow>().values().clone()),)*
                DataType::Boolean => unpack(array.as_boolean().values())?,
                other if is_text(other) => strings(array)?,
                _ => return Ok(None),
            }))
        }
    };
}
numbers! {
    I8 Int8 Int8Type, I16 Int16 Int16Type, I32 Int32 Int32Type, I64 Int64 Int64Type,
    U8 UInt8 UInt8Type, U16 UInt16 UInt16Type, U32 UInt32 UInt32Type, U64 UInt64 UInt64Type,
    F16 Float16 Float16Type, F32 Float32 Float32Type, F64 Float64 Float64Type
}

fn share(tensor: DynTensor) -> Buffer {
    let bytes = tensor.as_bytes().unwrap_or_default();
    let (start, len) = (NonNull::from(bytes).cast(), bytes.len());
    // SAFETY: a tensor's bytes stay in place and unchanged while it lives, wherever it is moved,
    // and the buffer owns the tensor. Arrow never writes to a custom allocation.
    unsafe { Buffer::from_custom_allocation(start, len, Arc::new(tensor)) }
}

/// Bits to bools, a byte at a time through a table.
fn unpack(bits: &BooleanBuffer) -> Result<DynTensor> {
    static TABLE: LazyLock<[[bool; 8]; 256]> = LazyLock::new(|| {
        std::array::from_fn(|byte| std::array::from_fn(|bit| byte >> bit & 1 == 1))
    });
    let (table, bytes) = (&*TABLE, bits.sliced());
    let mut groups = reserve(bytes.len())?;
    groups.extend(bytes.iter().map(|&byte| table[usize::from(byte)]));
    let mut flags = groups.into_flattened();
    flags.truncate(bits.len());
    Ok(DynTensor::flat(flags))
}

fn strings(array: &dyn Array) -> Result<DynTensor> {
    let mut all = reserve(array.len())?;
    check_room(text_bytes(array, 0..array.len()))?;
    all.extend((0..array.len()).map(|index| text(array, index).to_owned()));
    Ok(DynTensor::flat(all))
}

pub(super) fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        other => other.is_string(),
    }
}

/// Whether each entry is bytes of any length.
pub(super) fn is_binary(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_binary(values),
        other => matches!(
            other,
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView
        ),
    }
}

/// An entry of an array that [`is_text`].
pub(super) fn text(array: &dyn Array, index: usize) -> &str {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(index),
        DataType::LargeUtf8 => array.as_string::<i64>().value(index),
        DataType::Utf8View => array.as_string_view().value(index),
        _ => dictionary_key(array, index)
            .map_or("", |key| text(array.as_any_dictionary().values(), key)),
    }
}

/// An entry of an array that [`is_binary`].
pub(super) fn bytes(array: &dyn Array, index: usize) -> &[u8] {
    match array.data_type() {
        DataType::Binary => array.as_binary::<i32>().value(index),
        DataType::LargeBinary => array.as_binary::<i64>().value(index),
        DataType::BinaryView => array.as_binary_view().value(index),
        _ => dictionary_key(array, index)
            .map_or(&[], |key| bytes(array.as_any_dictionary().values(), key)),
    }
}

/// Where a dictionary's values hold an entry; `None` for a null.
pub(super) fn dictionary_key(array: &dyn Array, index: usize) -> Option<usize> {
    downcast_dictionary_array! {
        array => array.key(index),
        _ => None,
    }
}

/// The heap that some entries take as `String`s; 0 if they are not text.
pub(super) fn text_bytes(array: &dyn Array, entries: Range<usize>) -> usize {
    /// What an allocator adds to a block, at most.
    const OVERHEAD: usize = 32;
    if !is_text(array.data_type()) {
        return 0;
    }
    total(entries.map(|index| text(array, index).len() + OVERHEAD))
}

pub(super) fn text_array(texts: &[impl AsRef<str>], nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let offsets = offsets(texts.iter().map(|text| (text.as_ref().len(), 1)))?;
    let mut bytes = reserve::<u8>(offsets.last() as usize)?;
    texts
        .iter()
        .for_each(|text| bytes.extend_from_slice(text.as_ref().as_bytes()));
    shared(StringArray::try_new(offsets, bytes.into(), nulls))
}

/// The offsets of lists, from each length and how many lists in a row have it.
pub(super) fn offsets(
    lengths: impl Iterator<Item = (usize, usize)> + Clone,
) -> Result<OffsetBuffer<i32>> {
    let lists = total(lengths.clone().map(|(_, times)| times));
    small(total(
        lengths
            .clone()
            .map(|(length, times)| length.saturating_mul(times)),
    ))?;
    let (mut offsets, mut end) = (reserve(lists.saturating_add(1))?, 0);
    offsets.push(0);
    for (length, times) in lengths {
        offsets.extend((1..=times).map(|step| (end + step * length) as i32));
        end += times * length;
    }
    Ok(OffsetBuffer::new(offsets.into()))
}

/// A count in the 32 bits that Arrow has for it.
pub(super) fn small(count: usize) -> Result<i32> {
    i32::try_from(count).or_else(|_| {
        bail!(
            Limit,
            "expected at most {} elements in one Arrow column, found {count}",
            i32::MAX
        )
    })
}

/// The elements of all the pieces on one axis. A single piece is not copied.
pub(super) fn joined(
    dtype: DType,
    pieces: impl IntoIterator<Item = DynTensor>,
) -> Result<DynTensor> {
    let flat = |piece: DynTensor| {
        let len = piece.len();
        piece.with_dims(&[len])
    };
    let pieces = pieces.into_iter().map(flat).collect::<Result<Vec<_>>>()?;
    match &*pieces {
        [] => DynTensor::zeros(dtype, [0]),
        [only] => Ok(only.clone()),
        _ => tensor::concat(pieces.iter(), 0),
    }
}
