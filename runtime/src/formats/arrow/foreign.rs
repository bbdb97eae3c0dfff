//! Failures of the system and of the arrow and parquet crates, as ours.

use std::error::Error as StdError;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::ArrowError;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::clip;

const LONGEST_QUOTE: usize = 300;

/// An error of kind `Limit` if memory ran out, `NotFound` or `Io` if the system refused something
/// else, or `Format`.
#[cold]
pub(super) fn failure(error: impl StdError + Send + Sync + 'static) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn StdError), |&error| error.source());
    let kind = causes.find_map(kind_of).unwrap_or(ErrorKind::Format);
    Error::new(kind, clip(&error, LONGEST_QUOTE)).with_source(error)
}

fn kind_of(cause: &(dyn StdError + 'static)) -> Option<ErrorKind> {
    if let Some(ArrowError::MemoryError(_) | ArrowError::OffsetOverflowError(_)) =
        cause.downcast_ref()
    {
        return Some(ErrorKind::Limit);
    }
    Some(match cause.downcast_ref::<io::Error>()?.kind() {
        io::ErrorKind::OutOfMemory => ErrorKind::Limit,
        io::ErrorKind::NotFound => ErrorKind::NotFound,
        io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData => ErrorKind::Format,
        _ => ErrorKind::Io,
    })
}

/// Makes a [`failure`] that names its file.
pub(super) fn failure_at<E: StdError + Send + Sync + 'static>(
    path: &Path,
) -> impl FnOnce(E) -> Error {
    move |error| in_file(failure(error), Some(path))
}

#[cold]
pub(super) fn in_file(error: Error, path: Option<&Path>) -> Error {
    match path {
        Some(path) => error.context(path.display()),
        None => error,
    }
}

#[cold]
pub(super) fn in_row(error: Error, row: usize) -> Error {
    error.context(format_args!("row {row}"))
}

/// What the constructor of an array gave.
pub(super) fn shared(array: Result<impl Array + 'static, ArrowError>) -> Result<ArrayRef> {
    Ok(Arc::new(array.map_err(failure)?))
}

/// Runs a decoder, some of which panic on damaged data. Callers drop the decoder after an error.
pub(super) fn guarded<R>(decode: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str);
        let reason = reason
            .or_else(|| panic.downcast_ref::<&str>().copied())
            .unwrap_or("the decoder gave up");
        bail!(
            Format,
            "the data is damaged: {}",
            clip(reason, LONGEST_QUOTE)
        )
    })
}
