//! Asking for memory before a copy that would abort without it.
//!
//! Dictionaries, runs and views let a few bytes of a file stand for any amount of data, and neither
//! the arrow crates nor `String` can report a failed allocation.

use std::hint::black_box;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait, RecordBatch, downcast_run_array};
use arrow_schema::DataType;

use super::nested::Offsets;
use crate::base::error::Result;
use crate::tensor::reserve;

/// Less than this is not worth a question to the allocator.
pub(super) const LARGE: usize = 1 << 20;

/// What a view of text, of bytes or of a list takes. No key of a dictionary takes more.
const VIEW_BYTES: usize = 16;

/// Gives `Limit` unless the system has this many bytes to give.
pub(super) fn check_room(bytes: usize) -> Result<()> {
    if bytes >= LARGE {
        // The compiler removes an allocation that nothing looks at.
        black_box(reserve::<u8>(bytes)?);
    }
    Ok(())
}

pub(super) fn total(sizes: impl IntoIterator<Item = usize>) -> usize {
    sizes.into_iter().fold(0, usize::saturating_add)
}

/// Roughly the bytes that a copy of a record batch takes.
pub(super) fn table_bytes(table: &RecordBatch) -> usize {
    total(
        table
            .columns()
            .iter()
            .map(|column| copied_bytes(column, 0..table.num_rows())),
    )
}

/// Roughly the bytes that a copy of some entries takes. It shares what views and keys point to.
pub(super) fn copied_bytes(array: &dyn Array, entries: Range<usize>) -> usize {
    let each = |bytes: usize| entries.len().saturating_mul(bytes);
    let slots = entries.start..=entries.end;
    let content = match array.data_type() {
        DataType::Null => return 0,
        DataType::Boolean => return entries.len().div_ceil(8),
        &DataType::FixedSizeBinary(size) => return each(size as usize),
        DataType::Struct(_) => {
            let columns = array.as_struct().columns().iter();
            return total(columns.map(|column| copied_bytes(column, entries.clone())));
        }
        DataType::Utf8 => extent(&array.as_string::<i32>().offsets()[slots]),
        DataType::Binary => extent(&array.as_binary::<i32>().offsets()[slots]),
        DataType::LargeUtf8 => extent(&array.as_string::<i64>().offsets()[slots]),
        DataType::LargeBinary => extent(&array.as_binary::<i64>().offsets()[slots]),
        DataType::RunEndEncoded(..) if !entries.is_empty() => downcast_run_array! {
            array => {
                let runs = array.get_physical_index(entries.start)..array.get_physical_index(entries.end - 1) + 1;
                copied_bytes(array.values(), runs)
            }
            _ => 0,
        },
        other => {
            let Some((offsets, items)) = Offsets::of(array) else {
                return each(other.primitive_width().unwrap_or(VIEW_BYTES));
            };
            let items = copied_bytes(
                items,
                offsets.start(entries.start)..offsets.start(entries.end),
            );
            if let Offsets::Fixed(_) = offsets {
                return items;
            }
            items
        }
    };
    content.saturating_add(each(size_of::<i64>()))
}

fn extent<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
    (offsets[offsets.len() - 1] - offsets[0]).as_usize()
}
