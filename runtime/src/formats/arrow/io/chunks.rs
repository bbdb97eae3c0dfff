//! Record batches cut to a size, each with its place in the data set.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::folder::{self, Part};
use super::input::Tables;
use super::units::Units;
use crate::base::error::{Error, Result};
use crate::formats::arrow::decode::in_row;
use crate::formats::arrow::foreign::guarded;
use crate::formats::arrow::plan::Column;

/// Adjacent rows of one file or stream; at least one.
pub(super) struct Chunk {
    pub(super) table: RecordBatch,
    pub(super) origin: Origin,
}

/// Where some rows start.
#[derive(Clone)]
pub(super) struct Origin {
    /// `None` for a stream.
    pub(super) part: Option<Arc<Part>>,
    /// The first one's number in its file.
    pub(super) first_row: usize,
}

impl Origin {
    #[cold]
    pub(super) fn in_file(&self, error: Error) -> Error {
        match &self.part {
            Some(part) => error.context(part.path.display()),
            None => error,
        }
    }

    /// Names the file, and the row that lies `offset` after the first.
    #[cold]
    pub(super) fn in_row(&self, error: Error, offset: usize) -> Error {
        self.in_file(in_row(error, self.first_row.saturating_add(offset)))
    }
}

/// The chunks of a stream, a file or a row group, in order.
pub(super) struct Chunks<'a> {
    tables: Tables<'a>,
    /// That of the next chunk.
    origin: Origin,
    /// A record batch, and how many of its rows have been given. Slicing off the rest each time would
    /// count its nulls again.
    long: Option<(RecordBatch, usize)>,
    has_checked_units: bool,
}

impl<'a> Chunks<'a> {
    pub(super) fn open(
        origin: Origin,
        tables: impl FnOnce() -> Result<Tables<'a>>,
    ) -> Result<Self> {
        let tables = guarded(tables).map_err(|error| origin.in_file(error))?;
        Ok(Self {
            tables,
            origin,
            long: None,
            has_checked_units: false,
        })
    }

    /// Up to `most_rows` more rows. It is not to be called again after an error.
    pub(super) fn next(
        &mut self,
        most_rows: usize,
        root: &Column,
        units: &mut Units,
    ) -> Result<Option<Chunk>> {
        guarded(|| self.advance(most_rows, root, units)).map_err(|error| self.origin.in_file(error))
    }

    fn advance(
        &mut self,
        most_rows: usize,
        root: &Column,
        units: &mut Units,
    ) -> Result<Option<Chunk>> {
        loop {
            if let Some(table) = self.cut(most_rows) {
                let origin = self.origin.clone();
                self.origin.first_row = origin.first_row.saturating_add(table.num_rows());
                let keys = origin.part.as_ref().map_or(&[][..], |part| &part.keys);
                return Ok(Some(Chunk {
                    table: folder::with_keys(table, keys, root)?,
                    origin,
                }));
            }
            let Some(table) = self.tables.next().transpose()? else {
                return Ok(None);
            };
            if !self.has_checked_units && table.num_rows() > 0 {
                units.check(table.schema_ref(), root)?;
                self.has_checked_units = true;
            }
            self.long = Some((table, 0));
        }
    }

    /// The next rows of the record batch at hand, which is let go with its last.
    fn cut(&mut self, most_rows: usize) -> Option<RecordBatch> {
        let (table, start) = self.long.take().filter(|(table, _)| table.num_rows() > 0)?;
        let count = most_rows.min(table.num_rows() - start);
        let chunk = table.slice(start, count);
        self.long = (start + count < table.num_rows()).then_some((table, start + count));
        Some(chunk)
    }
}
