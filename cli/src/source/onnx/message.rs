//! Protocol Buffers messages in a file. A field is read only when it is asked for, so weights never are.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::Range;

use extype::{Error, ErrorKind, Result};
use rten_onnx::protobuf::{OwnedValues, ProtobufError, ReadPos, ReadValue, ValueReader};

pub type MessageFile = RefCell<BufReader<File>>;

/// The fields of one message, each after its number.
pub struct Message<'a> {
    file: &'a MessageFile,
    integers: Vec<(u64, i64)>,
    /// Where the bytes of each string or nested message lie.
    spans: Vec<(u64, Range<u64>)>,
}

pub fn damaged(cause: impl Display) -> Error {
    let message = format!("expected an ONNX model, but {cause}");
    Error::new(ErrorKind::Format, message)
}

pub fn cut_short() -> Error {
    damaged("the file is cut short, or is something else")
}

/// What `read` makes of the file from `start` on. Its reader counts positions from there.
fn read_at<T>(
    file: &MessageFile,
    start: u64,
    read: impl FnOnce(&mut dyn ReadValue<Types = OwnedValues>) -> Result<T, ProtobufError>,
) -> Result<T> {
    let mut file = file.borrow_mut();
    // Unlike `seek`, this keeps the buffer.
    let now = file.stream_position().map_err(Error::other)?;
    let distance = start as i64 - now as i64;
    file.seek_relative(distance).map_err(Error::other)?;
    read(&mut ValueReader::new(ReadPos::new(&mut *file))).map_err(|_| cut_short())
}

impl<'a> Message<'a> {
    pub fn at(file: &'a MessageFile, Range { start, end }: Range<u64>) -> Result<Self> {
        let mut integers = Vec::new();
        let mut spans = Vec::new();
        let is_whole = read_at(file, start, |reader| {
            while start + reader.position() < end {
                let tag = reader.read_varint()?;
                // The low bits say how the field is encoded.
                let len = match tag & 7 {
                    0 => {
                        integers.push((tag >> 3, reader.read_varint()? as i64));
                        continue;
                    }
                    1 => 8,
                    2 => reader.read_varint()?,
                    5 => 4,
                    _ => return Ok(false),
                };
                let first = start + reader.position();
                if first.saturating_add(len) > end {
                    return Ok(false);
                }
                spans.push((tag >> 3, first..first + len));
                reader.skip(len as usize)?;
            }
            Ok(start + reader.position() == end)
        })?;
        let message = Self {
            file,
            integers,
            spans,
        };
        is_whole.then_some(message).ok_or_else(cut_short)
    }

    pub fn integers(&self, field: u64) -> impl Iterator<Item = i64> {
        let all = self.integers.iter();
        all.filter_map(move |&(number, value)| (number == field).then_some(value))
    }

    pub fn integer(&self, field: u64) -> Option<i64> {
        self.integers(field).last()
    }

    fn spans(&self, field: u64) -> impl Iterator<Item = Range<u64>> {
        let all = self.spans.iter();
        all.filter_map(move |(number, span)| (*number == field).then_some(span.clone()))
    }

    pub fn has(&self, field: u64) -> bool {
        self.spans(field).next().is_some()
    }

    pub fn texts(&self, field: u64) -> Result<Vec<String>> {
        let text = |Range { start, end }| {
            let len = (end - start) as usize;
            let bytes = read_at(self.file, start, |reader| reader.read_bytes(len))?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        self.spans(field).map(text).collect()
    }

    pub fn text(&self, field: u64) -> Result<String> {
        Ok(self.texts(field)?.pop().unwrap_or_default())
    }

    pub fn children(&self, field: u64) -> impl Iterator<Item = Result<Self>> {
        self.spans(field).map(|span| Self::at(self.file, span))
    }

    /// One without fields, if it is absent.
    pub fn child(&self, field: u64) -> Result<Self> {
        Self::at(self.file, self.spans(field).last().unwrap_or_default())
    }
}
