//! A zip archive whose sizes have been held to the file's.

use std::io::{BufReader, Read};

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
    pub(crate) members: Vec<Member>,
    directory: ZipArchive<BufReader<Input<'a>>>,
}

pub(crate) struct Member {
    pub(crate) name: String,
    /// Once it is decompressed.
    pub(crate) size: u64,
    /// Where its bytes lie in the file, unless they are compressed.
    pub(crate) start: Option<u64>,
    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    pub(crate) checksum: u32,
}

fn bad_archive(error: ZipError) -> extype::Error {
    match error {
        ZipError::Io(error) => unreadable(error),
        other => malformed(format_args!("the archive is truncated or damaged: {other}")),
    }
}

impl<'a> Archive<'a> {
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
        let members = (0..directory.len()).map(|index| member(&mut directory, index));
        Ok(Self {
            input,
            members: members.collect::<Result<_>>()?,
            directory,
        })
    }

    /// Lends the decompressed bytes of a member. With `verifies`, reading past their end checks their sum.
    pub(crate) fn read<R>(
        &self,
        index: usize,
        verifies: bool,
        read: impl FnOnce(&mut dyn Read) -> Result<R>,
    ) -> Result<R> {
        let mut input = self.input.clone();
        let options = ZipReadOptions::new().ignore_crc32(!verifies);
        let entry = self.directory.by_index_data(index).map_err(bad_archive)?;
        read(
            &mut entry
                .with_reader(&mut input, options)
                .map_err(bad_archive)?,
        )
    }
}

fn member(directory: &mut ZipArchive<BufReader<Input<'_>>>, index: usize) -> Result<Member> {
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
    Ok(Member {
        start: start.map_err(naming("member", &name))?,
        name,
        size,
        checksum: file.crc32(),
    })
}
