//! Reading parts of a file straight into a tensor's memory.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;

use super::memory::Memory;
use super::threads::HUGE_PAGE;
use super::{DimVec, DynTensor, threads};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result};

/// Is shown each piece of a file just after it is read, with its offset, on any thread.
pub(crate) type InspectPiece<'a> = &'a (dyn Fn(u64, &[u8]) + Sync);

/// Where a run of ranges starts in memory: on a cache line.
const RUN_ALIGNMENT: usize = 64;

/// Some bytes of a file, and the alignment that they need in memory.
#[derive(Clone, Copy)]
pub(crate) struct FileRange {
    pub(crate) start: u64,
    pub(crate) len: usize,
    pub(crate) alignment: usize,
}

impl FileRange {
    pub(crate) fn new(start: u64, len: u64, alignment: usize) -> Self {
        // Too many bytes for this machine are then refused by the allocator.
        Self {
            start,
            len: len.try_into().unwrap_or(usize::MAX),
            alignment,
        }
    }
}

/// Fills `bytes` from an offset. Several threads may read one file so.
pub(crate) fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    // SAFETY: `MaybeUninit<u8>` has the layout of `u8`, and `read_at` writes only initialised bytes.
    let bytes = unsafe { &mut *(std::ptr::from_mut(bytes) as *mut [MaybeUninit<u8>]) };
    read_at(file, bytes, offset)
}

/// Each range as a tensor of bytes. They share one buffer, and neighbours in the file are read at once.
pub(crate) fn read_ranges(
    file: &File,
    ranges: &[FileRange],
    inspect: InspectPiece<'_>,
) -> Result<Vec<DynTensor>> {
    let too_large = || {
        Error::mismatch(
            ErrorKind::Limit,
            "tensors that fit the address space",
            "more",
        )
    };
    let mut extents = Vec::<Extent>::new();
    let mut places = Vec::with_capacity(ranges.len());
    let mut end = 0usize;
    for &FileRange {
        start,
        len,
        alignment,
    } in ranges
    {
        match extents.last_mut() {
            Some(last) if end.is_multiple_of(alignment) && last.from + last.len as u64 == start => {
                last.len = last.len.saturating_add(len)
            }
            _ => {
                end = end
                    .checked_next_multiple_of(RUN_ALIGNMENT)
                    .ok_or_else(too_large)?;
                extents.push(Extent {
                    from: start,
                    to: end,
                    len,
                });
            }
        }
        places.push(end);
        end = end.checked_add(len).ok_or_else(too_large)?;
    }
    let buffer = read_extents(file, &extents, end, inspect)?;
    Ok(ranges
        .iter()
        .zip(places)
        .map(|(range, place)| buffer.window(place, DimVec::new(&[range.len])))
        .collect())
}

/// Shows bytes of a file that are in memory already, in the pieces that a read would give.
pub(crate) fn inspect_in_memory(bytes: &[u8], start: u64, inspect: InspectPiece<'_>) {
    let pages = bytes.chunks(HUGE_PAGE).enumerate();
    let Ok(()) = threads::try_each(bytes.len(), pages, |(number, page)| {
        inspect(start + (number * HUGE_PAGE) as u64, page);
        Ok::<_, std::convert::Infallible>(())
    });
}

/// `len` bytes that go `from` an offset in a file `to` one in memory.
#[derive(Clone, Copy)]
struct Extent {
    from: u64,
    to: usize,
    len: usize,
}

/// A tensor of `len` bytes, filled from `extents`, which ascend in memory and do not overlap there.
/// The bytes between them are zero.
fn read_extents(
    file: &File,
    extents: &[Extent],
    len: usize,
    inspect: InspectPiece<'_>,
) -> Result<DynTensor> {
    let mut memory = Memory::for_bytes(len, 1, false)?;
    fill_all(file, extents, memory.bytes(), inspect).map_err(|error| {
        let ended = error.kind() == io::ErrorKind::UnexpectedEof;
        let cause = if ended {
            "it was shortened while it was being read".into()
        } else {
            error.to_string()
        };
        Error::new(ErrorKind::Io, format_args!("cannot read the file: {cause}")).with_source(error)
    })?;
    // SAFETY: `fill_all` wrote every byte, and any byte is a valid `u8`.
    Ok(unsafe { DynTensor::from_memory(memory, DType::U8, DimVec::new(&[len])) })
}

fn fill_all(
    file: &File,
    extents: &[Extent],
    bytes: &mut [MaybeUninit<u8>],
    inspect: InspectPiece<'_>,
) -> io::Result<()> {
    let len = bytes.len();
    if len < 4 * HUGE_PAGE || !cfg!(all(target_os = "linux", target_pointer_width = "64")) {
        return fill(file, extents, bytes, 0, inspect);
    }
    // Whole huge pages, so that no two threads fault on the same one.
    let pages = bytes.chunks_mut(HUGE_PAGE).enumerate();
    threads::try_each(len, pages, |(number, page)| {
        fill(file, extents, page, number * HUGE_PAGE, inspect)
    })
}

/// Writes all of `bytes`, which start at `position` in the tensor.
fn fill(
    file: &File,
    extents: &[Extent],
    mut bytes: &mut [MaybeUninit<u8>],
    mut position: usize,
    inspect: InspectPiece<'_>,
) -> io::Result<()> {
    let end = position + bytes.len();
    let first = extents.partition_point(|extent| extent.to + extent.len <= position);
    for extent in extents[first..].iter().take_while(|extent| extent.to < end) {
        let (start, stop) = (extent.to.max(position), (extent.to + extent.len).min(end));
        let (gap, rest) = bytes.split_at_mut(start - position);
        let (part, rest) = rest.split_at_mut(stop - start);
        gap.fill(MaybeUninit::new(0));
        let offset = extent.from + (start - extent.to) as u64;
        read_at(file, part, offset)?;
        // SAFETY: `read_at` wrote every byte, and `MaybeUninit<u8>` has the layout of `u8`.
        inspect(offset, unsafe {
            &*(std::ptr::from_ref(part) as *const [u8])
        });
        (bytes, position) = (rest, stop);
    }
    bytes.fill(MaybeUninit::new(0));
    Ok(())
}

/// Writes all of `bytes`, or fails. The standard library reads only into memory that is initialised.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn read_at(file: &File, mut bytes: &mut [MaybeUninit<u8>], mut offset: u64) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    while !bytes.is_empty() {
        let at = libc::off_t::try_from(offset).map_err(io::Error::other)?;
        // SAFETY: the descriptor is open, and the call writes at most `bytes.len()` bytes into `bytes`.
        let count =
            unsafe { libc::pread(file.as_raw_fd(), bytes.as_mut_ptr().cast(), bytes.len(), at) };
        match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => (bytes, offset) = (&mut bytes[count..], offset + count as u64),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
use seek_and_read as read_at;

/// `read_at` for any system. It moves the file's cursor, so threads take turns.
#[cfg(any(test, not(all(target_os = "linux", target_pointer_width = "64"))))]
fn seek_and_read(mut file: &File, bytes: &mut [MaybeUninit<u8>], offset: u64) -> io::Result<()> {
    use std::io::{Read, Seek, SeekFrom};
    use std::sync::Mutex;

    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    bytes.fill(MaybeUninit::new(0));
    // SAFETY: every byte was just written, and `MaybeUninit<u8>` has the layout of `u8`.
    let bytes = unsafe { &mut *(std::ptr::from_mut(bytes) as *mut [u8]) };
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest() -> (File, &'static [u8]) {
        let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
        (
            file,
            include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")),
        )
    }

    #[test]
    fn gaps_are_zero_and_a_short_file_is_an_error() {
        let (file, text) = manifest();
        let extents = [
            Extent {
                from: 5,
                to: 1,
                len: 2,
            },
            Extent {
                from: 0,
                to: 4,
                len: 1,
            },
        ];
        let read = read_extents(&file, &extents, 6, &|_, _| {}).unwrap();
        assert_eq!(
            read.as_bytes().unwrap(),
            [0, text[5], text[6], 0, text[0], 0]
        );
        let past = [Extent {
            from: text.len() as u64 - 1,
            to: 0,
            len: 2,
        }];
        assert!(
            read_extents(&file, &past, 2, &|_, _| {})
                .unwrap_err()
                .to_string()
                .contains("shortened")
        );
    }

    #[test]
    fn the_portable_read_gives_the_same_bytes() {
        let (file, text) = manifest();
        let mut bytes = [MaybeUninit::uninit(); 4];
        seek_and_read(&file, &mut bytes, 3).unwrap();
        // SAFETY: the read wrote them all.
        assert_eq!(bytes.map(|byte| unsafe { byte.assume_init() }), text[3..7]);
        assert!(seek_and_read(&file, &mut bytes, text.len() as u64 - 1).is_err());
    }
}
