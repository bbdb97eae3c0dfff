//! Opening a file or a stream, whatever its format.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;

use super::block::{Block, RowOrigin};
use super::data_file::DataFile;
use super::format::{TableFormat, first_bytes};
use super::ipc;
use super::read_plan::{OpenTable, ReadPlan};
use crate::base::error::Result;
use crate::formats::arrow::foreign::{failure, guarded};
use crate::formats::arrow::metadata::check_version;
use crate::formats::arrow::spelling::check_spelling;

pub(super) enum DataInput<'a> {
    Stream(Box<dyn Read + Send + 'a>),
    File(Arc<DataFile>),
}

impl<'a> DataInput<'a> {
    pub(super) fn file(&self) -> Option<&Arc<DataFile>> {
        match self {
            Self::Stream(_) => None,
            Self::File(file) => Some(file),
        }
    }

    /// Looking at a pipe would take its first bytes, so it counts as a stream.
    pub(super) fn may_be_stream(&self) -> bool {
        let Some(file) = self.file().filter(|file| file.path.is_file()) else {
            return true;
        };
        let start = File::open(&file.path).and_then(|file| first_bytes(&file));
        start.is_ok_and(|start| matches!(TableFormat::of(&start), Ok(TableFormat::IpcStream)))
    }

    /// Its blocks in order, or a worker's share of them. They keep the file open.
    pub(super) fn blocks(self, plan: &Arc<ReadPlan>) -> Result<Vec<Block<'a>>> {
        let mut origin = RowOrigin {
            file: self.file().cloned(),
            first_row: 0,
        };
        let opened = self.open(plan).map_err(|error| origin.in_file(error))?;
        let keys = origin
            .file
            .iter()
            .flat_map(|file| file.keys())
            .map(|(key, _)| key);
        let misspelling = plan
            .root
            .as_ref()
            .and_then(|root| check_spelling(&opened.schema, keys, root).err());
        let mut blocks = Vec::new();
        for (index, (rows, tables)) in opened.blocks.into_iter().enumerate() {
            let share = plan.share.as_ref().zip(origin.file.as_ref());
            if share.is_none_or(|(share, file)| share.has(file.path(), index)) {
                blocks.push(Block::new(
                    plan.clone(),
                    tables,
                    origin.clone(),
                    misspelling.clone(),
                ));
            }
            origin.first_row = origin.first_row.saturating_add(rows);
        }
        Ok(blocks)
    }

    pub(super) fn open(self, plan: &ReadPlan) -> Result<OpenTable<'a>> {
        let opened = guarded(|| match self {
            Self::Stream(stream) => ipc::open_stream(stream, false, plan),
            Self::File(file) => open_file(File::open(&file.path).map_err(failure)?, plan),
        })?;
        check_version(&opened.schema).map(|()| opened)
    }
}

fn open_file<'a>(file: File, plan: &ReadPlan) -> Result<OpenTable<'a>> {
    let start = first_bytes(&file).map_err(failure)?;
    match TableFormat::of(&start)? {
        #[cfg(feature = "parquet")]
        TableFormat::Parquet => super::parquet::open(file, plan),
        #[cfg(not(feature = "parquet"))]
        TableFormat::Parquet => super::format::no_parquet(),
        TableFormat::IpcFile => ipc::open_file(file, plan),
        TableFormat::IpcStream => {
            let is_file = file.metadata().map_err(failure)?.is_file();
            ipc::open_stream(
                BufReader::new(Cursor::new(start).chain(file)),
                is_file,
                plan,
            )
        }
    }
}
