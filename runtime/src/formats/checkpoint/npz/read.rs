//! Listing the arrays of an `.npz` or `.npy` file, and reading them.

use std::io::{self, Read};

use extype::reflect::{Content, Entry, Input};
use extype::{DynTensor, Result};

use super::super::arrays::{Archive, malformed, naming, spec_of, unreadable};
use super::elements;
use super::header::{self, Element, Header};

/// Arrays of rank 0 are read with the headers, so that they can fill statics. Past this many bytes of them
/// they are left as tensors, or opening a file could inflate a bomb.
const MOST_SCALAR_BYTES: u64 = 16 << 20;

pub(crate) struct Arrays<'a> {
    source: Source<'a>,
    /// By entry. It is `None` where the entry cannot be read.
    arrays: Vec<Option<Array>>,
    /// What may still be read of arrays of rank 0.
    scalar_bytes: u64,
}

enum Source<'a> {
    Npy(Input<'a>),
    Npz(Archive<'a>),
}

struct Array {
    /// Its position in an archive.
    member: usize,
    header: Header,
}

impl<'a> Arrays<'a> {
    fn new(source: Source<'a>) -> Self {
        Self {
            source,
            arrays: Vec::new(),
            scalar_bytes: MOST_SCALAR_BYTES,
        }
    }

    /// The one array has the empty key.
    pub(crate) fn of_npy(input: Input<'a>) -> Result<(Vec<Entry>, Self)> {
        let size = input.size();
        let mut arrays = Self::new(Source::Npy(input));
        let entry = arrays.list(String::new(), 0, size)?;
        Ok((vec![entry], arrays))
    }

    pub(crate) fn of_npz(archive: Archive<'a>) -> Result<(Vec<Entry>, Self)> {
        let members: Vec<_> = archive
            .members
            .iter()
            .map(|member| (member.name.clone(), member.size))
            .collect();
        let has_arrays = members.iter().any(|(name, _)| name.ends_with(".npy"));
        if !has_arrays && let Some((name, _)) = members.first() {
            return Err(malformed(format_args!(
                "expected an archive of arrays or tensors, found one with `{name:.80}`"
            )));
        }
        let mut arrays = Self::new(Source::Npz(archive));
        let mut entries = Vec::new();
        for (member, (name, size)) in members.into_iter().enumerate() {
            if let Some(key) = name.strip_suffix(".npy") {
                entries.push(
                    arrays
                        .list(key.into(), member, size)
                        .map_err(naming("array", key))?,
                );
            } else if !name.ends_with('/') {
                entries.push(Entry::new(
                    name,
                    Content::Unreadable("a file that is no array".into()),
                ));
                arrays.arrays.push(None);
            }
        }
        Ok((entries, arrays))
    }

    fn list(&mut self, key: String, member: usize, size: u64) -> Result<Entry> {
        let header = match self.with_bytes(member, |from| header::read(from, size))? {
            Ok(header) => header,
            Err(what) => {
                self.arrays.push(None);
                return Ok(Entry::new(key, Content::Unreadable(what)));
            }
        };
        let mut content = Content::Tensor(spec_of(header.element.dtype(), &header.dims)?);
        let array = Array { member, header };
        let element_bytes = size - array.header.len;
        if array.header.dims.is_empty() && element_bytes <= self.scalar_bytes {
            self.scalar_bytes -= element_bytes;
            // One that is malformed fails again if it is needed.
            content = self.decode(&array).map_or(content, Content::Scalar);
        }
        self.arrays.push(Some(array));
        Ok(Entry::new(key, content))
    }

    fn with_bytes<R>(
        &self,
        member: usize,
        read: impl FnOnce(&mut dyn Read) -> Result<R>,
    ) -> Result<R> {
        match &self.source {
            Source::Npy(input) => read(&mut input.clone()),
            Source::Npz(archive) => archive.read(member, true, read),
        }
    }

    fn decode(&self, array: &Array) -> Result<DynTensor> {
        self.with_bytes(array.member, |from| {
            io::copy(&mut from.take(array.header.len), &mut io::sink()).map_err(unreadable)?;
            elements::read(&array.header, from)
        })
    }

    /// Where an array's elements are in the file, if they can be used as they lie.
    fn offset_of(&self, Array { member, header }: &Array) -> Option<u64> {
        let start = match &self.source {
            Source::Npy(_) => 0,
            Source::Npz(archive) => archive.members[*member].start?,
        };
        let is_plain = matches!(header.element, Element::Number(_))
            && !header.is_big_endian
            && !header.is_fortran;
        is_plain.then_some(start + header.len)
    }

    /// Reads the arrays at these positions among the entries. The plain ones share one buffer.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let wanted: Vec<&Array> = positions
            .iter()
            .filter_map(|&position| self.arrays[position].as_ref())
            .collect();
        let mut plain = Vec::new();
        for array in &wanted {
            if let Some(offset) = self.offset_of(array) {
                plain.push((
                    offset,
                    spec_of(array.header.element.dtype(), &array.header.dims)?,
                ));
            }
        }
        let (Source::Npy(input) | Source::Npz(Archive { input, .. })) = &self.source;
        let mut plain = input.tensors(&plain)?.into_iter();
        let mut tensors = Vec::with_capacity(wanted.len());
        for array in wanted {
            if self.offset_of(array).is_some()
                && let Some(tensor) = plain.next()
            {
                self.verify(array, &tensor)?;
                tensors.push(tensor);
            } else {
                tensors.push(self.decode(array)?);
            }
        }
        Ok(tensors)
    }

    fn verify(&self, array: &Array, tensor: &DynTensor) -> Result<()> {
        let Source::Npz(archive) = &self.source else {
            return Ok(());
        };
        let mut sum = crc32fast::Hasher::new_with_initial(array.header.checksum);
        sum.update(tensor.as_bytes().unwrap_or_default());
        let found = sum.finalize();
        let expected = archive.members[array.member].checksum;
        if found != expected {
            return Err(malformed(format_args!(
                "the data is damaged: expected the checksum {expected:08x}, found {found:08x}"
            )));
        }
        Ok(())
    }
}
