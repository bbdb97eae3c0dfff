use std::fmt::Display;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::base::error::{Result, bail};
use crate::base::text::{display, list};

/// The most axes that a tensor or a shape can have.
///
/// An ndarray can have more than 64 axes, and so can a `Tensor` made from one with `From`, which cannot
/// fail.
///
/// - Batching, saving, storing its spec, copying it to the host and checking it against a `shape`
///   attribute give `Limit`. `tree::diff` reports an ndarray as `Unreadable`.
/// - Its spec is exact, and `accepts`, subtyping and compatibility answer as for any other. Merged with
///   another shape, it gives unknown rank.
/// - Calls that only pass it on succeed: `tree::map`, `flatten` of a `Tensor`, and `new` for a field
///   with no `shape`.
pub const MAX_RANK: usize = 64;

const INLINE: usize = 4;

/// Dims that are inline for the usual ranks, and never allocate when cloned.
#[derive(Clone)]
pub(crate) enum DimVec {
    Inline(Rank, [usize; INLINE]),
    Shared(Arc<[usize]>),
}

/// A whole word, like every other part of a tensor: moving a struct just after writing one byte of it
/// stalls the processor, and that was most of the time of a walk.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub(crate) enum Rank {
    Zero,
    One,
    Two,
    Three,
    Four,
}

const RANKS: [Rank; INLINE + 1] = [Rank::Zero, Rank::One, Rank::Two, Rank::Three, Rank::Four];

impl DimVec {
    pub(crate) const EMPTY: Self = Self::Inline(Rank::Zero, [0; INLINE]);

    #[inline(always)]
    pub(crate) fn from_fn(rank: usize, size: impl Fn(usize) -> usize) -> Self {
        if rank <= INLINE {
            Self::Inline(
                RANKS[rank],
                std::array::from_fn(|axis| if axis < rank { size(axis) } else { 0 }),
            )
        } else {
            Self::Shared((0..rank).map(size).collect())
        }
    }

    #[inline]
    pub(crate) fn new(dims: &[usize]) -> Self {
        Self::from_fn(dims.len(), |axis| dims[axis])
    }

    /// `dims` with a new first axis.
    #[inline]
    pub(crate) fn prepend(first: usize, dims: &[usize]) -> Self {
        Self::from_fn(dims.len() + 1, |axis| {
            if axis == 0 { first } else { dims[axis - 1] }
        })
    }

    /// `dims` with a new axis, which has `axis` others before it.
    pub(crate) fn insert(dims: &[usize], axis: usize, size: usize) -> Self {
        Self::from_fn(dims.len() + 1, |at| {
            if at == axis {
                size
            } else {
                dims[at - usize::from(at > axis)]
            }
        })
    }

    /// `dims` without one axis.
    pub(crate) fn remove(dims: &[usize], axis: usize) -> Self {
        Self::from_fn(dims.len() - 1, |at| dims[at + usize::from(at >= axis)])
    }

    /// The dims of one row. The rank is at least 1.
    #[inline(always)]
    pub(crate) fn without_first(&self) -> Self {
        match *self {
            Self::Inline(rank, [_, a, b, c]) => {
                Self::Inline(RANKS[rank as usize - 1], [a, b, c, 0])
            }
            Self::Shared(ref sizes) => Self::new(&sizes[1..]),
        }
    }

    /// `dims` with two axes exchanged.
    pub(crate) fn swap(dims: &[usize], first: usize, second: usize) -> Self {
        Self::replace(
            &Self::replace(dims, first, dims[second]),
            second,
            dims[first],
        )
    }

    /// `dims` with another size on one axis.
    #[inline]
    pub(crate) fn replace(dims: &[usize], axis: usize, size: usize) -> Self {
        Self::from_fn(dims.len(), |at| if at == axis { size } else { dims[at] })
    }
}

impl Deref for DimVec {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        match self {
            Self::Inline(rank, sizes) => &sizes[..*rank as usize],
            Self::Shared(sizes) => sizes,
        }
    }
}

impl PartialEq for DimVec {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // The unused sizes are zero, so all of them can be compared without a loop.
            (Self::Inline(rank, sizes), Self::Inline(other_rank, others)) => {
                (rank == other_rank) & (sizes == others)
            }
            _ => same_dims(self, other),
        }
    }
}

impl Eq for DimVec {}

impl Hash for DimVec {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}

/// Slice `==` calls `memcmp`, which costs more than the two or three comparisons it does here.
#[inline]
pub(crate) fn same_dims(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

pub(crate) fn show_dims(dims: &[usize]) -> impl Display + '_ {
    display(move |f| write!(f, "[{}]", list(dims)))
}

#[inline]
pub(crate) fn check_rank(rank: usize) -> Result<()> {
    #[cold]
    fn refuse(rank: usize) -> Result<()> {
        bail!(Limit, "expected at most {MAX_RANK} axes, found {rank}")
    }
    if rank > MAX_RANK {
        refuse(rank)
    } else {
        Ok(())
    }
}

/// The number of elements. Zeros are left out of the overflow check, so that they hide nothing and
/// the product of any of a tensor's dims is safe to take.
pub(crate) fn element_count(dims: &[usize]) -> Result<usize> {
    check_rank(dims.len())?;
    let product = dims
        .iter()
        .try_fold(1usize, |product, &size| product.checked_mul(size.max(1)));
    match product.filter(|&product| isize::try_from(product).is_ok()) {
        Some(product) => Ok(if dims.contains(&0) { 0 } else { product }),
        None => bail!(
            Shape,
            "expected dims whose product, zeros aside, is at most {}, found {}, which overflows",
            isize::MAX,
            show_dims(dims)
        ),
    }
}

/// Fails unless `dims` hold `found` elements.
#[inline]
pub(crate) fn check_count(dims: &[usize], found: usize) -> Result<()> {
    let count = element_count(dims)?;
    if count != found {
        bail!(
            Shape,
            "expected {count} elements for shape {}, found {found}",
            show_dims(dims)
        );
    }
    Ok(())
}
