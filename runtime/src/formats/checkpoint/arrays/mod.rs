//! What NumPy's and PyTorch's files have in common: a zip archive, and elements in another order.

mod archive;
mod layout;
mod spans;

use std::fmt::Display;
use std::io;

use extype::{DType, Error, ErrorKind, Result, TensorShape, TensorSpec};

pub(crate) use self::archive::{Archive, ArchiveMember};
pub(crate) use self::layout::gather;
#[cfg(feature = "torch")]
pub(crate) use self::layout::swap_bytes;
pub(crate) use self::spans::MemberSpan;

/// NumPy's names for its dtypes of numbers.
pub(crate) const NUMPY_CODES: [(&str, DType); 14] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("u1", DType::U8),
    ("u2", DType::U16),
    ("u4", DType::U32),
    ("u8", DType::U64),
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C64),
    ("c16", DType::C128),
];

pub(crate) fn malformed(message: impl Display) -> Error {
    Error::new(ErrorKind::Format, message)
}

/// Only the system's errors are of the kind `Io`. A decoder's say that the file is malformed.
pub(crate) fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            malformed("the data is truncated: expected more bytes, found its end")
        }
        _ if error.raw_os_error().is_none() => {
            malformed(format_args!("the data is damaged: {error}"))
        }
        _ => Error::new(ErrorKind::Io, format_args!("cannot read the file: {error}"))
            .with_source(error),
    }
}

/// Puts what a file calls something in front of an error, cut to a length that suits a message.
pub(crate) fn naming(what: &str, name: &str) -> impl Fn(Error) -> Error {
    move |error| {
        if name.is_empty() {
            error
        } else {
            error.context(format_args!("{what} `{name:.80}`"))
        }
    }
}

/// The number of elements, if a tensor can have these dims.
pub(crate) fn element_count(dims: &[usize]) -> Result<usize> {
    let count = TensorShape::try_from(dims).and_then(|shape| shape.num_elements());
    count.map(Option::unwrap_or_default).map_err(malformed)
}

pub(crate) fn spec_of(dtype: DType, dims: &[usize]) -> Result<TensorSpec> {
    TensorShape::try_from(dims).map(|shape| TensorSpec::new(dtype, shape))
}
