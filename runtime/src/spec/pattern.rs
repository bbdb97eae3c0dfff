//! The attributes `shape` and `len`.

use std::fmt::Display;

use super::term::show_ranged;
use super::{Axes, Declaration, Dim, Shared, SizeRange, TensorShape, Term, axis_around};
use crate::base::text::{display, list};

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

    /// The [`outline`](Self::outline), with each name or piece of arithmetic as a label.
    pub(crate) fn labelled(&self, owner: &Declaration) -> TensorShape {
        let mut axes = self.outline().axes();
        for (dim, term) in axes.dims.iter_mut().zip(self.axes.iter()) {
            if dim.size.is_none() && *term != Term::Any {
                dim.name = Some(term.show(owner).to_string().into());
            }
        }
        axes.rest_name = self
            .rest
            .and_then(|rest| Some(owner.dim_names[rest.slot?].clone()));
        axes.finish()
    }

    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        display(move |f| {
            let show_axis = |index| show_ranged(&self.axes[index], self.range_of(index), owner);
            let mut axes: Vec<String> = (0..self.axes.len()).map(show_axis).collect();
            if let Some(Rest { position, slot }) = self.rest {
                let group = match slot {
                    Some(slot) => format!("{} @ ..", owner.dim_names[slot]),
                    None => "..".into(),
                };
                axes.insert(position, group);
            }
            write!(f, "[{}]", list(&axes))
        })
    }
}

impl Length {
    pub(crate) fn show(&self, owner: &Declaration) -> String {
        show_ranged(&self.size, self.range.as_ref(), owner)
    }
}
