//! The names written in shapes, by hand or by a model, which are one size throughout a spec or a run.

use std::collections::HashMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::sizes::DimSizes;
use crate::base::text::Name;
use crate::spec::{TensorShape, axis_around};
use crate::tensor::Tensor;

/// Up to this many names, a linear search is quickest and needs no allocation.
const FEW_NAMES: usize = 12;

/// Each name that has been seen, with its size and the caller's note of the tensor that gave it.
pub(crate) struct ShapeNames<'s, Note> {
    /// By slot.
    seen: SmallVec<[SeenName<'s, Note>; FEW_NAMES]>,
    /// The slots of those after the first few.
    later_slots: Option<HashMap<&'s Name, usize>>,
    sizes: DimSizes,
}

pub(crate) struct SeenName<'s, Note> {
    pub(crate) name: &'s Name,
    pub(crate) note: Note,
    pub(crate) axis: usize,
}

/// A tensor that does not give a name its one size.
pub(crate) struct NameClash {
    /// The name's.
    pub(crate) slot: usize,
    /// The tensor's axes that carry it.
    pub(crate) axes: Range<usize>,
}

impl<'s, Note> ShapeNames<'s, Note> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            seen: SmallVec::new(),
            later_slots: None,
            sizes: DimSizes::new(),
        }
    }

    /// Binds the names of `shape` to `dims`, which fit its rank.
    #[inline(never)]
    pub(crate) fn bind(
        &mut self,
        shape: &'s TensorShape,
        dims: &[usize],
        ragged_levels: &[Tensor<i64>],
        note: impl Fn() -> Note,
    ) -> Result<(), NameClash> {
        let spare = dims.len() - shape.len();
        let singles = (0..shape.len()).filter_map(|index| {
            let axis = axis_around(shape.rest(), spare, index);
            Some((shape.name(index)?, axis..axis + 1))
        });
        let group = shape
            .rest_name()
            .zip(shape.rest())
            .map(|(name, start)| (name, start..start + spare));
        for (name, axes) in singles.chain(group) {
            let slot = self.slot_of(name).unwrap_or_else(|| {
                self.add(SeenName {
                    name,
                    note: note(),
                    axis: axes.start,
                })
            });
            let is_bound = self.sizes.bind_axes(slot, &dims[axes.clone()])
                || (axes.len() == 1 && self.sizes.bind_ragged(slot, ragged_levels, axes.start));
            if !is_bound {
                return Err(NameClash { slot, axes });
            }
        }
        Ok(())
    }

    /// Where a name was first seen, and its sizes.
    pub(crate) fn get(&self, slot: usize) -> (&SeenName<'s, Note>, &[usize]) {
        (&self.seen[slot], self.sizes.get(slot).unwrap_or_default())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&SeenName<'s, Note>, &[usize])> {
        (0..self.seen.len()).map(|slot| self.get(slot))
    }

    fn slot_of(&self, name: &Name) -> Option<usize> {
        let early = self
            .seen
            .iter()
            .take(FEW_NAMES)
            .position(|seen| seen.name == name);
        early.or_else(|| self.later_slots.as_ref()?.get(name).copied())
    }

    fn add(&mut self, seen: SeenName<'s, Note>) -> usize {
        let slot = self.seen.len();
        if slot >= FEW_NAMES {
            self.later_slots
                .get_or_insert_default()
                .insert(seen.name, slot);
        }
        self.seen.push(seen);
        slot
    }
}
