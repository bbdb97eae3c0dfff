//! Reading Arrow IPC files and streams, with only the columns that a type names.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use arrow_array::RecordBatch;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::Schema;

use crate::error::{Error, ErrorKind, Result, bail};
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

pub(super) fn file(
    mut file: File,
    root: &Column,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
    let projection = projection(&footer_schema(&mut file)?, root)?;
    let reader = FileReader::try_new(file, projection).map_err(failure)?;
    Ok(reader.map(|table| table.map_err(failure)))
}

/// The reader allocates whatever a footer asks for, so its lengths are first held to the file's.
fn footer_schema(file: &mut File) -> Result<Schema> {
    let damaged =
        || Error::new(ErrorKind::Format, "the Arrow IPC file is cut short, or its footer is damaged");
    let (size, mut end) = (file.metadata().map_err(failure)?.len(), [0; 10]);
    let mut read_back = |before: u64, bytes: &mut [u8]| {
        let start = size.checked_sub(before + bytes.len() as u64).ok_or_else(damaged)?;
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(bytes)).map_err(failure)
    };
    read_back(0, &mut end)?;
    let len = read_footer_length(end).ok().filter(|&len| len as u64 <= size).ok_or_else(damaged)?;
    let mut bytes = reserve(len)?;
    bytes.resize(len, 0);
    read_back(end.len() as u64, &mut bytes)?;

    let footer = arrow_ipc::root_as_footer(&bytes).map_err(|_| damaged())?;
    let inside =
        [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten().all(|block| {
            let parts = [block.offset(), block.metaDataLength().into(), block.bodyLength()];
            let end = parts.iter().try_fold(0u64, |end, &part| end.checked_add(part.try_into().ok()?));
            end.is_some_and(|end| end <= size)
        });
    let schema = footer.schema().filter(|_| inside).ok_or_else(damaged)?;
    check_byte_order(schema)?;
    try_fb_to_schema(schema).map_err(failure)
}

pub(super) fn stream<R: Read>(
    input: R,
    root: &Column,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<R>> {
    // The reader wants its projection before it has read the schema, so the schema is read twice.
    let mut first = Watched::new(input, Some(Vec::new()));
    let schema = StreamReader::try_new(&mut first, None).map_err(failure)?.schema();
    let start = first.kept.unwrap_or_default();
    check_stream_order(&start)?;
    let again = Watched::new(Cursor::new(start).chain(first.input), None);
    let mut reader = StreamReader::try_new(again, projection(&schema, root)?).map_err(failure)?;
    Ok(std::iter::from_fn(move || {
        reader.get_mut().started = false;
        let next = reader.next().map(|table| table.map_err(failure));
        // A stream may end between messages. The reader also lets it end inside a message's first word.
        let Watched { started, ended, .. } = *reader.get_ref();
        next.or_else(|| (started && ended).then(|| bail!(Format, "the stream ends inside a message")))
    }))
}

/// The stream reader would take the numbers of any machine for this one's. `start` is the first message.
fn check_stream_order(start: &[u8]) -> Result<()> {
    let with_length = start.strip_prefix(&MESSAGE_MARKER).unwrap_or(start);
    let message = arrow_ipc::root_as_message(with_length.get(size_of::<u32>()..).unwrap_or_default());
    match message.ok().and_then(|message| message.header_as_schema()) {
        Some(schema) => check_byte_order(schema),
        None => bail!(Format, "expected a stream that starts with a schema"),
    }
}

fn check_byte_order(schema: arrow_ipc::Schema<'_>) -> Result<()> {
    if !schema.endianness().equals_to_target_endianness() {
        let found = if cfg!(target_endian = "little") { "big" } else { "little" };
        bail!(Format, "expected this machine's byte order, found {found}-endian data; copy it with pyarrow");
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
        Self { input, kept, started: false, ended: false }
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
