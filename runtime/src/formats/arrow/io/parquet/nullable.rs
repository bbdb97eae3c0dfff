//! The nullability that pyarrow needs in a Parquet file.
//!
//! It restores a tensor type only if the fields inside it are nullable, and fails on a required fixed-size
//! list under a null struct. Record batches keep required fields, which arrow-schema's tensor types need.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, FixedSizeListArray, ListArray, MapArray, RecordBatch, StructArray};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};

use crate::base::error::Result;
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::metadata::versioned;

#[derive(Clone, Copy, Default)]
struct Place {
    in_tensor: bool,
    under_null: bool,
}

/// The same buffers under looser fields.
pub(super) fn loosened(table: &RecordBatch) -> Result<RecordBatch> {
    let loose = children(
        table.schema_ref().fields(),
        table.columns(),
        Place::default(),
    );
    loose
        .and_then(|(fields, arrays)| RecordBatch::try_new(versioned(fields).into(), arrays))
        .map_err(failure)
}

fn children(
    fields: &Fields,
    arrays: &[ArrayRef],
    place: Place,
) -> Result<(Fields, Vec<ArrayRef>), ArrowError> {
    let columns = fields
        .iter()
        .zip(arrays)
        .map(|(field, array)| column(field, array, place));
    columns
        .collect::<Result<(Vec<_>, Vec<_>), _>>()
        .map(|(fields, arrays)| (fields.into(), arrays))
}

fn column(
    field: &FieldRef,
    array: &ArrayRef,
    place: Place,
) -> Result<(FieldRef, ArrayRef), ArrowError> {
    let is_fixed = matches!(field.data_type(), DataType::FixedSizeList(..));
    let nullable = field.is_nullable() || place.in_tensor || (is_fixed && place.under_null);
    // A null list has no items, so only a struct passes its nulls down.
    let inside = Place {
        in_tensor: place.in_tensor || field.extension_type_name().is_some(),
        under_null: false,
    };
    let nulls = array.nulls().cloned();
    let array: ArrayRef = match field.data_type() {
        DataType::Struct(fields) => {
            let inside = Place {
                under_null: place.under_null || nullable,
                ..inside
            };
            let (fields, arrays) = children(fields, array.as_struct().columns(), inside)?;
            Arc::new(StructArray::try_new(fields, arrays, nulls)?)
        }
        DataType::FixedSizeList(item, size) => {
            let (item, items) = column(item, array.as_fixed_size_list().values(), inside)?;
            Arc::new(FixedSizeListArray::try_new(item, *size, items, nulls)?)
        }
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let (item, items) = column(item, list.values(), inside)?;
            Arc::new(ListArray::try_new(
                item,
                list.offsets().clone(),
                items,
                nulls,
            )?)
        }
        DataType::Map(entry, sorted) => {
            let map = array.as_map();
            let (entry, entries) = column(entry, &(Arc::new(map.entries().clone()) as _), inside)?;
            Arc::new(MapArray::try_new(
                entry,
                map.offsets().clone(),
                entries.as_struct().clone(),
                nulls,
                *sorted,
            )?)
        }
        _ => array.clone(),
    };
    let field = field
        .as_ref()
        .clone()
        .with_data_type(array.data_type().clone())
        .with_nullable(nullable);
    Ok((field.into(), array))
}
