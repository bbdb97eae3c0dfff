//! The two containers: where the pickle is, and where each storage's bytes are.
//!
//! Since PyTorch 1.6 a file is a zip archive of `NAME/data.pkl` and a `NAME/data/KEY` for each
//! storage. Before, it was five pickles and then the storages, each after its count of elements.

use std::collections::HashMap;
use std::io::{BufReader, Read, Seek, SeekFrom};

use extype::reflect::Input;
use extype::{Error, ErrorKind, Result};

use super::super::arrays::{Archive, ArchiveMember, malformed, naming, unreadable};
use super::pickle::{Pickle, PickleObject};

/// The number that the older format starts with, as a pickle spells it.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The same in pickle protocol 1.
const LEGACY_MAGIC_AS_TEXT: &[u8] = b"L119547037146038801333356L\n";

const PICKLE: &str = "/data.pkl";

/// A key is an address in digits. One long string could be named, and hashed, again and again.
const LONGEST_KEY: usize = 64;

/// PyTorch compresses nothing, but an archive may have been packed again. Past 1 MiB, its pickle
/// may be this many times the size of the whole file.
const GREATEST_RATIO: u64 = 16;

pub(super) struct Storages<'a> {
    pub(super) archive: Archive<'a>,
    /// By a storage's key, its position among the archive's members.
    positions: HashMap<String, usize>,
    pub(super) is_big_endian: bool,
}

pub(crate) fn is_legacy(start: &[u8]) -> bool {
    let mut windows = start.windows(LEGACY_MAGIC.len());
    start.starts_with(LEGACY_MAGIC_AS_TEXT)
        || (start.starts_with(&[0x80]) && windows.any(|window| window == LEGACY_MAGIC))
}

/// The position of the one pickle, and the folder that holds it.
fn find_pickle(archive: &Archive<'_>) -> Option<(usize, String)> {
    let folders = archive
        .members
        .iter()
        .map(|member| member.name.strip_suffix(PICKLE));
    let mut pickles = folders
        .enumerate()
        .filter_map(|(position, folder)| Some((position, format!("{}/", folder?))));
    pickles.next().filter(|_| pickles.next().is_none())
}

impl<'a> Storages<'a> {
    /// The position of the storage that a pickle gives this key and size.
    pub(super) fn find(&self, key: &str, size: u64) -> Result<usize> {
        let position = self.positions.get(key).copied();
        match position.map(|position| (position, self.archive.members[position].size)) {
            Some((position, found)) if found == size => Ok(position),
            Some((_, found)) => Err(malformed(format_args!(
                "expected {size} bytes in the storage `{key:.80}`, found {found}"
            ))),
            None => Err(malformed(format_args!(
                "expected the storage `{key:.80}`, found none"
            ))),
        }
    }

    pub(super) fn of_archive(mut archive: Archive<'a>) -> Result<(Pickle, Self)> {
        let (position, folder) = find_pickle(&archive)
            .ok_or_else(|| malformed("expected one `data.pkl` in the archive, found several"))?;
        let size = archive.members[position].size;
        let limit = archive
            .input
            .size()
            .saturating_mul(GREATEST_RATIO)
            .max(1 << 20);
        if size > limit {
            let message = format_args!(
                "expected a pickle of at most {limit} bytes, found one that inflates to {size}"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // After `set_crc32_options(False)`, PyTorch writes 0 for every checksum.
        if archive
            .members
            .iter()
            .all(|member| member.checksum == Some(0))
        {
            archive
                .members
                .iter_mut()
                .for_each(|member| member.checksum = None);
        }
        let pickle = archive.read(position, |from| Pickle::read(&mut BufReader::new(from)))?;

        let mut positions = HashMap::new();
        let mut is_big_endian = false;
        for (index, member) in archive.members.iter().enumerate() {
            let name = member.name.strip_prefix(&folder).unwrap_or_default();
            if let Some(key) = name.strip_prefix("data/") {
                positions.insert(key.to_owned(), index);
            } else if name == "byteorder" {
                is_big_endian = archive.read(index, says_big_endian)?;
            }
        }
        Ok((
            pickle,
            Self {
                archive,
                positions,
                is_big_endian,
            },
        ))
    }

    /// The older format is little-endian wherever it was written.
    pub(super) fn of_legacy(input: Input<'a>) -> Result<(Pickle, Self)> {
        let mut from = BufReader::new(input.clone());
        // The magic number, a version that never changed, and the sizes of the machine's integers.
        for _ in 0..3 {
            Pickle::read(&mut from)?;
        }
        let pickle = Pickle::read(&mut from)?;
        let keys = Pickle::read(&mut from)?;
        let mut position = from.stream_position().map_err(unreadable)?;

        // A storage inside an object that is not understood takes its room too.
        let named = pickle.objects.iter().filter_map(|object| match object {
            PickleObject::Persistent(name) => pickle.storage(*name),
            _ => None,
        });
        let widths: HashMap<&str, usize> = named
            .filter(|storage| storage.key.len() <= LONGEST_KEY)
            .map(|storage| (storage.key, storage.width))
            .collect();
        let (mut members, mut positions) = (Vec::new(), HashMap::new());
        for &key in keys.sequence(keys.root).unwrap_or_default() {
            let key = keys.text(key).unwrap_or_default();
            let width = widths
                .get(key)
                .ok_or_else(unknown_storage)
                .map_err(naming("storage", key))?;
            let (start, size) = locate(&input, position, *width).map_err(naming("storage", key))?;
            positions.insert(key.to_owned(), members.len());
            members.push(ArchiveMember::plain(start, size));
            position = start + size;
        }
        if position < input.size() {
            let size = input.size();
            return Err(malformed(format_args!(
                "expected the file to end with its last storage, at {position} bytes, found {size}"
            )));
        }
        let archive = Archive::plain(input, members);
        Ok((
            pickle,
            Self {
                archive,
                positions,
                is_big_endian: false,
            },
        ))
    }
}

fn unknown_storage() -> Error {
    let line = "torch.save(torch.load(path, weights_only=True), new_path)";
    malformed(format_args!(
        "expected a whole storage of a known class, found another; Python converts the file with `{line}`"
    ))
}

/// The start and the size of the storage whose count is at `position`.
fn locate(input: &Input<'_>, position: u64, width: usize) -> Result<(u64, u64)> {
    let mut count = [0; 8];
    let mut from = input.clone();
    from.seek(SeekFrom::Start(position))
        .and_then(|_| from.read_exact(&mut count))
        .map_err(unreadable)?;
    let start = position + count.len() as u64;
    let size = u64::from_le_bytes(count).saturating_mul(width as u64);
    if size > input.size() - start {
        let end = u128::from(start) + u128::from(size);
        return Err(malformed(format_args!(
            "the file is truncated: expected at least {end} bytes, found {}",
            input.size()
        )));
    }
    Ok((start, size))
}

fn says_big_endian(from: &mut dyn Read) -> Result<bool> {
    match std::io::read_to_string(from.take(16))
        .map_err(unreadable)?
        .as_str()
    {
        "little" => Ok(false),
        "big" => Ok(true),
        other => Err(malformed(format_args!(
            "expected the byte order `little` or `big`, found {other:?}"
        ))),
    }
}
