//! What all the inputs of one read share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};

use super::share::WorkerShare;
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::formats::arrow::leaves::{Need, leaves};
use crate::formats::arrow::plan::Column;

/// The most rows in a batch, unless the user says otherwise.
pub(super) const BATCH_SIZE: usize = 1024;

pub(super) type Tables<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

/// The record batches of one block.
pub(super) enum BlockTables<'a> {
    /// Only the caller reads them: they may borrow its stream, or wait for a pipe.
    Local(Tables<'a>),
    /// Any thread may read them.
    Owned(Tables<'static>),
}

/// What a format makes of an input.
pub(super) struct OpenTable<'a> {
    /// With the columns that are not read.
    pub(super) schema: SchemaRef,
    /// Each block's number of rows, and its record batches. The last one's number is not needed.
    pub(super) blocks: Vec<(usize, BlockTables<'a>)>,
}

impl<'a> OpenTable<'a> {
    pub(super) fn whole(
        schema: SchemaRef,
        tables: impl Iterator<Item = Result<RecordBatch>> + Send + 'a,
    ) -> Self {
        Self {
            schema,
            blocks: vec![(0, BlockTables::Local(Box::new(tables)))],
        }
    }
}

#[derive(Default)]
pub(super) struct ReadPlan {
    /// Without a type, all the columns are read.
    pub(super) root: Option<Arc<Column>>,
    /// The most rows that are decoded at a time.
    pub(super) chunk_rows: usize,
    /// Whether each Parquet row group, and each record batch of an IPC file, is a block of its own.
    pub(super) splits_files: bool,
    /// The blocks to read, if not all.
    pub(super) share: Option<WorkerShare>,
    /// Whether an IPC stream may end between two messages, without its end marker.
    pub(super) allows_open_end: bool,
    /// The unit of each column of dates or times, from the first file that has it.
    pub(super) units: Mutex<HashMap<String, &'static str>>,
}

impl ReadPlan {
    /// Dates and times are read as integers, so the files must count them in one unit. A plain number could be in any.
    pub(super) fn check_units(&self, schema: &Schema) -> Result<()> {
        let mut units = self.units.lock().unwrap_or_else(PoisonError::into_inner);
        for leaf in leaves(schema, self.root.as_deref()) {
            let (Need::Values, Some(found)) = (leaf.need, unit(leaf.data_type)) else {
                continue;
            };
            let name = leaf.names.join(".");
            let first = *units.entry(name.clone()).or_insert(found);
            if found != first {
                let name = brief(name);
                bail!(
                    DType,
                    "expected the column {name:?} in {first}, as in an earlier file, found {found}"
                );
            }
        }
        Ok(())
    }
}

fn unit(data_type: &DataType) -> Option<&'static str> {
    let unit = match data_type {
        DataType::Date32 => return Some("days"),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Timestamp(unit, _)
        | DataType::Duration(unit) => unit,
        DataType::Null => return None,
        _ => return Some("a type that is no date or time"),
    };
    Some(match unit {
        TimeUnit::Second => "seconds",
        TimeUnit::Millisecond => "milliseconds",
        TimeUnit::Microsecond => "microseconds",
        TimeUnit::Nanosecond => "nanoseconds",
    })
}
