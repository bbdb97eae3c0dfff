//! A file's first bytes tell its format, since part files often have no extension.

use std::fs::File;
use std::io::{self, Read};

use crate::base::error::{Error, ErrorKind, Result};

/// What each message of an IPC stream starts with, before its length, since Arrow 0.15.
pub(super) const MESSAGE_MARKER: [u8; 4] = [0xFF; 4];

const IPC_FILE_START: &[u8] = b"ARROW1";

pub(super) enum TableFormat {
    Parquet,
    IpcFile,
    IpcStream,
}

impl TableFormat {
    pub(super) fn of(start: &[u8]) -> Result<Self> {
        let found = match start {
            IPC_FILE_START => return Ok(Self::IpcFile),
            _ if start.starts_with(b"PAR1") => return Ok(Self::Parquet),
            _ if start.starts_with(&MESSAGE_MARKER) => return Ok(Self::IpcStream),
            [] => "no bytes".to_owned(),
            _ => format!("one that starts \"{}\"", start.escape_ascii()),
        };
        Err(Error::mismatch(
            ErrorKind::Format,
            "a Parquet or Arrow IPC file",
            found,
        ))
    }
}

/// Enough of a file to tell its format.
pub(super) fn first_bytes(file: &File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(IPC_FILE_START.len() as u64)
        .read_to_end(&mut start)?;
    Ok(start)
}

#[cfg(not(feature = "parquet"))]
pub(super) fn no_parquet<T>() -> Result<T> {
    crate::base::error::bail!(
        Unsupported,
        "reading a Parquet file needs the `parquet` feature of extype"
    )
}
