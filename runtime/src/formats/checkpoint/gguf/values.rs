//! The numbers, strings and arrays that a header is made of.

use std::io::{BufReader, Read};

use crate::base::dtype::DType;
use crate::base::error::{Result, bail, cannot};
use crate::reflect::{Input, blame_the_file};
use crate::tensor::{DynTensor, Tensor};

/// The largest vocabularies take a tenth of it.
const LONGEST_HEADER: u64 = 100_000_000;

const DEEPEST_ARRAY: usize = 8;

const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// A value as a tensor of rank 0 or 1, or what it is, in words that can follow "found".
pub(super) type MetadataValue = Result<DynTensor, &'static str>;

pub(super) struct HeaderReader<'a> {
    input: BufReader<Input<'a>>,
    pub(super) size: u64,
    pub(super) position: u64,
}

impl<'a> HeaderReader<'a> {
    pub(super) fn new(input: Input<'a>) -> Self {
        Self {
            size: input.size(),
            input: BufReader::with_capacity(input.size().min(1 << 16) as usize, input),
            position: 0,
        }
    }

    /// Fails unless the header has room for so many more things, of at least `width` bytes each.
    pub(super) fn check_room(&self, count: u64, width: u64) -> Result<()> {
        let end = u128::from(self.position) + u128::from(count) * u128::from(width);
        if end > self.size.into() {
            bail!(
                Format,
                "the file is truncated: expected a GGUF file of at least {end} bytes, found {}",
                self.size
            );
        }
        if end > LONGEST_HEADER.into() {
            bail!(
                Format,
                "expected a header of at most {LONGEST_HEADER} bytes, found at least {end}"
            );
        }
        Ok(())
    }

    fn bytes(&mut self, count: u64, width: u64) -> Result<Vec<u8>> {
        self.check_room(count, width)?;
        let mut bytes = vec![0; (count * width) as usize];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.check_room(bytes.len() as u64, 1)?;
        self.position += bytes.len() as u64;
        self.input
            .read_exact(bytes)
            .map_err(cannot("read the file"))
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        let mut bytes = [0; 4];
        self.fill(&mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    pub(super) fn u64(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    /// It is `None` if it is not UTF-8.
    pub(super) fn string(&mut self) -> Result<Option<String>> {
        let len = self.u64()?;
        Ok(String::from_utf8(self.bytes(len, 1)?).ok())
    }

    /// A type, and a value of it.
    pub(super) fn value(&mut self) -> Result<MetadataValue> {
        match self.u32()? {
            ARRAY => self.array(1),
            kind => match self.elements(kind, 1)? {
                Ok(one) => one.with_dims(&[]).map(Ok),
                unreadable => Ok(unreadable),
            },
        }
    }

    fn array(&mut self, depth: usize) -> Result<MetadataValue> {
        let (kind, count) = (self.u32()?, self.u64()?);
        if kind != ARRAY {
            return self.elements(kind, count);
        }
        if depth == DEEPEST_ARRAY {
            bail!(
                Format,
                "expected at most {DEEPEST_ARRAY} arrays inside each other, found more"
            );
        }
        self.check_room(count, 12)?;
        (0..count).try_for_each(|_| self.array(depth + 1).map(drop))?;
        Ok(Err("an array of arrays"))
    }

    fn elements(&mut self, kind: u32, count: u64) -> Result<MetadataValue> {
        let dtype = match kind {
            0 => DType::U8,
            1 => DType::I8,
            2 => DType::U16,
            3 => DType::I16,
            4 => DType::U32,
            5 => DType::I32,
            6 => DType::F32,
            7 => DType::Bool,
            10 => DType::U64,
            11 => DType::I64,
            12 => DType::F64,
            STRING => return self.strings(count),
            _ => bail!(
                Format,
                "expected a type of value from 0 to 12, found {kind}"
            ),
        };
        let bytes = self.bytes(count, dtype.stride() as u64)?;
        DynTensor::from_bytes(dtype, [count as usize], &bytes)
            .map(Ok)
            .map_err(blame_the_file)
    }

    fn strings(&mut self, count: u64) -> Result<MetadataValue> {
        self.check_room(count, 8)?;
        // All are read, even after a bad one, as the next value comes after them.
        let strings = (0..count)
            .map(|_| self.string())
            .collect::<Result<Vec<_>>>()?;
        let strings: Option<Vec<String>> = strings.into_iter().collect();
        Ok(strings
            .map(|strings| Tensor::from(strings).into())
            .ok_or("text that is not UTF-8"))
    }
}
