//! The elements of tensors of any dtype as plain numbers, a piece at a time.

use std::ops::Range;

use extype::reflect::{Content, Entry};
use extype::{Complex, DType, DynTensor, Element, Result, Tensor};
use rayon::prelude::*;

use crate::source::checkpoint::Contents;

/// Elements in a piece. It stays in the processor's cache, even when it is widened.
const PIECE: usize = 16 << 10;

pub fn is_complex(dtype: DType) -> bool {
    matches!(dtype, DType::C64 | DType::C128)
}

/// Integers and bools.
pub fn is_whole(dtype: DType) -> bool {
    !dtype.is_float() && !is_complex(dtype) && dtype != DType::String
}

/// The values of an entry, or `None` for packed floats that extype knows only as bytes.
pub fn values(contents: &Contents, entry: &Entry) -> Result<Option<DynTensor>> {
    match entry.content {
        Content::Packed {
            dtype: "F4" | "F8_E8M0",
            ..
        } => contents
            .checkpoint
            .read_as(&entry.key, DType::F32)
            .map(Some),
        Content::Tensor(_) | Content::Scalar(_) => contents.read(entry).map(Some),
        _ => Ok(None),
    }
}

/// The results of `work` on each piece of `len` elements, in order. The pieces are shared among threads.
pub fn by_piece<R: Send>(
    len: usize,
    work: impl Fn(Range<usize>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let piece = |number: usize| work(number * PIECE..len.min((number + 1) * PIECE));
    (0..len.div_ceil(PIECE))
        .into_par_iter()
        .map(piece)
        .collect()
}

pub fn piece<T: Element>(tensor: &DynTensor, range: Range<usize>) -> Result<Tensor<T>> {
    tensor
        .reshape([tensor.len()])?
        .slice(range)?
        .cast(T::DTYPE)?
        .try_into()
}

/// Of a tensor that [`is_whole`]. Past 2^53, neighbours would be one float.
pub fn integers(tensor: &DynTensor, range: Range<usize>) -> Result<Vec<i128>> {
    fn widened<T: Copy + Into<i128>>(narrow: &[T]) -> Vec<i128> {
        narrow.iter().map(|&number| number.into()).collect()
    }
    Ok(match tensor.dtype() {
        DType::U64 => widened(piece::<u64>(tensor, range)?.as_slice()),
        _ => widened(piece::<i64>(tensor, range)?.as_slice()),
    })
}

pub fn show_scalar(value: &DynTensor) -> String {
    fn shown<T: Element>(value: &DynTensor) -> Result<String> {
        Ok(format!("{:?}", piece::<T>(value, 0..1)?.as_slice()[0]))
    }
    let text = match value.dtype() {
        DType::String => shown::<String>(value),
        DType::Bool => shown::<bool>(value),
        DType::F64 => shown::<f64>(value),
        dtype if dtype.is_float() => shown::<f32>(value),
        dtype if is_complex(dtype) => {
            piece::<Complex<f64>>(value, 0..1).map(|one| one.as_slice()[0].to_string())
        }
        _ => integers(value, 0..1).map(|one| one[0].to_string()),
    };
    text.unwrap_or_else(|error| error.to_string())
}
