//! The schemas under which a Parquet file is read and written.

use arrow_schema::{DataType, Field, FieldRef, Fields};

use crate::formats::arrow::elements::{is_binary, is_text};

/// The fields with their text and bytes as views. Those point into the pages, where any other type
/// would have a copy of a dictionary's entry for each row.
pub(super) fn with_views(fields: &Fields) -> Fields {
    fields.iter().map(|field| viewed(field)).collect()
}

fn viewed(field: &Field) -> FieldRef {
    let data_type = match field.data_type() {
        text if is_text(text) => DataType::Utf8View,
        binary if is_binary(binary) => DataType::BinaryView,
        // The dictionaries of several pieces could outgrow their keys.
        DataType::Dictionary(_, values) => DataType::clone(values),
        other => map_children(other, viewed),
    };
    field.clone().with_data_type(data_type).into()
}

/// The fields with the nullability that pyarrow needs in a file.
///
/// It restores a tensor type only if the fields inside it are nullable, and fails on a required
/// fixed-size list under a null struct. Record batches keep required fields, which arrow-schema's
/// tensor types need. The parquet crate writes them under these all the same.
pub(super) fn loosened(fields: &Fields) -> Fields {
    fields
        .iter()
        .map(|field| loose(field, false, false))
        .collect()
}

fn loose(field: &Field, in_tensor: bool, under_null: bool) -> FieldRef {
    let is_fixed = matches!(field.data_type(), DataType::FixedSizeList(..));
    let nullable = field.is_nullable() || in_tensor || (is_fixed && under_null);
    let in_tensor = in_tensor || field.extension_type_name().is_some();
    // A null list has no items, so only a struct passes its nulls down.
    let under_null = matches!(field.data_type(), DataType::Struct(_)) && (under_null || nullable);
    let data_type = map_children(field.data_type(), |child| {
        loose(child, in_tensor, under_null)
    });
    field
        .clone()
        .with_data_type(data_type)
        .with_nullable(nullable)
        .into()
}

fn map_children(data_type: &DataType, map: impl Fn(&Field) -> FieldRef) -> DataType {
    match data_type {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| map(field)).collect())
        }
        DataType::List(item) => DataType::List(map(item)),
        DataType::LargeList(item) => DataType::LargeList(map(item)),
        DataType::ListView(item) => DataType::ListView(map(item)),
        DataType::LargeListView(item) => DataType::LargeListView(map(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(map(item), *size),
        DataType::Map(entry, sorted) => DataType::Map(map(entry), *sorted),
        flat => flat.clone(),
    }
}
