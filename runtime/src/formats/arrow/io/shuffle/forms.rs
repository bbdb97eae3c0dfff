//! The chunks of a buffer, sorted into forms.
//!
//! Files may store the same rows in different Arrow types. Only the chunks of one form can be
//! copied into one record batch.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::DataType;

use super::buffers::Pick;
use super::gather::{Span, gather};
use crate::base::error::Result;
use crate::formats::arrow::foreign::{failure, guarded};
use crate::formats::arrow::io::block::{Chunk, RowOrigin};
use crate::formats::arrow::metadata;
use crate::formats::arrow::nested::item_field;

#[derive(Default)]
pub(super) struct ChunkForms {
    chunks: Vec<SortedChunk>,
}

struct SortedChunk {
    columns: StructArray,
    is_ours: bool,
    origin: RowOrigin,
    /// The index of the first chunk of the same form.
    form: usize,
}

impl ChunkForms {
    pub(super) fn new(unsorted: Vec<Chunk>) -> Self {
        let mut chunks: Vec<SortedChunk> = Vec::new();
        let mut shared_forms: Vec<usize> = Vec::new();
        for (index, Chunk { table, origin }) in unsorted.into_iter().enumerate() {
            let is_ours = metadata::is_ours(table.schema_ref());
            let columns = StructArray::from(table);
            let is_alike = |&form: &usize| {
                chunks[form].is_ours == is_ours && chunks[form].columns.fields() == columns.fields()
            };
            let known = shared_forms.iter().copied().find(is_alike);
            if known.is_none() && !is_encoded(columns.data_type()) {
                shared_forms.push(index);
            }
            chunks.push(SortedChunk {
                columns,
                is_ours,
                origin,
                form: known.unwrap_or(index),
            });
        }
        Self { chunks }
    }

    pub(super) fn form(&self, pick: Pick) -> usize {
        self.chunks[pick.chunk].form
    }

    pub(super) fn origin(&self, pick: Pick) -> &RowOrigin {
        &self.chunks[pick.chunk].origin
    }

    /// The picks are of one form, and there is at least one.
    pub(super) fn table(&self, picks: &[Pick]) -> Result<RecordBatch> {
        // Each array costs time, and a small batch draws on few of a large buffer's chunks.
        let mut arrays: Vec<&dyn Array> = Vec::new();
        let mut array_of_chunk = vec![None; self.chunks.len()];
        let mut spans = Vec::with_capacity(picks.len());
        for &Pick { chunk, row } in picks {
            let array = *array_of_chunk[chunk].get_or_insert(arrays.len());
            if array == arrays.len() {
                arrays.push(&self.chunks[chunk].columns);
            }
            spans.push(Span {
                array,
                entries: row..row + 1,
            });
        }
        let table = RecordBatch::from(guarded(|| gather(&arrays, &spans))?.as_struct());
        if !self.chunks[picks[0].chunk].is_ours {
            return Ok(table);
        }
        let schema = metadata::versioned(table.schema_ref().fields().clone());
        table.with_schema(schema.into()).map_err(failure)
    }
}

/// Whether rows share entries. Joining two such chunks would copy all of those, and dictionaries
/// could outgrow their keys. So each is a form of its own.
fn is_encoded(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(..)
        | DataType::RunEndEncoded(..)
        | DataType::ListView(_)
        | DataType::LargeListView(_) => true,
        DataType::Struct(fields) => fields.iter().any(|field| is_encoded(field.data_type())),
        other => item_field(other).is_some_and(|item| is_encoded(item.data_type())),
    }
}
