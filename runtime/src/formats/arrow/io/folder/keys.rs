//! The `key=value` folders of a partitioned data set, which give their files a column.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch, UInt8Array};
use arrow_schema::{Field, Schema};
use arrow_select::take::take;

use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::scalar::StaticType;
use crate::base::text::brief;
use crate::formats::arrow::elements::to_array;
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::memory::{check_room, copied_bytes};
use crate::formats::arrow::plan::{Child, Column};
use crate::tensor::{DynTensor, Tensor};

/// How Hive, Spark and pyarrow spell a null in a folder's name.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column's name, and its value as text.
pub(in crate::formats::arrow::io) type Key = (String, String);

pub(super) fn key_of(folder: &str) -> Option<Key> {
    let (key, value) = folder.split_once('=')?;
    Some((unescaped(key), unescaped(value)))
}

/// `text` with each `%2F` and the like as the byte that it stands for.
pub(super) fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece
            .get(..2)
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `table` with a column for each key that the type names and the file lacks.
pub(in crate::formats::arrow::io) fn with_keys(
    table: RecordBatch,
    keys: &[Key],
    root: &Column,
) -> Result<RecordBatch> {
    keys.iter().rev().try_fold(table, |table, (key, text)| {
        let (Some(Child::Column(column)), None) = (root.top_level(key), table.column_by_name(key))
        else {
            return Ok(table);
        };
        let array: ArrayRef = if text == NULL_VALUE {
            Arc::new(NullArray::new(table.num_rows()))
        } else {
            let value = parsed(text, column)
                .map_err(|error| error.context(format_args!("key {}", brief(key))))?;
            repeated(&to_array(value, None)?, table.num_rows())?
        };
        let (schema, mut arrays, _) = table.into_parts();
        let field = Arc::new(Field::new(key, array.data_type().clone(), true));
        arrays.push(array);
        let fields = Vec::from_iter(schema.fields().iter().cloned().chain([field]));
        let schema = Schema::new_with_metadata(fields, schema.metadata().clone());
        RecordBatch::try_new(schema.into(), arrays).map_err(failure)
    })
}

fn repeated(value: &ArrayRef, times: usize) -> Result<ArrayRef> {
    check_room(times.saturating_mul(copied_bytes(value, 0..1) + 1))?;
    take(value, &UInt8Array::from_value(0, times), None).map_err(failure)
}

/// A folder's name has no type but the one that the field gives it.
fn parsed(text: &str, column: &Column) -> Result<DynTensor> {
    fn parse<T: crate::Element + std::str::FromStr>(text: &str) -> Option<DynTensor> {
        Some(Tensor::scalar(text.parse::<T>().ok()?).into())
    }
    let integer = || parse::<i64>(text).or_else(|| parse::<u64>(text));
    let dtype = match column {
        Column::Option(inner)
        | Column::List {
            item: inner,
            is_rows: true,
        } => return parsed(text, inner),
        Column::Tensor(tensor) => tensor.dtype.unwrap_or(DType::String),
        Column::Static(StaticType::Bool) => DType::Bool,
        Column::Static(StaticType::F32) => DType::F32,
        Column::Static(StaticType::F64) => DType::F64,
        Column::Static(StaticType::String | StaticType::Char | StaticType::DType) => DType::String,
        Column::Static(_) => integer().map_or(DType::I64, |number| number.dtype()),
        _ => DType::String,
    };
    let value = match dtype {
        DType::String => parse::<String>(text),
        DType::Bool => parse::<bool>(&text.to_ascii_lowercase()),
        DType::F32 => parse::<f32>(text),
        _ if dtype.is_float() => parse::<f64>(text),
        _ => integer(),
    };
    match value {
        Some(value) => value.cast(dtype),
        None => bail!(
            DType,
            "expected a value of {dtype}, found {:?}",
            brief(text)
        ),
    }
}
