//! The type of a data set's rows. Numbers and text are tensors, so that the type also serves for batches.

use std::collections::BTreeSet;

use arrow_schema::{DataType, Fields, TimeUnit};
use extype::{DType, Result};
use serde_json::Value;

use super::nulls::{ITEM, Nulls, below};
use super::primitive;
use crate::generate::Plan;
use crate::generate::render::literal;
use crate::generate::types::{Container, Field, LeafKind, Size, Type};
use crate::source::dataset::Dataset;
use crate::source::invalid;

/// In a file that extype wrote, the axis of a batch that a column's rows were cut from, unless it is the first.
const ROW_AXIS: &str = "extype.row_axis";

pub(in crate::generate) fn dataset(dataset: &Dataset, name: &str) -> Result<Plan> {
    let mut reader = ColumnReader {
        nulls: Nulls::of(dataset)?,
        left_out: BTreeSet::new(),
    };
    let mut by_part = dataset.parts.iter().map(|part| {
        let mut fields = reader.fields(part.schema.fields(), &[]);
        let keys = part
            .file
            .keys()
            .filter(|(key, _)| !key.is_empty() && part.schema.field_with_name(key).is_err());
        fields.extend(keys.map(|(key, _)| Field::keyed(key, key_type(dataset, key))));
        fields
    });
    let Some(mut fields) = by_part.next() else {
        return Err(invalid("expected a data file, found none").context(dataset.path.display()));
    };
    let mut uneven = BTreeSet::new();
    for others in by_part {
        let added = others.iter().filter(|other| !fields.contains(other));
        uneven.extend(added.filter_map(|field| field.id.key.clone()));
        let missing = fields.extract_if(.., |field| !others.contains(field));
        uneven.extend(missing.filter_map(|field| field.id.key));
    }
    let mixed = fields.extract_if(.., |field| {
        let name = field.id.key.as_deref().unwrap_or_default();
        let columns = dataset
            .parts
            .iter()
            .filter_map(|part| part.schema.field_with_name(name).ok());
        BTreeSet::from_iter(columns.map(|column| time_units(column.data_type()))).len() > 1
    });
    uneven.extend(mixed.filter_map(|field| field.id.key));
    if fields.is_empty() {
        let message = "expected a column that extype can read in every file, found none";
        return Err(invalid(message).context(dataset.path.display()));
    }
    let mut notes = vec![format!(
        "Read it with `extype::arrow::Reader::<{name}>::open(path)`."
    )];
    notes.extend(reader.left_out);
    notes.extend(
        uneven
            .iter()
            .map(|key| format!("Left out: {}, on which the files differ.", literal(key))),
    );
    Ok(Plan {
        roots: vec![(name.into(), Type::structure(fields, false))],
        notes,
        guesses: None,
    })
}

/// Those of the times in a column, with `None` for days. They are read as integers, so the files
/// must agree on them.
fn time_units(ty: &DataType) -> Vec<Option<TimeUnit>> {
    match decoded(ty) {
        DataType::Date32 => vec![None],
        DataType::Date64 => vec![Some(TimeUnit::Millisecond)],
        DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Timestamp(unit, _)
        | DataType::Duration(unit) => vec![Some(*unit)],
        DataType::Struct(fields) => fields
            .iter()
            .flat_map(|field| time_units(field.data_type()))
            .collect(),
        DataType::Map(entry, _) => time_units(entry.data_type()),
        other => as_list(other).map_or(Vec::new(), |(item, _)| time_units(item.data_type())),
    }
}

fn key_type(dataset: &Dataset, wanted: &str) -> Type {
    let keys = dataset.parts.iter().flat_map(|part| part.file.keys());
    let mut values: BTreeSet<Option<&str>> = keys
        .filter(|(key, _)| *key == wanted)
        .map(|(_, value)| value)
        .collect();
    let has_null = values.remove(&None);
    // As a number, `007` would lose its zeros.
    let are_numbers = values.iter().flatten().all(|text| {
        text.parse()
            .is_ok_and(|number: i64| number.to_string() == *text)
    });
    let dtype = if are_numbers {
        DType::I64
    } else {
        DType::String
    };
    let ty = Type::tensor(LeafKind::Dense, Some(dtype), Some(vec![Size::Batch]));
    if has_null { ty.optional() } else { ty }
}

struct ColumnReader {
    nulls: Nulls,
    left_out: BTreeSet<String>,
}

impl ColumnReader {
    fn fields(&mut self, columns: &Fields, path: &[String]) -> Vec<Field> {
        let mut fields = Vec::new();
        for column in columns {
            let name = column.name();
            let path = below(path, name);
            let is_unique = columns.iter().filter(|other| other.name() == name).count() == 1;
            let reason = if name.is_empty() || !is_unique {
                "it has no name of its own".into()
            } else if let Some(ty) = self.type_of(column, &path) {
                fields.push(Field::keyed(name, ty));
                continue;
            } else if let Some(axis) = column
                .metadata()
                .get(ROW_AXIS)
                .filter(|axis| axis.starts_with('-'))
            {
                format!("its rows were cut from axis {axis}, which only a type for batches can say")
            } else {
                format!("extype cannot read {}", column.data_type())
            };
            self.left_out.insert(format!(
                "Left out: {}, since {reason}.",
                literal(&path.join("."))
            ));
        }
        fields
    }

    fn type_of(&mut self, column: &arrow_schema::Field, path: &[String]) -> Option<Type> {
        let present = self.present_type_of(column, path)?;
        Some(if self.nulls.are_at(path) {
            present.optional()
        } else {
            present
        })
    }

    fn present_type_of(&mut self, column: &arrow_schema::Field, path: &[String]) -> Option<Type> {
        if let Some((dtype, sizes)) = variable_tensor(column) {
            return tensor(column, dtype, sizes, LeafKind::Dense);
        }
        if let Some((dtype, sizes)) = self.nested_lists(column, path) {
            // Only a dense tensor has its rows on a later axis.
            let is_ragged =
                row_axis(column)? == 0 && sizes.iter().skip(1).any(|size| *size == Size::Any);
            return tensor(
                column,
                dtype,
                sizes,
                if is_ragged {
                    LeafKind::Ragged
                } else {
                    LeafKind::Dense
                },
            );
        }
        let items = below(path, ITEM);
        match decoded(column.data_type()) {
            DataType::Struct(columns) => {
                let fields = self.fields(columns, path);
                (!fields.is_empty()).then(|| Type::structure(fields, false))
            }
            DataType::Map(entry, _) => {
                let DataType::Struct(pair) = entry.data_type() else {
                    return None;
                };
                let key = element(pair.first()?.data_type())
                    .filter(|key| !key.is_float() && *key != DType::Bool)?;
                Some(
                    self.type_of(pair.get(1)?, &items)?
                        .repeated(Container::Map(primitive(key)?)),
                )
            }
            other => Some(
                self.type_of(as_list(other)?.0, &items)?
                    .repeated(Container::Vec(None)),
            ),
        }
    }

    /// Elements under any number of lists, with no null among them.
    fn nested_lists(
        &self,
        column: &arrow_schema::Field,
        path: &[String],
    ) -> Option<(DType, Vec<Size>)> {
        let ty = decoded(column.data_type());
        let Some((item, size)) = as_list(ty) else {
            return match ty {
                DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
                    Some((DType::U8, vec![Size::Any]))
                }
                DataType::FixedSizeBinary(len) => Some((DType::U8, vec![fixed(*len)])),
                _ => Some((element(ty)?, Vec::new())),
            };
        };
        let items = below(path, ITEM);
        if self.nulls.are_at(&items) {
            return None;
        }
        if let Some(sizes) = fixed_shape(column) {
            return Some((element(item.data_type())?, sizes));
        }
        let (dtype, inner) = self.nested_lists(item, &items)?;
        Some((dtype, [vec![size], inner].concat()))
    }
}

/// `sizes` are those of one row.
fn tensor(
    column: &arrow_schema::Field,
    dtype: DType,
    mut sizes: Vec<Size>,
    layout: LeafKind,
) -> Option<Type> {
    let axis = row_axis(column).filter(|&axis| axis <= sizes.len())?;
    sizes.insert(axis, Size::Batch);
    Some(Type::tensor(layout, Some(dtype), Some(sizes)))
}

/// `None` for an axis that is counted from the end.
fn row_axis(column: &arrow_schema::Field) -> Option<usize> {
    match column.metadata().get(ROW_AXIS).map(String::as_str) {
        // A tensor without rows has a copy in each.
        None | Some("none") => Some(0),
        Some(axis) => axis.parse().ok(),
    }
}

fn fixed(size: i32) -> Size {
    size.try_into().map_or(Size::Any, Size::Fixed)
}

fn decoded(ty: &DataType) -> &DataType {
    match ty {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}

fn as_list(ty: &DataType) -> Option<(&arrow_schema::Field, Size)> {
    match ty {
        DataType::FixedSizeList(item, size) => Some((item, fixed(*size))),
        DataType::List(item) | DataType::LargeList(item) => Some((item, Size::Any)),
        DataType::ListView(item) | DataType::LargeListView(item) => Some((item, Size::Any)),
        _ => None,
    }
}

fn element(ty: &DataType) -> Option<DType> {
    Some(match decoded(ty) {
        DataType::Boolean => DType::Bool,
        DataType::Int8 => DType::I8,
        DataType::Int16 => DType::I16,
        DataType::Int32 | DataType::Date32 | DataType::Time32(_) => DType::I32,
        DataType::Int64 | DataType::Date64 | DataType::Time64(_) => DType::I64,
        DataType::Timestamp(..) | DataType::Duration(_) => DType::I64,
        DataType::UInt8 => DType::U8,
        DataType::UInt16 => DType::U16,
        DataType::UInt32 => DType::U32,
        DataType::UInt64 => DType::U64,
        DataType::Float16 => DType::F16,
        DataType::Float32 => DType::F32,
        DataType::Float64 => DType::F64,
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => DType::String,
        _ => return None,
    })
}

fn extension_metadata(column: &arrow_schema::Field) -> Value {
    column
        .extension_type_metadata()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default()
}

/// Of Arrow's or Ray Data's type for tensors of one shape.
fn fixed_shape(column: &arrow_schema::Field) -> Option<Vec<Size>> {
    let metadata = extension_metadata(column);
    match column.extension_type_name()? {
        "arrow.fixed_shape_tensor" => permuted(listed_sizes(&metadata["shape"])?, &metadata),
        "ray.data.arrow_tensor" | "ray.data.arrow_tensor_v2" => listed_sizes(&metadata),
        _ => None,
    }
}

/// From their types for tensors of several shapes.
fn variable_tensor(column: &arrow_schema::Field) -> Option<(DType, Vec<Size>)> {
    let DataType::Struct(parts) = column.data_type() else {
        return None;
    };
    let part = |name| as_list(parts.find(name)?.1.data_type());
    let dtype = element(part("data")?.0.data_type())?;
    let metadata = extension_metadata(column);
    let rank = match (column.extension_type_name(), part("shape")?.1) {
        // We write strings with the same two parts, and no extension name.
        (Some("arrow.variable_shape_tensor"), Size::Fixed(rank)) => rank,
        (None, Size::Fixed(rank)) if dtype == DType::String && parts.len() == 2 => rank,
        (Some("ray.data.arrow_variable_shaped_tensor"), _) => metadata.as_u64()?.try_into().ok()?,
        _ => return None,
    };
    let free = (rank <= extype::MAX_RANK).then(|| vec![Size::Any; rank])?;
    let sizes = listed_sizes(&metadata["uniform_shape"])
        .filter(|sizes| sizes.len() == rank)
        .unwrap_or(free);
    Some((dtype, permuted(sizes, &metadata)?))
}

fn listed_sizes(list: &Value) -> Option<Vec<Size>> {
    let size = |size: &Value| {
        size.as_u64()
            .map_or(Size::Any, |size| Size::Fixed(size as usize))
    };
    Some(list.as_array()?.iter().map(size).collect())
}

fn permuted(stored: Vec<Size>, metadata: &Value) -> Option<Vec<Size>> {
    match metadata["permutation"]
        .as_array()
        .or(metadata["permutations"].as_array())
    {
        Some(axes) => axes
            .iter()
            .map(|axis| stored.get(axis.as_u64()? as usize).cloned())
            .collect(),
        None => Some(stored),
    }
}
