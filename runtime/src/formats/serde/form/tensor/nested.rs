//! Nested arrays of elements. Their sizes are counted as they come, so nothing is allocated ahead.

use extype::reflect::Static;
use extype::{DType, DynTensor, Error, ErrorKind, MAX_RANK, Tensor};
use serde::de::{self, SeqAccess};

use super::super::expect::{Expect, Hint, Seed, describe};
use super::super::trail::{Trail, mismatch};
use super::elements::{Elements, Untyped};
use super::is_complex;

/// The size of an axis whose first array has not ended, and the depth of elements before the first one.
const UNKNOWN: usize = usize::MAX;

pub struct Nested {
    dtype: Option<DType>,
    elements: Elements,
    /// How many arrays lie around each element.
    rank: usize,
    dims: Vec<usize>,
    fault: Option<Fault>,
}

struct Fault {
    kind: ErrorKind,
    expected: String,
    found: String,
    /// The indices of the place, innermost first.
    at: Vec<usize>,
}

impl Nested {
    /// Without a dtype, the elements are kept until [`finish`](Self::finish) gives one.
    pub fn new(dtype: Option<DType>) -> Self {
        Self {
            dtype,
            elements: Elements::new(dtype),
            rank: UNKNOWN,
            dims: Vec::new(),
            fault: None,
        }
    }

    pub fn read_scalar<E: de::Error>(&mut self, found: Static<'_>, trail: &Trail) -> Result<(), E> {
        let read = Level {
            nested: self,
            depth: 0,
        }
        .scalar(found);
        read.map_err(|signal| self.explain(signal, trail))
    }

    pub fn read_array<'de, A: SeqAccess<'de>>(
        &mut self,
        array: A,
        trail: &Trail,
    ) -> Result<(), A::Error> {
        let read = Level {
            nested: self,
            depth: 0,
        }
        .array(array);
        read.map_err(|signal| self.explain(signal, trail))
    }

    /// The tensor that the arrays spell. In a complex one, the innermost arrays are the two parts.
    pub fn finish(mut self, dtype: DType) -> extype::Result<DynTensor> {
        if is_complex(dtype) && !self.dims.contains(&0) {
            match self.dims.pop() {
                Some(2) => {}
                parts => return Err(not_a_pair(parts)),
            }
        }
        self.elements.finish(dtype)?.reshape(self.dims)
    }

    #[cold]
    fn fail<E: de::Error>(&mut self, kind: ErrorKind, expected: String, found: &str) -> E {
        let signal = E::custom(&expected);
        self.fault = Some(Fault {
            kind,
            expected,
            found: found.into(),
            at: Vec::new(),
        });
        signal
    }

    #[cold]
    fn explain<E: de::Error>(&mut self, signal: E, trail: &Trail) -> E {
        let Some(Fault {
            kind,
            mut expected,
            found,
            mut at,
        }) = self.fault.take()
        else {
            return signal;
        };
        if kind != ErrorKind::Limit && !at.is_empty() {
            at.reverse();
            expected = format!("{expected} at {at:?}");
        }
        trail.mismatch(kind, expected, found)
    }

    fn element_name(&self) -> String {
        self.dtype.map_or("an element".into(), |dtype| {
            format!("an element of {dtype}")
        })
    }

    /// The first element, or the first empty array, settles the rank.
    fn settle_rank(&mut self, rank: usize) {
        self.rank = rank;
        self.dims = vec![UNKNOWN; rank];
    }
}

/// Arrays that have been read elsewhere.
impl From<Tensor<i64>> for Nested {
    fn from(integers: Tensor<i64>) -> Self {
        let dims = integers.dims().to_vec();
        let elements = Elements::Untyped(Untyped::of_integers(integers.into_vec()));
        Self {
            elements,
            rank: dims.len(),
            dims,
            ..Self::new(None)
        }
    }
}

fn not_a_pair(parts: Option<usize>) -> Error {
    let found = parts.map_or("one number".into(), |parts| format!("an array of {parts}"));
    mismatch(
        ErrorKind::Shape,
        "each complex number as [real, imaginary]",
        found,
    )
}

/// One value inside `depth` arrays.
struct Level<'a> {
    nested: &'a mut Nested,
    depth: usize,
}

impl Level<'_> {
    #[cold]
    fn scalar_at_new_depth<E: de::Error>(&mut self, found: Static<'_>) -> Result<(), E> {
        if self.nested.rank == UNKNOWN {
            self.nested.settle_rank(self.depth);
            return Ok(());
        }
        Err(self
            .nested
            .fail(ErrorKind::Shape, "an array".into(), &describe(found)))
    }

    fn check_depth<E: de::Error>(&mut self) -> Result<(), E> {
        if self.depth >= self.nested.rank {
            let expected = self.nested.element_name();
            return Err(self.nested.fail(ErrorKind::Shape, expected, "an array"));
        }
        // One more may hold the parts of a complex number.
        if self.depth > MAX_RANK {
            return Err(self.nested.fail(
                ErrorKind::Limit,
                format!("at most {MAX_RANK} axes"),
                "more",
            ));
        }
        Ok(())
    }

    fn check_length<E: de::Error>(self, length: usize) -> Result<(), E> {
        if self.nested.rank == UNKNOWN {
            self.nested.settle_rank(self.depth + 1);
        }
        let size = &mut self.nested.dims[self.depth];
        if *size == UNKNOWN || *size == length {
            *size = length;
            return Ok(());
        }
        let expected = format!("a row of {size}, like those before it,");
        Err(self
            .nested
            .fail(ErrorKind::Shape, expected, &format!("one of {length}")))
    }
}

impl<'de> Expect<'de> for Level<'_> {
    type Output = ();

    /// A binary format has only strings as an array, and that is flat.
    #[inline(always)]
    fn hint(&self) -> Hint {
        Hint::Text
    }

    #[cold]
    fn refuse<E: de::Error>(self, found: &str) -> E {
        let expected = self.nested.element_name();
        self.nested.fail(ErrorKind::DType, expected, found)
    }

    #[inline(always)]
    fn scalar<E: de::Error>(mut self, found: Static<'_>) -> Result<(), E> {
        if self.depth != self.nested.rank {
            self.scalar_at_new_depth(found)?;
        }
        match self.nested.elements.push(found) {
            Some(()) => Ok(()),
            None => Err(self.refuse(&describe(found))),
        }
    }

    fn array<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        self.check_depth()?;
        let mut length = 0;
        loop {
            match array.next_element_seed(Seed(Level {
                nested: self.nested,
                depth: self.depth + 1,
            })) {
                Ok(Some(())) => length += 1,
                Ok(None) => return self.check_length(length),
                Err(signal) => {
                    self.nested
                        .fault
                        .iter_mut()
                        .for_each(|fault| fault.at.push(length));
                    return Err(signal);
                }
            }
        }
    }
}
