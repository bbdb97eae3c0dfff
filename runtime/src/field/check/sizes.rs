//! The rule that a dim name has one size. Patterns, specs and models all bind their names here.

use smallvec::SmallVec;

use crate::spec::RAGGED;
use crate::tensor::{Tensor, same_dims};

/// Most types have no more names than this, and these are the quickest to reach.
const FIRST: usize = 8;

/// The sizes that some names have so far. A name is known by its *slot*, a position from 0.
///
/// Up to 16 names need no allocation.
#[derive(Clone)]
pub(crate) struct DimSizes {
    first: [HeldSize; FIRST],
    later: SmallVec<[HeldSize; 8]>,
    /// The axes of each `name @ ..`, end to end.
    groups: SmallVec<[usize; 16]>,
    /// For each name on a ragged axis: the row splits of that axis and of those before it.
    ragged: Vec<Vec<Tensor<i64>>>,
}

#[derive(Clone, Copy)]
enum HeldSize {
    Nothing,
    One(usize),
    /// Only a `len` has been seen. Any axes with this many positions agree with it.
    Count(usize),
    /// A position in `ragged`.
    Ragged(usize),
    Group {
        start: u32,
        len: u32,
    },
}

impl DimSizes {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            first: [HeldSize::Nothing; FIRST],
            later: SmallVec::new(),
            groups: SmallVec::new(),
            ragged: Vec::new(),
        }
    }

    /// The sizes of a name's axes, once it is bound. That of a ragged axis is `RAGGED`.
    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&[usize]> {
        match self
            .first
            .get(slot)
            .or_else(|| self.later.get(slot - FIRST))?
        {
            HeldSize::Nothing => None,
            HeldSize::Ragged(_) => Some(&[RAGGED]),
            HeldSize::One(size) | HeldSize::Count(size) => Some(std::slice::from_ref(size)),
            &HeldSize::Group { start, len } => Some(&self.groups[start as usize..][..len as usize]),
        }
    }

    /// The size of a name that is bound to one axis.
    #[inline]
    pub(super) fn size(&self, slot: usize) -> Option<usize> {
        if let &[size] = self.get(slot)? {
            Some(size)
        } else {
            None
        }
    }

    #[inline(always)]
    fn held(&mut self, slot: usize) -> &mut HeldSize {
        if slot < FIRST {
            &mut self.first[slot]
        } else {
            self.held_later(slot - FIRST)
        }
    }

    #[cold]
    fn held_later(&mut self, position: usize) -> &mut HeldSize {
        self.later
            .resize(self.later.len().max(position + 1), HeldSize::Nothing);
        &mut self.later[position]
    }

    /// Gives a name its size, or says whether it already has that one. A ragged axis has none to give.
    #[inline(always)]
    pub(super) fn bind(&mut self, slot: usize, size: usize) -> bool {
        match self.held(slot) {
            HeldSize::One(held) => *held == size,
            held @ HeldSize::Nothing if size != RAGGED => {
                *held = HeldSize::One(size);
                true
            }
            HeldSize::Count(_) => self.settle_count(slot, &[size]),
            _ => false,
        }
    }

    /// [`bind`](Self::bind) for `axis` of a tensor with these row splits, if it is one of the ragged ones. Two such
    /// axes are the same size if their rows line up.
    #[inline(never)]
    pub(super) fn bind_ragged(&mut self, slot: usize, levels: &[Tensor<i64>], axis: usize) -> bool {
        let Some(levels) = levels.get(..axis).filter(|levels| !levels.is_empty()) else {
            return false;
        };
        if self.get(slot).is_none() {
            *self.held(slot) = HeldSize::Ragged(self.ragged.len());
            self.ragged.push(levels.to_vec());
        }
        let held = self.levels(slot);
        held.len() == levels.len()
            && held
                .iter()
                .zip(levels)
                .all(|(a, b)| a.as_dyn().is_identical_to(b.as_dyn()))
    }

    /// The row splits of a name, up to its own; there are none unless it is ragged.
    pub(super) fn levels(&self, slot: usize) -> &[Tensor<i64>] {
        match self
            .first
            .get(slot)
            .or_else(|| self.later.get(slot - FIRST))
        {
            Some(&HeldSize::Ragged(position)) => &self.ragged[position],
            _ => &[],
        }
    }

    /// [`bind`](Self::bind) for any number of axes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn bind_axes(&mut self, slot: usize, axes: &[usize]) -> bool {
        if let &[size] = axes {
            return self.bind(slot, size);
        }
        match self.held(slot) {
            held @ HeldSize::Nothing if axes.is_empty() => {
                *held = HeldSize::Group { start: 0, len: 0 }
            }
            HeldSize::Group { len: 0, .. } => return axes.is_empty(),
            _ => return self.bind_group(slot, axes),
        }
        true
    }

    #[inline(never)]
    fn bind_group(&mut self, slot: usize, axes: &[usize]) -> bool {
        if self.is_count(slot) {
            return self.settle_count(slot, axes);
        }
        if let Some(held) = self.get(slot) {
            return same_dims(held, axes);
        }
        if axes.contains(&RAGGED) {
            return false;
        }
        *self.held(slot) = HeldSize::Group {
            start: self.groups.len() as u32,
            len: axes.len() as u32,
        };
        axes.iter().for_each(|&size| self.groups.push(size));
        true
    }

    /// [`bind`](Self::bind) for the length of a `Vec`, which has an entry for each position under the name.
    pub(super) fn bind_count(&mut self, slot: usize, count: usize) -> bool {
        if let Some(axes) = self.get(slot) {
            return positions(axes) == Some(count);
        }
        *self.held(slot) = HeldSize::Count(count);
        true
    }

    /// [`bind`](Self::bind) for whatever a name has in `other`, if it has anything.
    pub(super) fn bind_like(&mut self, slot: usize, other: &Self, other_slot: usize) -> bool {
        match other.get(other_slot) {
            Some([RAGGED]) => self.bind_ragged(
                slot,
                other.levels(other_slot),
                other.levels(other_slot).len(),
            ),
            Some(&[count]) if other.is_count(other_slot) => self.bind_count(slot, count),
            Some(axes) => self.bind_axes(slot, axes),
            None => true,
        }
    }

    #[inline]
    fn is_count(&self, slot: usize) -> bool {
        matches!(
            self.first
                .get(slot)
                .or_else(|| self.later.get(slot - FIRST)),
            Some(HeldSize::Count(_))
        )
    }

    /// Gives a name that has only a count its axes, if they agree with it.
    #[inline(never)]
    fn settle_count(&mut self, slot: usize, axes: &[usize]) -> bool {
        if axes.contains(&RAGGED) || self.get(slot).and_then(positions) != positions(axes) {
            return false;
        }
        *self.held(slot) = HeldSize::Nothing;
        self.bind_axes(slot, axes)
    }
}

fn positions(axes: &[usize]) -> Option<usize> {
    if axes.contains(&0) {
        return Some(0);
    }
    axes.iter()
        .try_fold(1usize, |count, &size| count.checked_mul(size))
}
