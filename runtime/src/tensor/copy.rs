//! Copying bytes into memory that is not initialised: quickly if they are few, and on threads if many.

use std::convert::Infallible;
use std::mem::MaybeUninit;

use super::{DynTensor, threads};

type Uninit = [MaybeUninit<u8>];

/// Fills `to` with `from`.
#[inline]
pub(super) fn write(to: &mut Uninit, from: &[u8]) {
    assert!(to.len() == from.len(), "a copy fills its target");
    write_with(to, from.len(), [from], Some, <[_]>::copy_from_slice);
}

/// Writes the first `len` bytes of each part from the start of `to`, until `bytes_of` gives none for one.
/// Gives the number of parts written.
#[inline(always)]
pub(super) fn write_each<'a, Part>(
    to: &mut Uninit,
    len: usize,
    parts: impl IntoIterator<Item = Part>,
    bytes_of: impl Fn(Part) -> Option<&'a [u8]>,
) -> usize {
    // Small tensors are common, and a copy of constant size needs no call.
    match len {
        1 => write_with(to, 1, parts, bytes_of, write_ends::<1>),
        2..4 => write_with(to, len, parts, bytes_of, write_ends::<2>),
        4 => write_with(to, 4, parts, bytes_of, write_ends::<4>),
        8 => write_with(to, 8, parts, bytes_of, write_ends::<8>),
        5..8 => write_with(to, len, parts, bytes_of, write_ends::<4>),
        9..16 => write_with(to, len, parts, bytes_of, write_ends::<8>),
        16..32 => write_with(to, len, parts, bytes_of, write_ends::<16>),
        32..64 => write_with(to, len, parts, bytes_of, write_ends::<32>),
        64..128 => write_with(to, len, parts, bytes_of, write_ends::<64>),
        _ => write_with(to, len, parts, bytes_of, <[_]>::copy_from_slice),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn write_with<'a, Part>(
    mut to: &mut Uninit,
    len: usize,
    parts: impl IntoIterator<Item = Part>,
    bytes_of: impl Fn(Part) -> Option<&'a [u8]>,
    copy: impl Fn(&mut Uninit, &Uninit),
) -> usize {
    let mut count = 0;
    for part in parts {
        let Some(bytes) = bytes_of(part) else { break };
        let bytes = &bytes[..len];
        // SAFETY: `MaybeUninit<u8>` has the layout of `u8`, and the slice is only read.
        let bytes = unsafe { &*(std::ptr::from_ref(bytes) as *const Uninit) };
        let (head, rest) = to.split_at_mut(len);
        copy(head, bytes);
        to = rest;
        count += 1;
    }
    count
}

/// Copies the first `N` bytes and the last `N`, which is all of up to twice as many.
#[inline(always)]
fn write_ends<const N: usize>(to: &mut Uninit, from: &Uninit) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..][..N].copy_from_slice(&from[last..]);
}

/// Writes the rows of `N` bytes at `indices`, for each block of `size` rows. Gives the number of bytes written.
pub(super) fn gather_rows<const N: usize>(
    to: &mut Uninit,
    from: &[u8],
    size: usize,
    indices: &[usize],
) -> usize {
    let blocks = from.as_chunks::<N>().0.chunks_exact(size);
    let mut written = 0;
    for (to, block) in to
        .as_chunks_mut::<N>()
        .0
        .chunks_exact_mut(indices.len())
        .zip(blocks)
    {
        for (to, &index) in to.iter_mut().zip(indices) {
            *to = block[index].map(MaybeUninit::new);
        }
        written += N * indices.len();
    }
    written
}

/// Fills `to` with copies of one element.
#[inline]
pub(super) fn fill(to: &mut Uninit, element: &[u8]) {
    fn fill_with<const N: usize>(to: &mut Uninit, element: &[u8]) {
        let element: [_; N] = std::array::from_fn(|at| MaybeUninit::new(element[at]));
        to.as_chunks_mut().0.fill(element);
    }
    match element.len() {
        1 => fill_with::<1>(to, element),
        2 => fill_with::<2>(to, element),
        4 => fill_with::<4>(to, element),
        8 => fill_with::<8>(to, element),
        size => to.chunks_mut(size).for_each(|to| write(to, element)),
    }
}

/// A tensor's bytes, if they are too many to be in the processor's cache. Then [`prefetch`] pays.
#[inline]
pub(super) fn uncached_bytes(tensor: &DynTensor) -> Option<&[u8]> {
    tensor.as_bytes().filter(|bytes| bytes.len() >= 8 << 20)
}

/// Starts to fetch `bytes` into the cache, up to a page of them: past that, the processor sees the pattern itself.
#[inline]
pub(super) fn prefetch(
    #[allow(unused_variables, reason = "only x86-64 has a stable hint")] bytes: &[u8],
) {
    #[cfg(target_arch = "x86_64")]
    for cache_line in bytes[..bytes.len().min(4096)].chunks(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(cache_line.as_ptr().cast()) };
    }
}

/// Fills `to` with `parts`, on as many threads as pay. Each part comes with the offset at which it ends,
/// and the last ends where `to` does.
pub(super) fn write_parallel(to: &mut Uninit, parts: &[(&[u8], usize)]) {
    let total = to.len();
    let piece_size = threads::piece_size(total);
    let Ok(()) = threads::try_each(
        total,
        to.chunks_mut(piece_size).enumerate(),
        |(number, piece)| {
            write_piece(piece, number * piece_size, parts);
            Ok::<(), Infallible>(())
        },
    );
}

fn write_piece(mut piece: &mut Uninit, mut offset: usize, parts: &[(&[u8], usize)]) {
    let mut next = parts.partition_point(|&(_, end)| end <= offset);
    while !piece.is_empty() {
        let (part, end) = parts[next];
        let unwritten = &part[part.len() - (end - offset)..];
        let (head, rest) = piece.split_at_mut(unwritten.len().min(piece.len()));
        write(head, &unwritten[..head.len()]);
        offset += head.len();
        piece = rest;
        next += 1;
    }
}
