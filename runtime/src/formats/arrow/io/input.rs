//! The record batches of one file. Its first bytes tell its format: part files often have no extension.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use arrow_array::RecordBatch;

use super::ipc;
use crate::error::{Error, ErrorKind, Result};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::plan::Column;

pub(super) type Tables<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

const IPC_FILE_START: &[u8] = b"ARROW1";

pub(super) enum Format {
    Parquet,
    IpcFile,
    IpcStream,
}

impl Format {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        match start {
            IPC_FILE_START => Some(Self::IpcFile),
            _ if start.starts_with(b"PAR1") => Some(Self::Parquet),
            _ if start.starts_with(&ipc::MESSAGE_MARKER) => Some(Self::IpcStream),
            _ => None,
        }
    }
}

/// Enough of a file to tell its format.
pub(super) fn first_bytes(file: &mut File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(IPC_FILE_START.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

#[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
pub(super) fn open(path: &Path, root: &Column, batch_size: usize) -> Result<Tables<'static>> {
    let mut file = File::open(path).map_err(failure)?;
    let start = first_bytes(&mut file).map_err(failure)?;
    Ok(match Format::of(&start).ok_or_else(|| unknown_format(&start))? {
        #[cfg(feature = "parquet")]
        Format::Parquet => Box::new(super::parquet::read(file, root, batch_size)?),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => return Err(no_parquet()),
        Format::IpcFile => Box::new(ipc::file(file, root)?),
        Format::IpcStream => Box::new(ipc::stream(BufReader::new(Cursor::new(start).chain(file)), root)?),
    })
}

fn unknown_format(start: &[u8]) -> Error {
    let found = match start {
        [] => "no bytes".to_owned(),
        _ => format!("one that starts \"{}\"", start.escape_ascii()),
    };
    Error::mismatch(ErrorKind::Format, "a Parquet or Arrow IPC file", found)
}

#[cfg(not(feature = "parquet"))]
pub(super) fn no_parquet() -> Error {
    Error::new(ErrorKind::Unsupported, "reading a Parquet file needs the `parquet` feature of extype")
}
