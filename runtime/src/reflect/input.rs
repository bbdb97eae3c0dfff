//! The bytes of a file, and making tensors of them.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail, cannot};
use crate::base::text::brief;
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{
    DimVec, DynTensor, FileRange, InspectPiece, element_count, inspect_in_memory, read_exact_at,
    read_ranges,
};

/// A file to load from, or its bytes. Parse a header through [`Read`] and [`Seek`], which are not
/// buffered, and then ask for [`tensors`](Self::tensors). A clone is cheap, and has a position of its own.
///
/// ```
/// use extype::reflect::Input;
/// use extype::{DType, TensorSpec};
///
/// let input = Input::from_bytes(b"header\x07\x09");
/// let tensors = input.tensors(&[(6, TensorSpec::new(DType::U8, [2]))])?;
/// assert_eq!(tensors[0].as_slice::<u8>()?, [7, 9]);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone)]
pub struct Input<'a> {
    bytes: Bytes<'a>,
    size: u64,
    position: u64,
}

#[derive(Clone)]
enum Bytes<'a> {
    File(Arc<File>),
    #[cfg_attr(not(feature = "safetensors"), expect(dead_code))]
    Mapped(DynTensor),
    Borrowed(&'a [u8]),
}

/// Opens a regular file. Opening a pipe could block for ever.
pub(crate) fn open_file(path: &Path) -> Result<File> {
    let kind = fs::metadata(path).map_err(cannot("open the file"))?;
    if !kind.is_file() {
        let found = if kind.is_dir() {
            "a folder"
        } else {
            "a pipe or a device"
        };
        bail!(Io, "expected a regular file, found {found}");
    }
    File::open(path).map_err(cannot("open the file"))
}

impl<'a> Input<'a> {
    /// Opens a file, and reads nothing yet.
    ///
    /// # Errors
    ///
    /// If it cannot be opened, or is not a regular file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let file = open_file(path.as_ref())?;
        let size = file.metadata().map_err(cannot("open the file"))?.len();
        Ok(Self {
            bytes: Bytes::File(file.into()),
            size,
            position: 0,
        })
    }

    /// The bytes of a file. Tensors are copied out of them.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self {
            bytes: Bytes::Borrowed(bytes),
            size: bytes.len() as u64,
            position: 0,
        }
    }

    /// Tensors point into the mapping, where they are aligned.
    #[cfg(feature = "safetensors")]
    pub(crate) fn mapped(mapping: memmap2::Mmap) -> Self {
        Self {
            size: mapping.len() as u64,
            bytes: Bytes::Mapped(DynTensor::flat(mapping)),
            position: 0,
        }
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Reads tensors whose elements lie here, row-major and in this machine's byte order. Each is given by
    /// its offset, and a spec with its dtype and all its sizes.
    ///
    /// From a file they are read straight into one buffer, which they share. A large one is filled by
    /// several threads.
    ///
    /// # Errors
    ///
    /// If a spec is not fully known or is of strings, a tensor does not lie inside the file, a bool is neither
    /// 0 nor 1, or the read fails. Nothing is allocated for a tensor that the file does not hold.
    pub fn tensors(&self, tensors: &[(u64, TensorSpec)]) -> Result<Vec<DynTensor>> {
        self.read_tensors(tensors, None)
    }

    /// Like [`tensors`](Self::tensors), and shows `inspect` each piece of the file with its offset,
    /// while that is still in the processor's cache. So a checksum needs no pass of its own. The
    /// pieces come in any order and on several threads, and one may span neighbouring tensors.
    ///
    /// # Errors
    ///
    /// As for [`tensors`](Self::tensors).
    pub fn tensors_inspected(
        &self,
        tensors: &[(u64, TensorSpec)],
        inspect: impl Fn(u64, &[u8]) + Sync,
    ) -> Result<Vec<DynTensor>> {
        self.read_tensors(tensors, Some(&inspect))
    }

    fn read_tensors(
        &self,
        tensors: &[(u64, TensorSpec)],
        inspect: Option<InspectPiece<'_>>,
    ) -> Result<Vec<DynTensor>> {
        let ranges = tensors
            .iter()
            .map(|(offset, spec)| self.range_of(*offset, spec).map_err(naming(spec)));
        let bytes = self.ranges(&ranges.collect::<Result<Vec<_>>>()?, inspect)?;
        let specs = tensors.iter().map(|(_, spec)| spec);
        bytes
            .into_iter()
            .zip(specs)
            .map(|(bytes, spec)| typed(&bytes, spec).map_err(naming(spec)))
            .collect()
    }

    /// Ranges that are known to lie in the file, each as a tensor of bytes.
    pub(crate) fn ranges(
        &self,
        ranges: &[FileRange],
        inspect: Option<InspectPiece<'_>>,
    ) -> Result<Vec<DynTensor>> {
        let in_memory = ranges.iter().map(|range| (range.start as usize, range.len));
        let tensors: Vec<_> = match &self.bytes {
            Bytes::File(file) => return read_ranges(file, ranges, inspect.unwrap_or(&|_, _| {})),
            Bytes::Mapped(all) => in_memory
                .map(|(start, len)| all.window(start, DimVec::new(&[len])))
                .collect(),
            Bytes::Borrowed(all) => in_memory
                .map(|(start, len)| DynTensor::from_bytes(DType::U8, [len], &all[start..][..len]))
                .collect::<Result<_>>()?,
        };
        if let Some(inspect) = inspect {
            for (range, tensor) in ranges.iter().zip(&tensors) {
                inspect_in_memory(tensor.as_slice()?, range.start, inspect);
            }
        }
        Ok(tensors)
    }

    /// One range that is known to lie in the file.
    #[cfg(feature = "safetensors")]
    pub(crate) fn range(&self, start: u64, len: u64) -> Result<DynTensor> {
        Ok(self
            .ranges(&[FileRange::new(start, len, 1)], None)?
            .swap_remove(0))
    }

    fn range_of(&self, start: u64, spec: &TensorSpec) -> Result<FileRange> {
        let (dtype, dims) = layout_of(spec)?;
        let len = element_count(dims)? as u128 * dtype.stride() as u128;
        let end = u128::from(start) + len;
        if end > self.size.into() {
            bail!(
                Format,
                "the file is truncated: expected at least {end} bytes, found {}",
                self.size
            );
        }
        Ok(FileRange::new(start, len as u64, dtype.stride()))
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.size);
        let len = (self.size - start).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..len];
        match &self.bytes {
            Bytes::File(file) => read_exact_at(file, buffer, start)?,
            Bytes::Mapped(all) => {
                buffer.copy_from_slice(&all.as_bytes().unwrap_or_default()[start as usize..][..len])
            }
            Bytes::Borrowed(all) => buffer.copy_from_slice(&all[start as usize..][..len]),
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("size", &self.size)
            .field("position", &self.position)
            .finish()
    }
}

/// Makes a tensor whose bytes `write` gives, row-major and in this machine's byte order. They start as
/// zeros, and are not copied afterwards. It is for elements that a file holds compressed or in another order.
///
/// ```
/// use extype::{DType, Tensor, reflect};
///
/// let tensor = reflect::write_tensor(DType::Bool, &[2], |bytes| Ok(bytes[1] = 1))?;
/// assert_eq!(tensor, Tensor::from([false, true]).into());
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// The error of `write`. Also if the dtype is `String`, the memory cannot be had, or a bool is neither 0 nor 1.
pub fn write_tensor(
    dtype: DType,
    dims: &[usize],
    write: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<DynTensor> {
    let spec = TensorSpec::new(dtype, TensorShape::try_from(dims)?);
    layout_of(&spec)?;
    typed(
        &DynTensor::written(element_count(dims)?, dtype.stride(), write)?,
        &spec,
    )
}

fn naming(spec: &TensorSpec) -> impl Fn(Error) -> Error {
    |error| match spec.name() {
        "" => error,
        name => error.context(format_args!("tensor `{}`", brief(name))),
    }
}

fn layout_of(spec: &TensorSpec) -> Result<(DType, &[usize])> {
    let fixed = spec
        .dtype
        .filter(|dtype| dtype.size_in_bytes().is_some())
        .zip(spec.shape.as_fully_defined());
    fixed.ok_or_else(|| {
        Error::mismatch(
            ErrorKind::Invalid,
            "a dtype of fixed size and every dim",
            spec,
        )
    })
}

fn typed(bytes: &DynTensor, spec: &TensorSpec) -> Result<DynTensor> {
    let (dtype, dims) = layout_of(spec)?;
    bytes.reinterpret(dtype, dims).map_err(blame_the_file)
}

/// A bool that is neither 0 nor 1 is the file's fault, not the caller's.
pub(crate) fn blame_the_file(error: Error) -> Error {
    if error.kind() == ErrorKind::Invalid {
        error.with_kind(ErrorKind::Format)
    } else {
        error
    }
}
