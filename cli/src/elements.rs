//! The elements of tensors of any dtype as plain numbers, a piece at a time.

use extype::reflect::{Content, Entry};
use extype::{DType, DynTensor, ErrorKind, Result};
use rayon::prelude::*;

use crate::source::checkpoint::Contents;

/// Elements in a piece. It stays in the processor's cache, even when it is widened.
const PIECE: usize = 16 << 10;

/// Integers and bools.
pub fn is_whole(dtype: DType) -> bool {
    !dtype.is_float() && !matches!(dtype, DType::C64 | DType::C128 | DType::String)
}

/// The values of an entry, or `None` for packed floats that extype knows only as bytes.
pub fn values(contents: &Contents, entry: &Entry) -> Result<Option<DynTensor>> {
    match entry.content {
        Content::Packed { .. } | Content::Quantized { .. } => {
            match contents.checkpoint.read_as(&entry.key, DType::F32) {
                Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
                read => read.map(Some),
            }
        }
        Content::Tensor(_) | Content::Scalar(_) => contents.read(entry).map(Some),
        _ => Ok(None),
    }
}

/// The results of `work` on each piece of some tensors of one length, in order. The pieces are
/// shared among threads.
pub fn by_piece<R: Send, const N: usize>(
    tensors: [&DynTensor; N],
    work: impl Fn(&[DynTensor]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let len = tensors[0].len();
    let piece = |number: usize| {
        let range = number * PIECE..len.min((number + 1) * PIECE);
        let pieces = tensors.map(|tensor| tensor.reshape([len])?.slice(range.clone()));
        work(&pieces.into_iter().collect::<Result<Vec<_>>>()?)
    };
    (0..len.div_ceil(PIECE))
        .into_par_iter()
        .map(piece)
        .collect()
}
