//! Failures of the arrow and parquet crates, as ours.

use std::error::Error as StdError;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, ErrorKind, Result, bail};
use crate::text::clip;

const LONGEST_QUOTE: usize = 300;

/// An error of kind `Io` if the system refused something, else of kind `Format`.
#[cold]
pub(super) fn failure(error: impl StdError + Send + Sync + 'static) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn StdError), |&error| error.source());
    let system = causes.find_map(|cause| cause.downcast_ref::<io::Error>()).is_some_and(|cause| {
        !matches!(cause.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData)
    });
    let kind = if system { ErrorKind::Io } else { ErrorKind::Format };
    Error::new(kind, clip(&error, LONGEST_QUOTE)).with_source(error)
}

/// Runs a decoder, some of which panic on damaged data. Callers drop the decoder after an error.
pub(super) fn guarded<R>(decode: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str);
        let reason =
            reason.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("the decoder gave up");
        bail!(Format, "the data is damaged: {}", clip(reason, LONGEST_QUOTE))
    })
}
