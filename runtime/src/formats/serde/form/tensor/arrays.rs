//! The elements of a tensor as nested arrays, in JSON and in requests.
//!
//! Sizes are counted as they come, so nothing is allocated that the input does not hold.

use extype::reflect::Static;
use extype::{DType, DynTensor, Error, ErrorKind, MAX_RANK, Result, Tensor};
use serde::de::SeqAccess;
use smallvec::SmallVec;

use super::super::expect::{ArrayOf, Expect, Hint, Seed};
use super::super::trail::{Trail, describe, mismatch};
use super::bytes::{from_bytes, part_dtype};
use super::elements::ElementList;

/// The size of an axis whose first array has not ended, and the rank before the first element.
const UNKNOWN: usize = usize::MAX;

pub struct NestedArrays {
    dtype: Option<DType>,
    elements: ElementList,
    /// What a binary format has in place of arrays.
    bytes: Option<Vec<u8>>,
    /// How many arrays lie around each element.
    rank: usize,
    dims: SmallVec<[usize; 4]>,
    /// The index of what is being read, in each array around it.
    place: SmallVec<[usize; 4]>,
}

impl NestedArrays {
    /// Without a dtype, the elements are kept as they are written until they get one.
    #[inline]
    pub fn new(dtype: Option<DType>) -> Self {
        Self {
            dtype,
            elements: ElementList::new(dtype),
            bytes: None,
            rank: UNKNOWN,
            dims: SmallVec::new(),
            place: SmallVec::new(),
        }
    }

    /// The tensor that the arrays spell. In a complex one, the innermost arrays are the two parts.
    pub fn into_tensor(self, dtype: DType) -> Result<DynTensor> {
        let dims = match &*self.dims {
            dims if part_dtype(dtype).is_none() || dims.contains(&0) => dims,
            [outer @ .., 2] => outer,
            dims => {
                let expected = "each complex number as [real, imaginary]";
                let found = format!("shape {dims:?}");
                return Err(mismatch(ErrorKind::Shape, expected, found));
            }
        };
        self.elements.finish(dtype)?.reshape(dims)
    }

    /// The tensor of a stated shape, for which the arrays may also be flat.
    pub fn into_shaped(self, dtype: DType, dims: &[usize]) -> Result<DynTensor> {
        if let Some(bytes) = &self.bytes {
            return from_bytes(dtype, dims, bytes);
        }
        let tensor = self.into_tensor(dtype)?;
        let found = tensor.dims();
        if found == dims || found.len() == 1 || (tensor.is_empty() && dims.starts_with(found)) {
            return tensor.reshape(dims);
        }
        let shown = &dims[..dims.len().min(MAX_RANK)];
        let expected = format!("data that is flat or has the shape {shown:?}");
        let found = format!("shape {found:?}");
        Err(mismatch(ErrorKind::Shape, expected, found))
    }

    /// The first element, or the first empty array, settles the rank.
    fn settle_rank(&mut self) {
        self.rank = self.place.len();
        self.dims.resize(self.rank, UNKNOWN);
    }

    fn end_array(&mut self) -> Result<()> {
        if self.rank == UNKNOWN {
            self.settle_rank();
        }
        let length = self.place.pop().unwrap_or(0);
        match &mut self.dims[self.place.len()] {
            size @ &mut UNKNOWN => *size = length,
            &mut size if size == length => {}
            size => {
                let expected = format!("a row of {size}, like those before it,");
                return Err(self.misfit(ErrorKind::Shape, &expected, &format!("one of {length}")));
            }
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, kind: ErrorKind, expected: &str, found: &str) -> Error {
        match &*self.place {
            [] => mismatch(kind, expected, found),
            place => mismatch(kind, format_args!("{expected} at {place:?}"), found),
        }
    }

    fn element_name(&self) -> String {
        match self.dtype {
            Some(dtype) => format!("an element of {dtype}"),
            None => "an element".into(),
        }
    }
}

/// Arrays that have been read elsewhere.
impl From<Tensor<i64>> for NestedArrays {
    fn from(integers: Tensor<i64>) -> Self {
        Self {
            dims: integers.dims().into(),
            elements: ElementList::I64(integers.into_vec()),
            ..Self::new(None)
        }
    }
}

impl<'de> Expect<'de> for &mut NestedArrays {
    type Value = ();

    /// A binary format has the dtype first, and then bytes or a flat array of strings.
    #[inline(always)]
    fn hint(&self) -> Hint {
        match self.dtype {
            Some(DType::String) if self.place.is_empty() => Hint::Array,
            Some(DType::String) => Hint::Text,
            _ => Hint::Bytes,
        }
    }

    fn refusal(&self, found: &str) -> Error {
        self.misfit(ErrorKind::DType, &self.element_name(), found)
    }

    #[inline(always)]
    fn scalar(self, found: Static<'_>) -> Result<()> {
        if self.rank == UNKNOWN {
            self.settle_rank();
        } else if self.rank != self.place.len() {
            return Err(self.misfit(ErrorKind::Shape, "an array", &describe(found)));
        }
        let pushed = self.elements.push(found);
        pushed.ok_or_else(|| self.refusal(&describe(found)))
    }

    fn bytes(self, bytes: Vec<u8>) -> Result<()> {
        if !self.place.is_empty() {
            return Err(self.refusal("bytes"));
        }
        self.bytes = Some(bytes);
        Ok(())
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A, trail: &Trail) -> Result<(), A::Error> {
        let depth = self.place.len();
        if depth >= self.rank {
            let too_deep = self.misfit(ErrorKind::Shape, &self.element_name(), "an array");
            return Err(trail.refuse(too_deep));
        }
        // One more than the rank may hold the parts of a complex number.
        if depth > MAX_RANK {
            let expected = format!("at most {MAX_RANK} axes");
            return Err(trail.refuse(mismatch(ErrorKind::Limit, expected, "more")));
        }
        self.place.push(0);
        while array.next_element_seed(Seed(&mut *self, trail))?.is_some() {
            self.place[depth] += 1;
        }
        self.end_array().map_err(|error| trail.refuse(error))
    }
}

/// Reads the sizes of a stated shape.
pub const SIZES: ArrayOf<ReadSize> = ArrayOf {
    item: ReadSize,
    is_in_path: false,
};

#[derive(Clone, Copy)]
pub struct ReadSize;

impl Expect<'_> for ReadSize {
    type Value = usize;

    fn hint(&self) -> Hint {
        Hint::U64
    }

    fn refusal(&self, found: &str) -> Error {
        mismatch(ErrorKind::Shape, "a size", found)
    }

    fn scalar(self, found: Static<'_>) -> Result<usize> {
        found.try_into().map_err(|_| self.refusal(&describe(found)))
    }
}
