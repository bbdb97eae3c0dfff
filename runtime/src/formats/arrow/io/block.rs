//! Record batches cut to a size, each with its place in the data set.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::data_file::DataFile;
use super::read_ahead::ReadAhead;
use super::read_plan::{BlockTables, ReadPlan};
use crate::base::error::{Error, Result};
use crate::formats::arrow::foreign::{guarded, in_file, in_row};

/// Adjacent rows of one file or stream; at least one.
pub(super) struct Chunk {
    pub(super) table: RecordBatch,
    pub(super) origin: RowOrigin,
}

/// Where some rows start.
#[derive(Clone)]
pub(super) struct RowOrigin {
    /// `None` for a stream.
    pub(super) file: Option<Arc<DataFile>>,
    /// The first one's number in its file.
    pub(super) first_row: usize,
}

impl RowOrigin {
    #[cold]
    pub(super) fn in_file(&self, error: Error) -> Error {
        in_file(error, self.file.as_deref().map(DataFile::path))
    }

    /// Names the file, and the row that lies `offset` after the first.
    #[cold]
    pub(super) fn in_row(&self, error: Error, offset: usize) -> Error {
        self.in_file(in_row(error, self.first_row.saturating_add(offset)))
    }
}

/// Adjacent rows that can be read without those before them: a Parquet row group, a record batch of
/// an IPC file, or a whole input.
pub(super) struct Block<'a> {
    plan: Arc<ReadPlan>,
    tables: BlockTables<'a>,
    /// That of the next chunk.
    origin: RowOrigin,
    /// A record batch, and how many of its rows have been given. Slicing off the rest each time
    /// would count its nulls again.
    long: Option<(RecordBatch, usize)>,
    /// The fault in its file's column names, if there is one.
    misspelling: Option<Error>,
    is_checked: bool,
}

impl<'a> Block<'a> {
    pub(super) fn new(
        plan: Arc<ReadPlan>,
        tables: BlockTables<'a>,
        origin: RowOrigin,
        misspelling: Option<Error>,
    ) -> Self {
        Self {
            plan,
            tables,
            origin,
            long: None,
            misspelling,
            is_checked: false,
        }
    }

    /// Lets idle threads begin on it.
    pub(super) fn read_ahead(mut self, ahead: &Arc<ReadAhead>) -> Self {
        if let BlockTables::Owned(tables) = self.tables {
            self.tables = BlockTables::Local(ahead.start(tables));
        }
        self
    }

    /// Up to `most_rows` more rows. It is not to be called again after an error.
    pub(super) fn next(&mut self, most_rows: usize) -> Result<Option<Chunk>> {
        let table =
            guarded(|| self.advance(most_rows)).map_err(|error| self.origin.in_file(error))?;
        Ok(table.map(|table| {
            let origin = self.origin.clone();
            self.origin.first_row = origin.first_row.saturating_add(table.num_rows());
            Chunk { table, origin }
        }))
    }

    fn advance(&mut self, most_rows: usize) -> Result<Option<RecordBatch>> {
        let Some(mut table) = self.cut(most_rows)? else {
            return Ok(None);
        };
        if let (Some(file), Some(root)) = (&self.origin.file, &self.plan.root) {
            table = file.with_keys(table, root)?;
        }
        // An empty file may have any columns, so this waits for a row.
        if !std::mem::replace(&mut self.is_checked, true) {
            self.misspelling.take().map_or(Ok(()), Err)?;
            self.plan.check_units(table.schema_ref())?;
        }
        Ok(Some(table))
    }

    /// The next rows of a record batch, which is let go with its last.
    fn cut(&mut self, most_rows: usize) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((table, start)) = self.long.take().filter(|(table, _)| table.num_rows() > 0)
            {
                let count = most_rows.min(table.num_rows() - start);
                let chunk = table.slice(start, count);
                self.long = (start + count < table.num_rows()).then_some((table, start + count));
                return Ok(Some(chunk));
            }
            let table = match &mut self.tables {
                BlockTables::Local(tables) => tables.next(),
                BlockTables::Owned(tables) => tables.next(),
            };
            match table.transpose()? {
                Some(table) => self.long = Some((table, 0)),
                None => return Ok(None),
            }
        }
    }
}
