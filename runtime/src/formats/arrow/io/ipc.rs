//! Reading Arrow IPC files and streams, with only the columns that a type names.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::iter;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::{Schema, SchemaRef};

use super::format::MESSAGE_MARKER;
use super::read_plan::{BlockTables, OpenTable, ReadPlan};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::formats::arrow::foreign::failure;

fn projection(schema: &Schema, plan: &ReadPlan) -> Option<Vec<usize>> {
    let root = plan.root.as_ref()?;
    let is_named = |&index: &usize| root.member(schema.field(index).name()).is_some();
    Some((0..schema.fields().len()).filter(is_named).collect())
}

pub(super) fn open_file<'a>(file: File, plan: &ReadPlan) -> Result<OpenTable<'a>> {
    let (schema, places) = footer(&file)?;
    let reader = FileReader::try_new(file, projection(&schema, plan)).map_err(failure)?;
    if !plan.splits_files {
        return Ok(OpenTable::whole(
            schema,
            reader.map(|table| table.map_err(failure)),
        ));
    }
    let lengths = places
        .iter()
        .map(|place| row_count(reader.get_ref(), place));
    let lengths = lengths.collect::<Result<Vec<_>>>()?;
    let reader = Arc::new(Mutex::new(reader));
    let tables = (0..places.len()).map(|index| {
        let reader = reader.clone();
        let table = iter::once_with(move || record_batch(&reader, index));
        BlockTables::Owned(Box::new(table.flatten()))
    });
    let blocks = lengths.into_iter().zip(tables).collect();
    Ok(OpenTable { schema, blocks })
}

fn record_batch(reader: &Mutex<FileReader<File>>, index: usize) -> Option<Result<RecordBatch>> {
    // A panic over one record batch leaves the reader fit to seek to another.
    let mut reader = reader.lock().unwrap_or_else(PoisonError::into_inner);
    let table = reader
        .set_index(index)
        .and_then(|()| reader.next().transpose());
    table.map_err(failure).transpose()
}

/// Fewer bytes if the file ends first.
fn read_at(mut file: &File, start: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start)).map_err(failure)?;
    file.take(length).read_to_end(&mut bytes).map_err(failure)?;
    Ok(bytes)
}

/// The footer does not count rows. Each record batch's message does, before its body.
fn row_count(file: &File, place: &arrow_ipc::Block) -> Result<usize> {
    let bytes = read_at(file, place.offset() as u64, place.metaDataLength() as u64)?;
    let header = message(&bytes).and_then(|message| message.header_as_record_batch());
    match header.and_then(|header| header.length().try_into().ok()) {
        Some(rows) => Ok(rows),
        None => bail!(
            Format,
            "expected a record batch at byte {}, as the footer says",
            place.offset()
        ),
    }
}

/// The message that `bytes` start with.
fn message(bytes: &[u8]) -> Option<arrow_ipc::Message<'_>> {
    let with_length = bytes.strip_prefix(&MESSAGE_MARKER).unwrap_or(bytes);
    arrow_ipc::root_as_message(with_length.get(size_of::<u32>()..)?).ok()
}

/// The schema, and the places of the record batches.
///
/// The reader allocates whatever a footer asks for, so its lengths are first held to the file's.
fn footer(file: &File) -> Result<(SchemaRef, Vec<arrow_ipc::Block>)> {
    /// The footer's length, and `ARROW1`.
    const TRAILER: u64 = 10;
    let damaged = || {
        Error::new(
            ErrorKind::Format,
            "the Arrow IPC file is cut short, or its footer is damaged",
        )
    };
    let size = file.metadata().map_err(failure)?.len();
    let read_before =
        |end: u64, length| read_at(file, end.checked_sub(length).ok_or_else(damaged)?, length);
    let trailer = read_before(size, TRAILER)?
        .try_into()
        .map_err(|_| damaged())?;
    let length = read_footer_length(trailer).map_err(|_| damaged())?;
    let bytes = read_before(size - TRAILER, length as u64)?;

    let footer = arrow_ipc::root_as_footer(&bytes).map_err(|_| damaged())?;
    let places = Vec::from_iter(footer.recordBatches().into_iter().flatten().copied());
    let is_inside = |place: &arrow_ipc::Block| {
        let parts = [
            place.offset(),
            place.metaDataLength().into(),
            place.bodyLength(),
        ];
        // A negative part counts as a huge one.
        parts
            .into_iter()
            .fold(0u64, |end, part| end.saturating_add(part as u64))
            <= size
    };
    let dictionaries = footer.dictionaries().into_iter().flatten();
    match footer.schema() {
        Some(schema) if dictionaries.chain(&places).all(is_inside) => Ok((parsed(schema)?, places)),
        _ => Err(damaged()),
    }
}

/// What follows the end marker is the caller's to read, unless the input is a regular file.
pub(super) fn open_stream<'a>(
    mut input: impl Read + Send + 'a,
    is_file: bool,
    plan: &ReadPlan,
) -> Result<OpenTable<'a>> {
    // The reader wants its projection before it has read the schema, so the schema is read twice.
    let first = first_message(&mut input).map_err(failure)?;
    let Some(schema) = message(&first).and_then(|message| message.header_as_schema()) else {
        bail!(Format, "expected a stream that starts with a schema");
    };
    let schema = parsed(schema)?;
    let input = Watched {
        input: Cursor::new(first).chain(input),
        started: false,
        ended: false,
    };
    let mut reader = StreamReader::try_new(input, projection(&schema, plan)).map_err(failure)?;
    let allows_open_end = plan.allows_open_end;
    let tables = iter::from_fn(move || {
        reader.get_mut().started = false;
        match reader.next() {
            Some(table) => Some(table.map_err(failure)),
            None => reader
                .get_mut()
                .check_end(allows_open_end, is_file)
                .err()
                .map(Err),
        }
    });
    Ok(OpenTable::whole(schema, tables))
}

/// The marker if there is one, the length, and as many of those bytes as there are.
fn first_message(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(4).read_to_end(&mut bytes)?;
    if bytes == MESSAGE_MARKER {
        input.take(4).read_to_end(&mut bytes)?;
    }
    let length = bytes
        .last_chunk()
        .map_or(0, |&word| i32::from_le_bytes(word).max(0));
    input.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The stream reader would take the numbers of any machine for this one's.
fn parsed(schema: arrow_ipc::Schema<'_>) -> Result<SchemaRef> {
    if !schema.endianness().equals_to_target_endianness() {
        let found = format!("{:?}", schema.endianness()).to_lowercase();
        bail!(
            Format,
            "expected this machine's byte order, found {found}-endian data; copy it with pyarrow"
        );
    }
    Ok(try_fb_to_schema(schema).map_err(failure)?.into())
}

/// An input that notes whether it gave any bytes, and whether it ran out.
struct Watched<R> {
    input: R,
    started: bool,
    ended: bool,
}

impl<R: Read> Watched<R> {
    /// The stream reader stops alike at the end marker, between messages and inside one's first word.
    fn check_end(&mut self, allows_open_end: bool, is_file: bool) -> Result<()> {
        let mut next = [0; MESSAGE_MARKER.len()];
        if self.ended && self.started {
            bail!(Format, "the stream ends inside a message");
        } else if self.ended && !allows_open_end {
            bail!(
                Format,
                "the stream has no end marker, so it may be cut short; if its writer leaves that \
                 out, use `Reader::allow_missing_end_marker`"
            );
        } else if is_file && self.read_exact(&mut next).is_ok() && next == MESSAGE_MARKER {
            bail!(
                Format,
                "another stream follows this one's end marker; give each a file of its own"
            );
        }
        Ok(())
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.started |= count > 0;
        self.ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}
