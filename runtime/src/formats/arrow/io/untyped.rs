//! Reading a data set with no type.

use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::data_file::DataFile;
use super::folder;
use super::in_order::InOrder;
use super::input::DataInput;
use super::read_plan::{BATCH_SIZE, ReadPlan};
use crate::base::error::Result;

impl DataFile {
    /// The files that [`Reader::open`](super::Reader::open) would read, in its order.
    ///
    /// # Errors
    ///
    /// As for that function.
    pub fn list(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        folder::files(path.as_ref())
    }

    /// The schema that the file stores, which lacks its [`keys`](Self::keys).
    ///
    /// # Errors
    ///
    /// If the file is neither Parquet nor Arrow IPC, or its header or footer is damaged.
    pub fn schema(&self) -> Result<SchemaRef> {
        let opened = self.input().open(&ReadPlan::default());
        Ok(opened
            .map_err(|error| error.context(self.path.display()))?
            .schema)
    }

    /// All its columns, up to 1024 rows at a time. An error is the last item.
    ///
    /// Of a Parquet file, text and bytes come as views, and other dictionaries as their values.
    pub fn record_batches(&self) -> impl Iterator<Item = Result<RecordBatch>> + use<> {
        let plan = ReadPlan {
            chunk_rows: BATCH_SIZE,
            ..ReadPlan::default()
        };
        let mut chunks = InOrder::new(vec![self.input()], plan);
        std::iter::from_fn(move || chunks.next().transpose()).map(|chunk| Ok(chunk?.table))
    }

    fn input(&self) -> DataInput<'static> {
        DataInput::File(self.clone().into())
    }
}
