use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::base::text::Name;
use crate::tensor::{DimVec, MAX_RANK, check_rank, element_count};

/// In the dims of a value, the size of an axis whose rows differ in length. No real axis is so long.
pub(crate) const RAGGED: usize = usize::MAX;

/// The tensor axis of the `index`th axis that is written out, where a `..` at `rest` covers `spare` axes.
#[inline]
pub(crate) fn axis_around(rest: Option<usize>, spare: usize, index: usize) -> usize {
    if rest.is_some_and(|position| index >= position) {
        index + spare
    } else {
        index
    }
}

/// One bit for each flag, with the first flag in the lowest bit.
#[inline(always)]
fn mask(flags: impl DoubleEndedIterator<Item = bool>) -> u64 {
    flags
        .rev()
        .fold(0, |bits, flag| bits << 1 | u64::from(flag))
}

/// What is known of a tensor's shape: each size may be unknown or named, and so may the rank.
///
/// Write one with [`shape!`](crate::shape). A name stands for one size wherever it appears.
///
/// It can also be a field. Specs and batching then treat it like a tensor's shape, and its dim names are
/// unrelated to those of the tensors beside it.
///
/// ```
/// use extype::{TensorShape, shape};
///
/// let rows = shape![_, 3];
/// assert!(TensorShape::from([2, 3]).is_subtype_of(&rows));
/// assert_eq!(rows.refine(&shape![2, ..])?, shape![2, 3]);
/// assert!(!shape![n, n].is_compatible_with(&shape![2, 3]));
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TensorShape {
    /// Every axis but the `..`; 0 where the size is unknown.
    sizes: DimVec,
    /// A bit for each axis of unknown size.
    unknown: u64,
    /// How many axes come before the `..`. It is narrow so that an `AnySpec` has 128 bytes: the compiler moves
    /// anything larger by a call.
    rest: Option<u32>,
    /// One for each axis, then one for the `..`. `None` if nothing has a name.
    names: Option<Arc<[Option<Name>]>>,
}

/// One axis of a shape.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Dim {
    pub(crate) size: Option<usize>,
    pub(crate) name: Option<Name>,
}

/// A shape taken apart, to be changed and put together again.
#[derive(Default)]
pub(crate) struct Axes {
    pub(crate) dims: SmallVec<[Dim; 4]>,
    pub(crate) rest: Option<usize>,
    pub(crate) rest_name: Option<Name>,
}

impl Axes {
    /// Only the shape of a foreign tensor passes [`MAX_RANK`], and then no size can be left open.
    pub(crate) fn finish(self) -> TensorShape {
        let Self {
            dims,
            rest,
            rest_name,
        } = self;
        if dims.len() > MAX_RANK && (rest.is_some() || dims.iter().any(|dim| dim.size.is_none())) {
            return TensorShape::unknown();
        }
        let unknown = mask(dims.iter().map(|dim| dim.size.is_none()));
        let sizes = DimVec::from_fn(dims.len(), |axis| dims[axis].size.unwrap_or(0));
        let rest_name = rest.and(rest_name);
        let named = rest_name.is_some() || dims.iter().any(|dim| dim.name.is_some());
        let names = named.then(|| {
            dims.into_iter()
                .map(|dim| dim.name)
                .chain([rest_name])
                .collect()
        });
        TensorShape {
            sizes,
            unknown,
            rest: rest.map(|position| position as u32),
            names,
        }
    }

    pub(crate) fn try_finish(self) -> Result<TensorShape> {
        check_rank(self.dims.len())?;
        Ok(self.finish())
    }
}

impl TensorShape {
    /// A shape of unknown rank, `[..]`.
    pub const fn unknown() -> Self {
        Self {
            sizes: DimVec::EMPTY,
            unknown: 0,
            rest: Some(0),
            names: None,
        }
    }

    /// A shape of known rank, from sizes or from `Option`s of sizes.
    ///
    /// # Errors
    ///
    /// Past [`MAX_RANK`] axes.
    pub fn new(sizes: impl IntoIterator<Item: Into<Option<usize>>>) -> Result<Self> {
        let mut dims = sizes.into_iter().map(|size| Dim {
            size: size.into(),
            name: None,
        });
        let axes = Axes {
            dims: dims.by_ref().take(MAX_RANK).collect(),
            ..Axes::default()
        };
        if axes.dims.len() == MAX_RANK {
            // The iterator may never end.
            check_rank(MAX_RANK + dims.take(1 << 20).count())?;
        }
        Ok(axes.finish())
    }

    /// The number of axes, if it is known.
    #[inline]
    pub fn rank(&self) -> Option<usize> {
        self.rest.is_none().then_some(self.sizes.len())
    }

    /// The size of each axis, if the rank is known.
    pub fn dims(&self) -> Option<Vec<Option<usize>>> {
        Some((0..self.rank()?).map(|axis| self.size(axis)).collect())
    }

    /// The dims of the one shape that fits, if this is fully defined.
    #[inline]
    pub fn as_fully_defined(&self) -> Option<&[usize]> {
        (self.rest.is_none() && self.unknown == 0).then_some(&self.sizes)
    }

    /// Whether the rank and every size are known.
    pub fn is_fully_defined(&self) -> bool {
        self.as_fully_defined().is_some()
    }

    /// The number of elements, or `None` unless the shape is fully defined.
    ///
    /// # Errors
    ///
    /// If the count overflows.
    pub fn num_elements(&self) -> Result<Option<usize>> {
        self.as_fully_defined().map(element_count).transpose()
    }

    /// The shape of a value's dims, in which a [`RAGGED`] axis has no size.
    #[inline]
    pub(crate) fn of_dims(dims: &[usize]) -> Self {
        let unknown = mask(dims.iter().map(|&size| size == RAGGED));
        let sizes = DimVec::from_fn(dims.len(), |axis| {
            if dims[axis] == RAGGED { 0 } else { dims[axis] }
        });
        Self {
            sizes,
            unknown,
            rest: None,
            names: None,
        }
    }

    pub(super) fn of_dim(dim: Dim) -> Self {
        Axes {
            dims: smallvec::smallvec![dim],
            ..Axes::default()
        }
        .finish()
    }

    #[inline]
    pub(crate) fn exact(sizes: DimVec) -> Self {
        Self {
            sizes,
            unknown: 0,
            rest: None,
            names: None,
        }
    }

    /// The number of axes that are written out: the rank, or the least rank.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.sizes.len()
    }

    /// How many axes come before the `..`, if there is one.
    #[inline]
    pub(crate) fn rest(&self) -> Option<usize> {
        self.rest.map(|position| position as usize)
    }

    /// By position among the axes that are written out, as are `name` and `dim`.
    #[inline]
    pub(crate) fn size(&self, index: usize) -> Option<usize> {
        // A foreign tensor may have more axes than the mask has bits; all its sizes are known.
        (index >= MAX_RANK || self.unknown >> index & 1 == 0).then(|| self.sizes[index])
    }

    #[inline]
    pub(crate) fn name(&self, index: usize) -> Option<&Name> {
        self.names.as_ref()?.get(index)?.as_ref()
    }

    pub(crate) fn rest_name(&self) -> Option<&Name> {
        self.name(self.len())
    }

    #[inline]
    pub(crate) fn has_names(&self) -> bool {
        self.names.is_some()
    }

    pub(crate) fn without_names(&self) -> Self {
        Self {
            sizes: self.sizes.clone(),
            names: None,
            ..*self
        }
    }

    pub(crate) fn dim(&self, index: usize) -> Dim {
        Dim {
            size: self.size(index),
            name: self.name(index).cloned(),
        }
    }

    pub(crate) fn axes(&self) -> Axes {
        let dims = (0..self.len()).map(|index| self.dim(index)).collect();
        Axes {
            dims,
            rest: self.rest(),
            rest_name: self.rest_name().cloned(),
        }
    }

    /// Whether a value's dims fit the sizes and the rank. Names are the caller's to check.
    pub(crate) fn admits(&self, dims: &[usize]) -> bool {
        if self.rest.is_none() {
            let sizes = &*self.sizes;
            let is_unknown = |index: usize| {
                self.unknown
                    .checked_shr(index as u32)
                    .is_some_and(|bits| bits & 1 == 1)
            };
            return sizes.len() == dims.len()
                && (0..sizes.len()).all(|index| sizes[index] == dims[index] || is_unknown(index));
        }
        self.admits_around_rest(dims)
    }

    /// [`admits`](Self::admits) for one of our own tensors, which at the usual ranks needs no loop.
    #[inline(always)]
    pub(crate) fn admits_own(&self, dims: &DimVec) -> bool {
        match (&self.sizes, dims, self.rest) {
            // The unused sizes are zero on both sides.
            (DimVec::Inline(rank, sizes), DimVec::Inline(found_rank, found), None) => {
                let differing = (0..sizes.len())
                    .fold(0, |bits, at| bits | u64::from(sizes[at] != found[at]) << at);
                rank == found_rank && differing & !self.unknown == 0
            }
            _ => self.admits(dims),
        }
    }

    fn admits_around_rest(&self, dims: &[usize]) -> bool {
        let Some(spare) = dims.len().checked_sub(self.len()) else {
            return false;
        };
        (0..self.len()).all(|index| {
            self.size(index)
                .is_none_or(|size| size == dims[axis_around(self.rest(), spare, index)])
        })
    }

    /// Keeps the sizes on which two shapes of one form agree. Neither has names.
    #[inline]
    pub(super) fn common_sizes(&self, other: &Self) -> Self {
        let pairs = self.sizes.iter().zip(other.sizes.iter());
        let differing = mask(pairs.map(|(ours, theirs)| ours != theirs));
        let marked = Self {
            unknown: self.unknown | other.unknown | differing,
            ..self.without_names()
        };
        Self {
            sizes: DimVec::from_fn(self.len(), |index| marked.size(index).unwrap_or(0)),
            ..marked
        }
    }
}

/// Unknown rank.
impl Default for TensorShape {
    fn default() -> Self {
        Self::unknown()
    }
}

impl<const N: usize> From<[usize; N]> for TensorShape {
    fn from(dims: [usize; N]) -> Self {
        const { assert!(N <= MAX_RANK, "a shape has at most 64 axes") };
        Self::exact(DimVec::new(&dims))
    }
}

impl TryFrom<&[usize]> for TensorShape {
    type Error = Error;

    fn try_from(dims: &[usize]) -> Result<Self> {
        Self::new(dims.iter().copied())
    }
}
