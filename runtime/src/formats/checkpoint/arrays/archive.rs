//! A file as a list of members: a zip archive whose sizes have been held to the file's, or plain
//! ranges.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::OnceLock;

use crc32fast::Hasher;
use extype::Result;
use extype::reflect::Input;
use zip::read::{ArchiveOffset, Config};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive, ZipReadOptions};

use super::{malformed, naming, unreadable};

/// Deflate cannot make more bytes of one than this.
const GREATEST_RATIO: u64 = 1032;

pub(crate) struct Archive<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) members: Vec<ArchiveMember>,
    directory: Option<ZipArchive<BufReader<Input<'a>>>>,
}

pub(crate) struct ArchiveMember {
    pub(crate) name: String,
    /// Once it is decompressed.
    pub(crate) size: u64,
    /// Where its bytes lie in the file, unless they are compressed.
    pub(crate) start: Option<u64>,
    /// The CRC-32 of its bytes, if the file has one.
    pub(crate) checksum: Option<u32>,
    /// A member that holds many tensors is summed only once.
    verified: OnceLock<()>,
}

impl ArchiveMember {
    /// A range of a file that is no zip archive.
    pub(crate) fn plain(start: u64, size: u64) -> Self {
        Self {
            name: String::new(),
            size,
            start: Some(start),
            checksum: None,
            verified: OnceLock::new(),
        }
    }

    pub(super) fn needs_verifying(&self) -> bool {
        self.checksum.is_some() && self.verified.get().is_none()
    }

    /// `sum` has taken in all of the member.
    pub(super) fn verify(&self, sum: Hasher) -> Result<()> {
        let found = sum.finalize();
        if let Some(expected) = self.checksum.filter(|&expected| expected != found) {
            return Err(malformed(format_args!(
                "the data is damaged: expected the checksum {expected:08x}, found {found:08x}"
            )));
        }
        self.verified.get_or_init(|| ());
        Ok(())
    }
}

/// Adds all that is read through it to a checksum.
pub(super) struct SummingReader<'a>(pub(super) &'a mut dyn Read, pub(super) &'a mut Hasher);

impl Read for SummingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A piece is summed while it is still in the processor's cache.
        let len = buffer.len().min(256 << 10);
        let count = self.0.read(&mut buffer[..len])?;
        self.1.update(&buffer[..count]);
        Ok(count)
    }
}

pub(super) fn skip(from: impl Read) -> Result<()> {
    let skipped = io::copy(
        &mut BufReader::with_capacity(32 << 10, from),
        &mut io::sink(),
    );
    skipped.map(drop).map_err(unreadable)
}

fn bad_archive(error: ZipError) -> extype::Error {
    match error {
        ZipError::Io(error) => unreadable(error),
        other => malformed(format_args!("the archive is truncated or damaged: {other}")),
    }
}

impl<'a> Archive<'a> {
    pub(crate) fn plain(input: Input<'a>, members: Vec<ArchiveMember>) -> Self {
        Self {
            input,
            members,
            directory: None,
        }
    }

    pub(crate) fn open(input: Input<'a>) -> Result<Self> {
        let config = Config {
            archive_offset: ArchiveOffset::Known(0),
        };
        // Each member's header is a small read of its own.
        let buffered = BufReader::with_capacity(512, input.clone());
        let mut directory = ZipArchive::with_config(config, buffered).map_err(bad_archive)?;
        if directory.has_duplicate_names() {
            return Err(malformed(
                "expected each name once in the archive, found a duplicate",
            ));
        }
        // Members that share bytes are how a small archive expands without bound.
        if directory.has_overlapping_entries().map_err(bad_archive)? {
            return Err(malformed(
                "expected members that lie apart and inside the archive, found an overlap",
            ));
        }
        check_end(&mut directory, &input)?;
        let members = (0..directory.len()).map(|index| member(&mut directory, index));
        Ok(Self {
            input,
            members: members.collect::<Result<_>>()?,
            directory: Some(directory),
        })
    }

    /// Lends the decompressed bytes of a member, and does not verify them.
    pub(crate) fn peek<R>(
        &self,
        index: usize,
        read: impl FnOnce(&mut dyn Read) -> Result<R>,
    ) -> Result<R> {
        let ArchiveMember { start, size, .. } = self.members[index];
        let (None, Some(directory)) = (start, &self.directory) else {
            return read(&mut self.input_at(start.unwrap_or(0))?.take(size));
        };
        let mut input = self.input.clone();
        let entry = directory.by_index_data(index).map_err(bad_archive)?;
        let inflated = entry.with_reader(&mut input, ZipReadOptions::new().ignore_crc32(true));
        read(&mut inflated.map_err(bad_archive)?.take(size))
    }

    /// Like [`peek`](Self::peek), and then holds all of the member to its checksum.
    pub(crate) fn read<R>(
        &self,
        index: usize,
        read: impl FnOnce(&mut dyn Read) -> Result<R>,
    ) -> Result<R> {
        let member = &self.members[index];
        if !member.needs_verifying() {
            return self.peek(index, read);
        }
        self.peek(index, |from| {
            let mut sum = Hasher::new();
            let result = read(&mut SummingReader(from, &mut sum))?;
            skip(SummingReader(from, &mut sum))?;
            member.verify(sum).map(|()| result)
        })
    }

    pub(crate) fn input_at(&self, offset: u64) -> Result<Input<'a>> {
        let mut input = self.input.clone();
        input.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        Ok(input)
    }
}

/// Holds the directory to ending after the members that it counts, and the file to holding no
/// second archive. The zip crate would list a part of either, and say nothing.
fn check_end(directory: &mut ZipArchive<BufReader<Input<'_>>>, input: &Input<'_>) -> Result<()> {
    // A record starts with 4 bytes that tell its kind, and has the lengths of its texts at fixed
    // places.
    let record_at = |position: u64| {
        let mut record = Vec::new();
        let mut input = input.clone();
        input.seek(SeekFrom::Start(position))?;
        input.take(46).read_to_end(&mut record)?;
        record.resize(46, 0);
        io::Result::Ok(record)
    };
    let length =
        |record: &[u8], at: usize| u64::from(u16::from_le_bytes([record[at], record[at + 1]]));
    let miscounted = |count: usize| {
        malformed(format_args!(
            "the archive is damaged: expected the {count} members that it counts, found more"
        ))
    };
    let mut position = 0;
    if let Some(last) = directory.len().checked_sub(1) {
        position = directory
            .by_index_raw(last)
            .map_err(bad_archive)?
            .central_header_start();
        let record = record_at(position).map_err(unreadable)?;
        position += 46 + length(&record, 28) + length(&record, 30) + length(&record, 32);
    } else if record_at(0).map_err(unreadable)?.starts_with(b"PK\x03\x04") {
        return Err(miscounted(0));
    }
    // The end is one record, or three in an archive of 64 bits.
    for _ in 0..4 {
        let record = record_at(position).map_err(unreadable)?;
        position += match &record[..4] {
            b"PK\x06\x06" => 12 + length(&record, 4),
            b"PK\x06\x07" => 20,
            b"PK\x05\x06" => 22 + length(&record, 20),
            b"PK\x01\x02" => return Err(miscounted(directory.len())),
            b"PK\x03\x04" => {
                return Err(malformed(
                    "expected one archive, found several end to end, as in a `.distcp` file; \
                     `torch.distributed.checkpoint.format_utils.dcp_to_torch_save` joins those",
                ));
            }
            _ => break,
        };
    }
    Ok(())
}

fn member(directory: &mut ZipArchive<BufReader<Input<'_>>>, index: usize) -> Result<ArchiveMember> {
    let file = directory.by_index_raw(index).map_err(bad_archive)?;
    let name = file.name().map_err(bad_archive)?.into_owned();
    let size = file.size();
    let held = file.compressed_size();
    let start = match file.compression() {
        _ if file.encrypted() => Err(malformed("expected plain bytes, found encrypted ones")),
        CompressionMethod::STORE if size == held => Ok(file.data_start()),
        CompressionMethod::DEFLATE if size <= held.saturating_mul(GREATEST_RATIO) => Ok(None),
        CompressionMethod::STORE | CompressionMethod::DEFLATE => Err(malformed(format_args!(
            "expected a size that {held} bytes can hold, found {size}"
        ))),
        other => Err(malformed(format_args!(
            "expected no compression or deflate, found {other}"
        ))),
    };
    Ok(ArchiveMember {
        start: start.map_err(naming("member", &name))?,
        name,
        size,
        checksum: Some(file.crc32()),
        verified: OnceLock::new(),
    })
}
