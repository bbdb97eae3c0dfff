//! The record batches of one file or stream. A file's first bytes tell its format: part files often have no extension.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::folder::Part;
use super::ipc;
use crate::base::error::{Error, ErrorKind, Result};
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
    file.take(IPC_FILE_START.len() as u64)
        .read_to_end(&mut start)?;
    Ok(start)
}

pub(super) enum Input<'a> {
    Stream(Box<dyn Read + Send + 'a>),
    File(Arc<Part>),
}

/// Adjacent rows that can be read without those before them: a Parquet row group, a record batch of an
/// IPC file, or a whole stream.
pub(super) struct Block<'a> {
    pub(super) first_row: usize,
    pub(super) read: Box<dyn FnOnce() -> Result<Tables<'a>> + Send + 'a>,
}

impl<'a> Block<'a> {
    pub(super) fn whole(tables: Tables<'a>) -> Self {
        Self {
            first_row: 0,
            read: Box::new(|| Ok(tables)),
        }
    }
}

enum Opened<'a> {
    #[cfg(feature = "parquet")]
    Parquet(Box<super::parquet::ParquetFile>),
    IpcFile(Box<ipc::IpcFile>),
    Stream(Tables<'a>),
}

impl<'a> Input<'a> {
    pub(super) fn part(&self) -> Option<Arc<Part>> {
        match self {
            Self::Stream(_) => None,
            Self::File(part) => Some(part.clone()),
        }
    }

    /// All the rows in order. Parquet is decoded `batch_size` rows at a time.
    pub(super) fn tables(self, root: &Column, batch_size: usize) -> Result<Tables<'a>> {
        match self.open(root, batch_size)? {
            #[cfg(feature = "parquet")]
            Opened::Parquet(file) => file.tables(),
            Opened::IpcFile(file) => Ok(file.tables()),
            Opened::Stream(tables) => Ok(tables),
        }
    }

    /// The same rows in blocks, which keep the file open.
    pub(super) fn blocks(self, root: &Column, batch_size: usize) -> Result<Vec<Block<'a>>> {
        match self.open(root, batch_size)? {
            #[cfg(feature = "parquet")]
            Opened::Parquet(file) => file.blocks(),
            Opened::IpcFile(file) => file.blocks(),
            Opened::Stream(tables) => Ok(vec![Block::whole(tables)]),
        }
    }

    #[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
    fn open(self, root: &Column, batch_size: usize) -> Result<Opened<'a>> {
        let mut file = match self {
            Self::Stream(stream) => {
                return Ok(Opened::Stream(Box::new(ipc::stream(stream, root)?)));
            }
            Self::File(part) => File::open(&part.path).map_err(failure)?,
        };
        let start = first_bytes(&mut file).map_err(failure)?;
        match Format::of(&start).ok_or_else(|| unknown_format(&start))? {
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let file = super::parquet::ParquetFile::open(file, root, batch_size)?;
                Ok(Opened::Parquet(Box::new(file)))
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(no_parquet()),
            Format::IpcFile => Ok(Opened::IpcFile(Box::new(ipc::IpcFile::open(file, root)?))),
            Format::IpcStream => {
                let stream = BufReader::new(Cursor::new(start).chain(file));
                Ok(Opened::Stream(Box::new(ipc::stream(stream, root)?)))
            }
        }
    }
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
    Error::new(
        ErrorKind::Unsupported,
        "reading a Parquet file needs the `parquet` feature of extype",
    )
}
