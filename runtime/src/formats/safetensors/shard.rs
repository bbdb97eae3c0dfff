//! One open file, and its tensors.

use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;

use super::encoding::read_strings;
use super::header::{self, Entry, Header, PREAMBLE, SIGNATURE};
use super::{cannot, in_tensor, metadata};
use crate::dtype::DType;
use crate::error::{ErrorKind, Result, bail};
use crate::spec::AnySpec;
use crate::tensor::{DimVec, DynTensor, FileRange, element_count, read_ranges};

#[derive(Clone, Copy)]
pub(super) enum Access<'a> {
    Read,
    /// Only an `unsafe` caller can supply the function.
    Map(&'a dyn Fn(&File) -> std::io::Result<memmap2::Mmap>),
}

pub(super) enum Bytes<'a> {
    File(File),
    Mapped(DynTensor),
    Borrowed(&'a [u8]),
}

pub(super) struct Shard<'a> {
    bytes: Bytes<'a>,
    pub(super) entries: Vec<Entry>,
    /// By entry, the bytes that [`preload`](Self::preload) has read.
    preloaded: Vec<Option<DynTensor>>,
}

/// Opens a regular file, and gives its size. Opening a pipe could block for ever.
pub(super) fn open_file(path: &Path) -> Result<(File, u64)> {
    let kind = fs::metadata(path).map_err(cannot("open the file"))?;
    if !kind.is_file() {
        bail!(
            Io,
            "expected a regular file, found {}",
            if kind.is_dir() { "a folder" } else { "a pipe or a device" }
        );
    }
    let file = File::open(path).map_err(cannot("open the file"))?;
    let size = file.metadata().map_err(cannot("open the file"))?.len();
    Ok((file, size))
}

fn size_of_range(range: &Range<u64>) -> usize {
    // Too many bytes for this machine are then refused by the allocator.
    usize::try_from(range.end - range.start).unwrap_or(usize::MAX)
}

impl Bytes<'_> {
    /// A range that is known to lie in the file, as a tensor of bytes.
    pub(super) fn tensor(&self, range: &Range<u64>) -> Result<DynTensor> {
        let len = size_of_range(range);
        match self {
            Self::File(file) => {
                Ok(read_ranges(file, &[FileRange { start: range.start, len, alignment: 1 }])?.swap_remove(0))
            }
            Self::Mapped(all) => Ok(all.window(range.start as usize, DimVec::new(&[len]))),
            Self::Borrowed(all) => {
                DynTensor::from_bytes(DType::U8, [len], &all[range.start as usize..][..len])
            }
        }
    }
}

impl<'a> Shard<'a> {
    pub(super) fn open(path: &Path, access: Access<'_>) -> Result<(Self, Option<AnySpec>)> {
        let (file, size) = open_file(path)?;
        let Access::Map(map) = access else { return Self::new(Bytes::File(file), size) };
        let mapped = DynTensor::flat(map(&file).map_err(cannot("map the file"))?);
        let size = mapped.len() as u64;
        Self::new(Bytes::Mapped(mapped), size)
    }

    /// Reads the header, and the stored spec if the file is ours.
    pub(super) fn new(bytes: Bytes<'a>, size: u64) -> Result<(Self, Option<AnySpec>)> {
        let length = header::length(bytes.tensor(&(0..size.min(SIGNATURE as u64)))?.as_slice()?, size)?;
        let json = bytes.tensor(&(PREAMBLE as u64..(PREAMBLE + length) as u64))?;
        let mut header = Header::parse(json.as_slice()?, size)?;
        let stored = metadata::read(&mut header)?;
        for entry in &header.entries {
            element_count(&entry.dims)
                .map_err(|error| in_tensor(&entry.key)(error.with_kind(ErrorKind::Format)))?;
        }
        Ok((Self { bytes, entries: header.entries, preloaded: Vec::new() }, stored))
    }

    /// Reads the wanted entries into one buffer, each aligned whatever its place in the file.
    pub(super) fn preload(&mut self, is_wanted: &[bool]) -> Result<()> {
        let Bytes::File(file) = &self.bytes else { return Ok(()) };
        let range_of = |entry: &Entry| FileRange {
            start: entry.bytes.start,
            len: size_of_range(&entry.bytes),
            alignment: entry.file_dtype.bits.div_ceil(8).into(),
        };
        let is_wanted = &is_wanted[..self.entries.len()];
        let wanted = self.entries.iter().zip(is_wanted).filter(|(_, is_wanted)| **is_wanted);
        let ranges: Vec<_> = wanted.map(|(entry, _)| range_of(entry)).collect();
        let mut read = read_ranges(file, &ranges)?.into_iter();
        self.preloaded =
            is_wanted.iter().map(|&is_wanted| if is_wanted { read.next() } else { None }).collect();
        Ok(())
    }

    pub(super) fn tensor(&self, index: usize) -> Result<DynTensor> {
        let entry = &self.entries[index];
        let Some(dtype) = entry.dtype else {
            bail!(Unsupported, "expected a dtype that extype has, found {}", entry.file_dtype.name);
        };
        let bytes = match self.preloaded.get(index) {
            Some(Some(bytes)) => bytes.clone(),
            _ => self.bytes.tensor(&entry.bytes)?,
        };
        let tensor = match dtype {
            DType::String => read_strings(&entry.dims, bytes.as_slice()?),
            _ => bytes.reinterpret(dtype, &entry.dims),
        };
        // A bool that is neither 0 nor 1 is the file's fault, not the caller's.
        tensor.map_err(|error| {
            if error.kind() == ErrorKind::Invalid { error.with_kind(ErrorKind::Format) } else { error }
        })
    }
}
