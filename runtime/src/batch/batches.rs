//! An iterator of samples as an iterator of batches.

use std::iter::{Fuse, FusedIterator};
use std::marker::PhantomData;

use super::{Padder, Padding, stack};
use crate::base::error::{Result, bail};
use crate::field::Field;

/// Stacks every `size` samples, owned or borrowed, into a batch. The last may be shorter.
///
/// The samples may be `Result`s, such as the rows of a file. A batch that fails, or that holds a sample
/// that did, gives its error, and the iterator goes on with the next. A size of 0 gives one error and ends.
///
/// ```
/// use extype::{Result, Tensor, batch};
///
/// let samples = (0..5).map(Tensor::scalar);
/// let full: Vec<_> = batch::batches(samples, 2).drop_last().collect::<Result<_>>()?;
/// assert_eq!(full, [Tensor::from([0, 1]), Tensor::from([2, 3])]);
/// # Ok::<(), extype::Error>(())
/// ```
pub fn batches<I: IntoIterator<Item: Sample<Kind>>, Kind>(
    samples: I,
    size: usize,
) -> Batches<I::IntoIter, Kind> {
    Batches {
        samples: samples.into_iter().fuse(),
        size,
        drop_last: false,
        made: 0,
        kind: PhantomData,
    }
}

pub(crate) fn check_batch_size(size: usize) -> Result<()> {
    if size == 0 {
        bail!(Invalid, "expected a batch size of at least 1, found 0");
    }
    Ok(())
}

/// What [`batches`] takes: a value, a reference to one, or a `Result` of one. The trait is sealed, and
/// `Kind` is inferred.
pub trait Sample<Kind>: SealedSample<Kind> {
    /// The type of the value, and of its batches.
    type Value: Field;

    #[doc(hidden)]
    fn __value(&self) -> Result<&Self::Value>;
}

pub trait SealedSample<Kind> {}

#[derive(Clone, Debug)]
pub enum OwnedSample {}

#[derive(Clone, Debug)]
pub enum BorrowedSample {}

#[derive(Clone, Debug)]
pub enum FallibleSample {}

impl<T: Field> SealedSample<OwnedSample> for T {}
impl<T: Field> SealedSample<BorrowedSample> for &T {}
impl<T: Field> SealedSample<FallibleSample> for Result<T> {}

impl<T: Field> Sample<OwnedSample> for T {
    type Value = T;

    fn __value(&self) -> Result<&T> {
        Ok(self)
    }
}

impl<T: Field> Sample<BorrowedSample> for &T {
    type Value = T;

    fn __value(&self) -> Result<&T> {
        Ok(self)
    }
}

impl<T: Field> Sample<FallibleSample> for Result<T> {
    type Value = T;

    fn __value(&self) -> Result<&T> {
        self.as_ref().map_err(Clone::clone)
    }
}

/// The iterator of [`batches`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Batches<I, Kind> {
    samples: Fuse<I>,
    size: usize,
    drop_last: bool,
    made: usize,
    kind: PhantomData<Kind>,
}

impl<I: Iterator<Item: Sample<Kind>>, Kind> Batches<I, Kind> {
    /// Leaves out a last batch that is short.
    pub fn drop_last(self) -> Self {
        Self {
            drop_last: true,
            ..self
        }
    }

    /// Pads each batch with `padder`, and gives it with its [`Padding`].
    pub fn padded(self, padder: Padder) -> PaddedBatches<I, Kind> {
        PaddedBatches {
            batches: self,
            padder,
        }
    }

    fn next_with<R>(
        &mut self,
        collate: impl FnOnce(Vec<&<I::Item as Sample<Kind>>::Value>) -> Result<R>,
    ) -> Option<Result<R>> {
        let number = self.made;
        self.made = number.saturating_add(1);
        if let Err(error) = check_batch_size(self.size) {
            return (number == 0).then_some(Err(error));
        }
        let samples: Vec<_> = self.samples.by_ref().take(self.size).collect();
        // An error is given even from a batch that is left out.
        let values: Vec<_> = match samples.iter().map(I::Item::__value).collect() {
            Ok(values) => values,
            Err(error) => return Some(Err(error)),
        };
        if samples.is_empty() || (self.drop_last && samples.len() < self.size) {
            return None;
        }
        Some(collate(values).map_err(|error| error.context(format_args!("batch {number}"))))
    }
}

impl<I: Iterator<Item: Sample<Kind>>, Kind> Iterator for Batches<I, Kind> {
    type Item = Result<<I::Item as Sample<Kind>>::Value>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(|values| stack(values))
    }
}

/// The iterator of [`Batches::padded`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct PaddedBatches<I, Kind> {
    batches: Batches<I, Kind>,
    padder: Padder,
}

impl<I: Iterator<Item: Sample<Kind>>, Kind> Iterator for PaddedBatches<I, Kind> {
    type Item = Result<(<I::Item as Sample<Kind>>::Value, Padding)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next_with(|values| self.padder.stack(values))
    }
}

impl<I: Iterator<Item: Sample<Kind>>, Kind> FusedIterator for Batches<I, Kind> {}
impl<I: Iterator<Item: Sample<Kind>>, Kind> FusedIterator for PaddedBatches<I, Kind> {}
