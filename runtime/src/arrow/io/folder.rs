//! A folder of part files as one data set, with the `key=value` folders of a partitioned one.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch, UInt8Array};
use arrow_schema::{Field, Schema};

use crate::arrow::elements::to_array;
use crate::arrow::foreign::failure;
use crate::arrow::plan::{Child, Column};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::scalar::StaticType;
use crate::tensor::{DynTensor, Tensor};
use crate::text::brief;

/// How Hive, Spark and pyarrow spell a null in a folder's name.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Part {
    pub(super) path: PathBuf,
    /// From the names of the folders between the data set and the file.
    pub(super) keys: Vec<(String, String)>,
}

/// The file at `path`, or the files under it, in the order of their names.
pub(super) fn parts(path: &Path) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    visit(path, &[], &mut HashSet::new(), &mut parts)?;
    // A partitioned job with no rows leaves only its marker.
    if parts.is_empty() && !path.join("_SUCCESS").exists() {
        bail!(Io, "{}: expected part files, found a folder without any", path.display());
    }
    Ok(parts)
}

fn visit(
    path: &Path,
    keys: &[(String, String)],
    seen: &mut HashSet<PathBuf>,
    parts: &mut Vec<Part>,
) -> Result<()> {
    let failed = |error| failure(error).context(path.display());
    if !fs::metadata(path).map_err(failed)?.is_dir() {
        parts.push(Part { path: path.to_owned(), keys: keys.to_vec() });
        return Ok(());
    }
    if !seen.insert(fs::canonicalize(path).map_err(failed)?) {
        bail!(Io, "{}: a link leads to a folder that the data set already has", path.display());
    }
    let entries = fs::read_dir(path).map_err(failed)?.map(|entry| Ok(entry?.file_name()));
    let mut names = entries.collect::<std::io::Result<Vec<_>>>().map_err(failed)?;
    names.sort_by_cached_key(|name| (in_natural_order(&name.to_string_lossy()), name.clone()));
    for name in names {
        let (text, inner) = (name.to_string_lossy(), path.join(&name));
        let key = text.split_once('=').filter(|_| inner.is_dir());
        // Markers, checksums and files that are still being written.
        if text.starts_with('.') || (text.starts_with('_') && key.is_none()) {
            continue;
        }
        let key = key.map(|(key, value)| (unescaped(key), unescaped(value)));
        visit(&inner, &Vec::from_iter(keys.iter().cloned().chain(key)), seen, parts)?;
    }
    Ok(())
}

/// A key under which `part-2` comes before `part-10`.
fn in_natural_order(name: &str) -> Vec<u8> {
    let chunks = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding =
        |chunk: &[u8]| if chunk[0].is_ascii_digit() { 20usize.saturating_sub(chunk.len()) } else { 0 };
    chunks.flat_map(|chunk| std::iter::repeat_n(b'0', padding(chunk)).chain(chunk.iter().copied())).collect()
}

fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `table` with a column for each key that the type names and the file lacks.
pub(super) fn with_keys(table: RecordBatch, keys: &[(String, String)], root: &Column) -> Result<RecordBatch> {
    keys.iter().rev().try_fold(table, |table, (key, text)| {
        let (Some(Child::Column(column)), None) = (root.top_level(key), table.column_by_name(key)) else {
            return Ok(table);
        };
        let array: ArrayRef = if text == NULL_VALUE {
            Arc::new(NullArray::new(table.num_rows()))
        } else {
            let value =
                parsed(text, column).map_err(|error| error.context(format_args!("key {}", brief(key))))?;
            let first = UInt8Array::from_value(0, table.num_rows());
            arrow_select::take::take(&to_array(value, None)?, &first, None).map_err(failure)?
        };
        let (schema, mut arrays, _) = table.into_parts();
        let field = Arc::new(Field::new(key, array.data_type().clone(), true));
        arrays.push(array);
        let fields = Vec::from_iter(schema.fields().iter().cloned().chain([field]));
        RecordBatch::try_new(Schema::new(fields).into(), arrays).map_err(failure)
    })
}

/// A folder's name has no type but the one that the field gives it.
fn parsed(text: &str, column: &Column) -> Result<DynTensor> {
    fn parse<T: crate::Element + std::str::FromStr>(text: &str) -> Option<DynTensor> {
        Some(Tensor::scalar(text.parse::<T>().ok()?).into())
    }
    let integer = || parse::<i64>(text).or_else(|| parse::<u64>(text));
    let dtype = match column {
        Column::Option(inner) => return parsed(text, inner),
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
        None => bail!(DType, "expected a value of {dtype}, found {:?}", brief(text)),
    }
}
