//! Reading Arrow IPC files and streams, with only the columns that a type names.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::Schema;

use super::input::{Block, Tables};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::formats::arrow::foreign::failure;
use crate::formats::arrow::metadata::check_version;
use crate::formats::arrow::plan::Column;
use crate::tensor::reserve;

/// What each message of a stream starts with, before its length, since Arrow 0.15.
pub(super) const MESSAGE_MARKER: [u8; 4] = [0xFF; 4];

fn projection(schema: &Schema, root: &Column) -> Result<Option<Vec<usize>>> {
    check_version(schema)?;
    let named = |&index: &usize| root.top_level(schema.field(index).name()).is_some();
    Ok(Some((0..schema.fields().len()).filter(named).collect()))
}

pub(super) struct IpcFile {
    reader: FileReader<File>,
    /// Where the message of each record batch lies.
    places: Vec<arrow_ipc::Block>,
}

impl IpcFile {
    pub(super) fn open(mut file: File, root: &Column) -> Result<Self> {
        let (schema, places) = footer(&mut file)?;
        let reader = FileReader::try_new(file, projection(&schema, root)?).map_err(failure)?;
        Ok(Self { reader, places })
    }

    pub(super) fn tables<'a>(self) -> Tables<'a> {
        Box::new(self.reader.map(|table| table.map_err(failure)))
    }

    /// One for each record batch.
    pub(super) fn blocks<'a>(mut self) -> Result<Vec<Block<'a>>> {
        let lengths = self
            .places
            .iter()
            .map(|place| row_count(self.reader.get_mut(), place));
        let lengths = lengths.collect::<Result<Vec<_>>>()?;
        let reader = Arc::new(Mutex::new(self.reader));
        let mut blocks = Vec::new();
        let mut first_row = 0;
        for (index, length) in lengths.into_iter().enumerate() {
            let reader = reader.clone();
            blocks.push(Block {
                first_row,
                read: Box::new(move || record_batch(&reader, index)),
            });
            first_row = first_row.saturating_add(length);
        }
        Ok(blocks)
    }
}

fn record_batch<'a>(reader: &Mutex<FileReader<File>>, index: usize) -> Result<Tables<'a>> {
    // A panic over one record batch leaves the reader fit to seek to another.
    let mut reader = reader.lock().unwrap_or_else(PoisonError::into_inner);
    reader.set_index(index).map_err(failure)?;
    Ok(Box::new(
        reader
            .next()
            .map(|table| table.map_err(failure))
            .into_iter(),
    ))
}

/// The footer does not count rows. Each record batch's message does, before its body.
fn row_count(file: &mut File, place: &arrow_ipc::Block) -> Result<usize> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(place.offset() as u64))
        .map_err(failure)?;
    file.take(place.metaDataLength() as u64)
        .read_to_end(&mut bytes)
        .map_err(failure)?;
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
fn footer(file: &mut File) -> Result<(Schema, Vec<arrow_ipc::Block>)> {
    let damaged = || {
        Error::new(
            ErrorKind::Format,
            "the Arrow IPC file is cut short, or its footer is damaged",
        )
    };
    let (size, mut end) = (file.metadata().map_err(failure)?.len(), [0; 10]);
    let mut read_back = |before: u64, bytes: &mut [u8]| {
        let start = size
            .checked_sub(before + bytes.len() as u64)
            .ok_or_else(damaged)?;
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(bytes))
            .map_err(failure)
    };
    read_back(0, &mut end)?;
    let len = read_footer_length(end)
        .ok()
        .filter(|&len| len as u64 <= size)
        .ok_or_else(damaged)?;
    let mut bytes = reserve(len)?;
    bytes.resize(len, 0);
    read_back(end.len() as u64, &mut bytes)?;

    let footer = arrow_ipc::root_as_footer(&bytes).map_err(|_| damaged())?;
    let inside = [footer.dictionaries(), footer.recordBatches()]
        .into_iter()
        .flatten()
        .flatten()
        .all(|block| {
            let parts = [
                block.offset(),
                block.metaDataLength().into(),
                block.bodyLength(),
            ];
            let end = parts
                .iter()
                .try_fold(0u64, |end, &part| end.checked_add(part.try_into().ok()?));
            end.is_some_and(|end| end <= size)
        });
    let schema = footer.schema().filter(|_| inside).ok_or_else(damaged)?;
    check_byte_order(schema)?;
    let places = footer
        .recordBatches()
        .into_iter()
        .flatten()
        .copied()
        .collect();
    Ok((try_fb_to_schema(schema).map_err(failure)?, places))
}

pub(super) fn stream<R: Read>(
    input: R,
    root: &Column,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<R>> {
    // The reader wants its projection before it has read the schema, so the schema is read twice.
    let mut first = Watched::new(input, Some(Vec::new()));
    let schema = StreamReader::try_new(&mut first, None)
        .map_err(failure)?
        .schema();
    let start = first.kept.unwrap_or_default();
    check_stream_order(&start)?;
    let again = Watched::new(Cursor::new(start).chain(first.input), None);
    let mut reader = StreamReader::try_new(again, projection(&schema, root)?).map_err(failure)?;
    Ok(std::iter::from_fn(move || {
        reader.get_mut().started = false;
        let next = reader.next().map(|table| table.map_err(failure));
        // A stream may end between messages. The reader also lets it end inside a message's first word.
        let Watched { started, ended, .. } = *reader.get_ref();
        next.or_else(|| {
            (started && ended).then(|| bail!(Format, "the stream ends inside a message"))
        })
    }))
}

/// The stream reader would take the numbers of any machine for this one's. `start` is the first message.
fn check_stream_order(start: &[u8]) -> Result<()> {
    match message(start).and_then(|message| message.header_as_schema()) {
        Some(schema) => check_byte_order(schema),
        None => bail!(Format, "expected a stream that starts with a schema"),
    }
}

fn check_byte_order(schema: arrow_ipc::Schema<'_>) -> Result<()> {
    if !schema.endianness().equals_to_target_endianness() {
        let found = if cfg!(target_endian = "little") {
            "big"
        } else {
            "little"
        };
        bail!(
            Format,
            "expected this machine's byte order, found {found}-endian data; copy it with pyarrow"
        );
    }
    Ok(())
}

struct Watched<R> {
    input: R,
    kept: Option<Vec<u8>>,
    started: bool,
    ended: bool,
}

impl<R> Watched<R> {
    fn new(input: R, kept: Option<Vec<u8>>) -> Self {
        Self {
            input,
            kept,
            started: false,
            ended: false,
        }
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.started |= count > 0;
        self.ended |= count == 0 && !buffer.is_empty();
        if let Some(kept) = &mut self.kept {
            kept.try_reserve(count)?;
            kept.extend_from_slice(&buffer[..count]);
        }
        Ok(count)
    }
}
