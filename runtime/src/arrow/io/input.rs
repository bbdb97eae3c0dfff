//! The record batches of one file or stream, with only the columns that a type names.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::Schema;

use crate::arrow::foreign::failure;
use crate::arrow::metadata::check_version;
use crate::arrow::plan::Column;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::tensor::reserve;

pub(super) type Tables<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

/// A file's first bytes tell its format: part files often have no extension.
pub(super) fn open(path: &Path, root: &Column, batch_size: usize) -> Result<Tables<'static>> {
    let (mut file, mut start) = (File::open(path).map_err(failure)?, Vec::new());
    file.by_ref().take(6).read_to_end(&mut start).map_err(failure)?;
    match &*start {
        #[cfg(feature = "parquet")]
        [b'P', b'A', b'R', b'1', ..] => super::parquet::read(file, root, batch_size),
        #[cfg(not(feature = "parquet"))]
        [b'P', b'A', b'R', b'1', ..] => {
            let _ = batch_size;
            bail!(Unsupported, "reading a Parquet file needs the `parquet` feature of extype")
        }
        b"ARROW1" => ipc_file(file, root),
        [0xFF, 0xFF, 0xFF, 0xFF, ..] => ipc_stream(BufReader::new(Cursor::new(start).chain(file)), root),
        [] => bail!(Format, "expected a Parquet or Arrow IPC file, found no bytes"),
        _ => bail!(
            Format,
            "expected a Parquet or Arrow IPC file, found one that starts \"{}\"",
            start.escape_ascii()
        ),
    }
}

fn projection(schema: &Schema, root: &Column) -> Result<Option<Vec<usize>>> {
    check_version(schema)?;
    let named = |&index: &usize| root.top_level(schema.field(index).name()).is_some();
    Ok(Some((0..schema.fields().len()).filter(named).collect()))
}

fn ipc_file(mut file: File, root: &Column) -> Result<Tables<'static>> {
    let projection = projection(&footer_schema(&mut file)?, root)?;
    let reader = FileReader::try_new(file, projection).map_err(failure)?;
    Ok(Box::new(reader.map(|table| table.map_err(failure))))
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
    try_fb_to_schema(footer.schema().filter(|_| inside).ok_or_else(damaged)?).map_err(failure)
}

pub(super) fn ipc_stream<'a>(input: impl Read + Send + 'a, root: &Column) -> Result<Tables<'a>> {
    // The reader wants its projection before it has read the schema, so the schema is read twice.
    let mut first = Watched::new(input, Some(Vec::new()));
    let schema = StreamReader::try_new(&mut first, None).map_err(failure)?.schema();
    let again = Watched::new(Cursor::new(first.kept.unwrap_or_default()).chain(first.input), None);
    let mut reader = StreamReader::try_new(again, projection(&schema, root)?).map_err(failure)?;
    Ok(Box::new(std::iter::from_fn(move || {
        reader.get_mut().started = false;
        let next = reader.next().map(|table| table.map_err(failure));
        // A stream may end between messages. The reader also lets it end inside a message's first word.
        let Watched { started, ended, .. } = *reader.get_ref();
        next.or_else(|| (started && ended).then(|| bail!(Format, "the stream ends inside a message")))
    })))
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
