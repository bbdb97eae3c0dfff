//! A concat with a cut before or after it. It works tensor by tensor, since the values in between
//! might not pass their type's checks.

use std::any::Any;

use super::dim::BatchDim;
use super::join::JoinAlong;
use super::many::{Combine, JoinScope, Sequences, combine, end_to_end};
use super::picks::{Picks, TakeRows};
use crate::base::error::Result;
use crate::field::{CustomBatcher, Field, OwnedLeaf, TypedLeaf, lend_all};
use crate::spec::TensorShape;
use crate::tensor::gather_joined;

pub(super) enum Cut<'a> {
    /// What to take of each value.
    Before(&'a [TakeRows<'a>]),
    /// What to take of them all, laid end to end.
    After(TakeRows<'a>),
}

pub(super) fn cut_and_join<'a, T: Field>(
    dim: BatchDim<'_>,
    values: impl IntoIterator<Item = &'a T>,
    cut: Cut<'_>,
) -> Result<T> {
    combine(values, &mut CutAndJoin { dim, cut }, ())
}

struct CutAndJoin<'a> {
    dim: BatchDim<'a>,
    cut: Cut<'a>,
}

impl Cut<'_> {
    /// Applies `join` to the values' parts at one place, and `take` before or after it.
    fn around<Part: ?Sized, Owned>(
        &self,
        parts: &[&Part],
        borrow: fn(&Owned) -> &Part,
        take: impl Fn(&TakeRows<'_>, &Part) -> Result<Owned>,
        join: impl FnOnce(&[&Part]) -> Result<Owned>,
    ) -> Result<Owned> {
        match self {
            Self::After(rows) => take(rows, borrow(&join(parts)?)),
            Self::Before(each) => {
                let taken = each.iter().zip(parts).map(|(rows, part)| take(rows, part));
                let taken = taken.collect::<Result<Vec<_>>>()?;
                join(&Vec::from_iter(taken.iter().map(borrow)))
            }
        }
    }
}

impl Combine for CutAndJoin<'_> {
    type Scope = ();

    fn leaves<L: TypedLeaf>(&mut self, at: &JoinScope<Self>, leaves: &[&L]) -> Result<L> {
        let mut concat = JoinAlong::Dim(self.dim);
        let Some(axis) = concat.axis(at.0, leaves[0])? else {
            return concat.leaves(at, leaves);
        };
        if let (
            Cut::After(TakeRows {
                picks: Picks::Indices(indices),
                ..
            }),
            0,
        ) = (&self.cut, axis)
            && let Some([first, second]) = lend_all(leaves).as_deref()
        {
            return L::from_owned(OwnedLeaf::Host(gather_joined([first, second], indices)?));
        }
        let take = |rows: &TakeRows<'_>, leaf: &L| rows.picks.take(leaf, axis);
        let join = |leaves: &[&L]| concat.join(leaves, axis);
        self.cut.around(leaves, |leaf| leaf, take, join)
    }

    fn shapes(&mut self, at: &JoinScope<Self>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let join = |shapes: &[&TensorShape]| JoinAlong::Dim(self.dim).shapes(at, shapes);
        if !self.dim.is_rows_of(at.0) {
            return join(shapes);
        }
        let take = |rows: &TakeRows<'_>, shape: &TensorShape| rows.picks.of_shape(shape);
        self.cut.around(shapes, |shape| shape, take, join)
    }

    fn custom(
        &mut self,
        at: &JoinScope<Self>,
        batcher: &CustomBatcher,
        batches: &[&dyn Any],
    ) -> Result<Option<Box<dyn Any>>> {
        let take = |rows: &TakeRows<'_>, batch: &dyn Any| rows.picks.of_custom(batcher, batch);
        let joined = || {
            self.cut
                .around(batches, |batch| &**batch, take, batcher.concat)
        };
        self.dim.is_rows_of(at.0).then(joined).transpose()
    }

    fn sequences(&self, at: &JoinScope<Self>) -> Result<Sequences> {
        JoinAlong::Dim(self.dim).sequences(at)
    }

    fn entries<T: Clone>(&self, lists: &[&[T]]) -> Result<Vec<T>> {
        let take = |rows: &TakeRows<'_>, entries: &[T]| match self.dim {
            BatchDim::Rows => rows.picks.entries(entries, rows.rows),
            BatchDim::Named(_) => {
                rows.picks.check(entries.len())?;
                rows.picks.entries(entries, entries.len())
            }
        };
        self.cut.around(lists, Vec::as_slice, take, end_to_end)
    }
}
