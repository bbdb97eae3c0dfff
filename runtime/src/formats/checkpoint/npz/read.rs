//! Listing the arrays of an `.npz` or `.npy` file, and reading them.

use extype::reflect::{Content, Entry, Input};
use extype::{DType, DynTensor, Result};

use super::super::arrays::{
    Archive, ArchiveMember, MemberSpan, gather, malformed, naming, spec_of,
};
use super::header::{self, NpyElement, NpyHeader};
use super::strings;

/// Arrays of rank 0 are read with the headers, so that they can fill statics. Past this many bytes
/// of them they are left as tensors, or opening a file could inflate a bomb.
const MOST_SCALAR_BYTES: u64 = 16 << 20;

pub(crate) struct NumpyFile<'a> {
    archive: Archive<'a>,
    /// By entry. It is `None` where the entry cannot be read.
    arrays: Vec<Option<NumpyArray>>,
}

struct NumpyArray {
    member: usize,
    header: NpyHeader,
}

impl NumpyArray {
    /// Whether its elements are a tensor's once they are read.
    fn is_row_major_numbers(&self) -> bool {
        matches!(self.header.element, NpyElement::Number(_)) && !self.header.is_fortran
    }

    fn span(&self) -> MemberSpan {
        let (dtype, per_element) = match self.header.element {
            NpyElement::Number(dtype) => (dtype, 1),
            NpyElement::Text(len) => (DType::U32, len),
            NpyElement::Bytes(len) => (DType::U8, len),
        };
        MemberSpan {
            member: self.member,
            offset: self.header.len,
            dtype,
            count: self.header.dims.iter().product::<usize>() * per_element,
            is_big_endian: self.header.is_big_endian,
        }
    }

    fn read_alone(&self, archive: &Archive<'_>) -> Result<DynTensor> {
        let NpyHeader { dims, element, .. } = &self.header;
        let mut flat = archive.read_span(self.span())?;
        if self.header.is_fortran {
            let strides = Vec::from_iter((0..dims.len()).map(|axis| dims[..axis].iter().product()));
            flat = gather(&flat, element.width(), dims, &strides)?;
        }
        match element {
            NpyElement::Number(_) => flat.reshape(dims),
            _ => strings::read(&self.header, flat.as_bytes().unwrap_or_default()),
        }
    }
}

impl<'a> NumpyFile<'a> {
    /// The one array has the empty key.
    pub(crate) fn of_npy(input: Input<'a>) -> Result<(Vec<Entry>, Self)> {
        let mut whole = ArchiveMember::plain(0, input.size());
        whole.name = ".npy".into();
        Self::of_npz(Archive::plain(input, vec![whole]))
    }

    pub(crate) fn of_npz(archive: Archive<'a>) -> Result<(Vec<Entry>, Self)> {
        let names = || archive.members.iter().map(|member| &member.name);
        if let (Some(name), false) = (names().next(), names().any(|name| name.ends_with(".npy"))) {
            return Err(malformed(format_args!(
                "expected an archive of arrays or tensors, found one with `{name:.80}`"
            )));
        }
        let mut scalar_bytes = MOST_SCALAR_BYTES;
        let (mut entries, mut arrays) = (Vec::new(), Vec::new());
        for (member, name) in names().enumerate().filter(|(_, name)| !name.ends_with('/')) {
            let key = name.strip_suffix(".npy");
            let (content, array) = match key {
                Some(key) => {
                    list(&archive, member, &mut scalar_bytes).map_err(naming("array", key))?
                }
                None => (Content::Unreadable("a file that is no array".into()), None),
            };
            entries.push(Entry::new(key.unwrap_or(name), content));
            arrays.push(array);
        }
        Ok((entries, Self { archive, arrays }))
    }

    /// Reads the arrays at these positions among the entries. The plain ones share one buffer.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let wanted = || {
            positions
                .iter()
                .filter_map(|&position| self.arrays[position].as_ref())
        };
        let together = wanted().filter(|array| array.is_row_major_numbers());
        let spans: Vec<_> = together.map(NumpyArray::span).collect();
        let mut read = self.archive.read_spans(&spans)?.into_iter();
        let finish = |array: &NumpyArray| match array.is_row_major_numbers().then(|| read.next()) {
            Some(Some(flat)) => flat.reshape(&array.header.dims),
            _ => array.read_alone(&self.archive),
        };
        wanted().map(finish).collect()
    }
}

/// `scalar_bytes` is what may still be read of arrays of rank 0.
fn list(
    archive: &Archive<'_>,
    member: usize,
    scalar_bytes: &mut u64,
) -> Result<(Content, Option<NumpyArray>)> {
    let size = archive.members[member].size;
    let header = match archive.peek(member, |from| header::read(from, size))? {
        Ok(header) => header,
        Err(what) => return Ok((Content::Unreadable(what), None)),
    };
    let mut content = Content::Tensor(spec_of(header.element.dtype(), &header.dims)?);
    let array = NumpyArray { member, header };
    let left = scalar_bytes.checked_sub(size - array.header.len);
    if let (Some(left), []) = (left, &array.header.dims[..]) {
        *scalar_bytes = left;
        // One that is malformed fails again if it is needed.
        content = array.read_alone(archive).map_or(content, Content::Scalar);
    }
    Ok((content, Some(array)))
}
