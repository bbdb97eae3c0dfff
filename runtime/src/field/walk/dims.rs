use std::fmt;
use std::ops::Deref;

use crate::tensor::DimVec;

/// The dims that [`Leaf::dims`](crate::Leaf::dims) returns: a borrowed slice, or a copy of an array.
#[derive(Clone)]
pub struct Dims<'a>(DimsStorage<'a>);

#[derive(Clone)]
enum DimsStorage<'a> {
    Borrowed(&'a [usize]),
    Owned(DimVec),
}

impl Dims<'_> {
    pub(crate) fn owned(dims: DimVec) -> Self {
        Self(DimsStorage::Owned(dims))
    }
}

impl Deref for Dims<'_> {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        match &self.0 {
            DimsStorage::Borrowed(dims) => dims,
            DimsStorage::Owned(dims) => dims,
        }
    }
}

impl AsRef<[usize]> for Dims<'_> {
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl PartialEq for Dims<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Dims<'_> {}

impl<'a> From<&'a [usize]> for Dims<'a> {
    #[inline]
    fn from(dims: &'a [usize]) -> Self {
        Self(DimsStorage::Borrowed(dims))
    }
}

impl<const N: usize> From<[usize; N]> for Dims<'_> {
    #[inline]
    fn from(dims: [usize; N]) -> Self {
        Self(DimsStorage::Owned(DimVec::new(&dims)))
    }
}

impl From<Vec<usize>> for Dims<'_> {
    fn from(dims: Vec<usize>) -> Self {
        Self(DimsStorage::Owned(DimVec::new(&dims)))
    }
}

impl fmt::Debug for Dims<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
