//! The attributes `shape` and `len`.

use super::{Axes, Dim, Shared, SizeRange, TensorShape, Term, axis_around};

/// `shape = [..]`.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Pattern {
    /// Every axis but the `..`.
    pub axes: Shared<[Term]>,
    pub rest: Option<Rest>,
    /// Each with its position in `axes`, where the term is a name or `_`.
    pub ranges: Shared<[(usize, SizeRange)]>,
}

/// The `..` of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub struct Rest {
    /// How many axes come before it.
    pub position: usize,
    pub slot: Option<usize>,
}

/// `len = ..`. Where its name is that of a `..`, it counts the positions under all those axes.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Length {
    pub size: Term,
    pub range: Option<SizeRange>,
}

impl Pattern {
    /// How many axes the `..` covers in a tensor of this rank, if the rank fits.
    #[inline]
    pub(crate) fn spare_axes(&self, rank: usize) -> Option<usize> {
        rank.checked_sub(self.axes.len())
            .filter(|&spare| spare == 0 || self.rest.is_some())
    }

    /// The tensor axis that `self.axes[index]` stands for.
    #[inline]
    pub(crate) fn axis_of(&self, index: usize, spare_axes: usize) -> usize {
        axis_around(self.rest.map(|rest| rest.position), spare_axes, index)
    }

    /// Each term with its axis, in a tensor whose rank fits.
    #[inline]
    pub(crate) fn terms_by_axis(&self, rank: usize) -> impl Iterator<Item = (&Term, usize)> {
        let spare = rank.saturating_sub(self.axes.len());
        self.axes
            .iter()
            .enumerate()
            .map(move |(index, term)| (term, self.axis_of(index, spare)))
    }

    /// The range of `self.axes[index]`.
    pub(crate) fn range_of(&self, index: usize) -> Option<&SizeRange> {
        self.ranges
            .iter()
            .find(|(own, _)| *own == index)
            .map(|(_, range)| range)
    }

    /// Each range, with the name or the `_` that it limits.
    pub(super) fn ranged_terms(&self) -> impl Iterator<Item = (&Term, &SizeRange)> {
        self.ranges
            .iter()
            .map(|(index, range)| (&self.axes[*index], range))
    }

    /// Whether the name stands alone on an axis, or names the `..`.
    pub(crate) fn carries(&self, slot: usize) -> bool {
        self.rest.is_some_and(|rest| rest.slot == Some(slot))
            || self.axes.contains(&Term::Slot(slot))
    }

    /// What to add to a message about a tensor of this rank that does not fit.
    pub(crate) fn advice(&self, rank: usize) -> &'static str {
        let lacks_room = self.rest.is_none() && rank == self.axes.len() + 1;
        if lacks_room {
            "; to allow a batch axis, start the pattern with `batch @ ..`"
        } else {
            ""
        }
    }

    /// What the pattern says of a tensor alone: its rank and its constant sizes.
    pub(crate) fn outline(&self) -> TensorShape {
        let dims = self
            .axes
            .iter()
            .map(|term| Dim {
                size: term.constant(),
                name: None,
            })
            .collect();
        Axes {
            dims,
            rest: self.rest.map(|rest| rest.position),
            rest_name: None,
        }
        .finish()
    }
}
