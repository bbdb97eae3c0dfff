//! One file of a data set, and the columns that its `key=value` folders give it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::types::Date32Type;
use arrow_array::{ArrayRef, Date32Array, NullArray, RecordBatch, UInt8Array};
use arrow_schema::{Field, SchemaBuilder};
use arrow_select::take::take;
use percent_encoding::percent_decode_str;

use crate::base::dtype::DType;
use crate::base::error::{ErrorKind, Result};
use crate::base::scalar::{Static, StaticType};
use crate::base::text::brief;
use crate::formats::arrow::elements::to_array;
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::memory::{check_room, copied_bytes};
use crate::formats::arrow::plan::Column;

/// How Hive, Spark and pyarrow spell a null in a folder's name.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file of a data set, for a program that has no type for its rows.
///
/// ```
/// use extype::arrow::{Columns, DataFile, Writer};
///
/// # let scratch = tempfile::tempdir()?;
/// # let folder = scratch.path();
/// std::fs::create_dir(folder.join("year=2024"))?;
/// Writer::<u8>::ipc_file(folder.join("year=2024/part-0"), &Columns::declared()?)?.finish()?;
///
/// let files = DataFile::list(folder)?;
/// assert!(files[0].keys().eq([("year", Some("2024"))]));
/// assert_eq!(files[0].schema()?.field(0).name(), "value");
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DataFile {
    pub(super) path: PathBuf,
    /// From the outermost folder.
    pub(super) keys: Vec<FolderKey>,
}

/// A column's name, and its value as text.
pub(super) type FolderKey = (String, String);

pub(super) fn key_of(folder: &str) -> Option<FolderKey> {
    let (key, value) = folder.split_once('=')?;
    Some((unescaped(key), unescaped(value)))
}

pub(super) fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl DataFile {
    /// Where it lies.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name and the value of each `key=value` folder that it lies in, from the outermost. A
    /// null is `None`.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = (&str, Option<&str>)> {
        self.keys
            .iter()
            .map(|(key, text)| (&**key, (text != NULL_VALUE).then_some(&**text)))
    }

    /// `table` with a column for each key that the type names and the file lacks.
    pub(super) fn with_keys(&self, table: RecordBatch, root: &Column) -> Result<RecordBatch> {
        self.keys().rev().try_fold(table, |table, (key, text)| {
            let (Some(member), None) = (root.member(key), table.column_by_name(key)) else {
                return Ok(table);
            };
            let (schema, mut arrays, rows) = table.into_parts();
            let array: ArrayRef = match text.map(|text| parsed(text, &member.column)) {
                None => Arc::new(NullArray::new(rows)),
                Some(Ok(value)) => repeated(&value, rows)?,
                Some(Err(error)) => return Err(error.context(format_args!("key {}", brief(key)))),
            };
            let mut schema = SchemaBuilder::from(&*schema);
            schema.push(Field::new(key, array.data_type().clone(), true));
            arrays.push(array);
            RecordBatch::try_new(schema.finish().into(), arrays).map_err(failure)
        })
    }
}

fn repeated(value: &ArrayRef, times: usize) -> Result<ArrayRef> {
    check_room(times.saturating_mul(copied_bytes(value, 0..1) + 1))?;
    take(value, &UInt8Array::from_value(0, times), None).map_err(failure)
}

/// An array of one entry. A folder's name has no type but the one that the field gives it.
fn parsed(text: &str, column: &Column) -> Result<ArrayRef> {
    let (ty, dtype) = match column {
        Column::Option(inner)
        | Column::List {
            item: inner,
            is_rows: true,
        } => return parsed(text, inner),
        Column::Tensor(tensor) => (
            tensor.dtype.map_or(StaticType::String, static_type),
            tensor.dtype,
        ),
        Column::Static(ty) => (*ty, None),
        _ => (StaticType::String, None),
    };
    if ty.integer_range().is_some()
        && let Ok(date) = text.parse()
    {
        return Ok(Arc::new(Date32Array::from(vec![
            Date32Type::from_naive_date(date),
        ])));
    }
    // Python writes `True`.
    let lower_case = text.to_ascii_lowercase();
    let text = if ty == StaticType::Bool {
        &lower_case
    } else {
        text
    };
    let value = Static::parse(text, ty).ok().and_then(Static::to_tensor);
    let value = value.ok_or_else(|| {
        ty.refusal(format_args!("{text:?}"))
            .with_kind(ErrorKind::DType)
    })?;
    to_array(value.cast(dtype.unwrap_or(value.dtype()))?, None)
}

/// The type of static that holds an element.
fn static_type(dtype: DType) -> StaticType {
    match dtype {
        DType::String => StaticType::String,
        _ => StaticType::from_name(dtype.name()).unwrap_or(StaticType::F64),
    }
}
