//! The rule that a dim name has one size. Patterns, specs and models all bind their names here.

use smallvec::SmallVec;

use crate::spec::RAGGED;
use crate::tensor::same_dims;

/// Most types have no more names than this, and these are the quickest to reach.
const FIRST: usize = 8;

/// The sizes that some names have so far. A name is known by its *slot*, a position from 0.
///
/// Up to 16 names need no allocation.
pub(crate) struct Sizes {
    first: [Held; FIRST],
    later: SmallVec<[Held; 8]>,
    /// The axes of each `name @ ..`, end to end.
    groups: SmallVec<[usize; 16]>,
}

#[derive(Clone, Copy)]
enum Held {
    Nothing,
    One(usize),
    Group { start: u32, len: u32 },
}

impl Sizes {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { first: [Held::Nothing; FIRST], later: SmallVec::new(), groups: SmallVec::new() }
    }

    /// The sizes of a name's axes, once it is bound.
    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&[usize]> {
        match self.first.get(slot).or_else(|| self.later.get(slot - FIRST))? {
            Held::Nothing => None,
            Held::One(size) => Some(std::slice::from_ref(size)),
            &Held::Group { start, len } => Some(&self.groups[start as usize..][..len as usize]),
        }
    }

    #[inline(always)]
    fn held(&mut self, slot: usize) -> &mut Held {
        if slot < FIRST { &mut self.first[slot] } else { self.held_later(slot - FIRST) }
    }

    #[cold]
    fn held_later(&mut self, position: usize) -> &mut Held {
        self.later.resize(self.later.len().max(position + 1), Held::Nothing);
        &mut self.later[position]
    }

    /// Gives a name its size, or says whether it already has that one. A ragged axis has none to give.
    #[inline(always)]
    pub(super) fn bind(&mut self, slot: usize, size: usize) -> bool {
        match self.held(slot) {
            Held::One(held) => *held == size,
            held @ Held::Nothing if size != RAGGED => {
                *held = Held::One(size);
                true
            }
            _ => false,
        }
    }

    /// [`bind`](Self::bind) for any number of axes.
    #[inline]
    pub(super) fn bind_axes(&mut self, slot: usize, axes: &[usize]) -> bool {
        if let &[size] = axes {
            return self.bind(slot, size);
        }
        if let Some(held) = self.get(slot) {
            return same_dims(held, axes);
        }
        if axes.contains(&RAGGED) {
            return false;
        }
        *self.held(slot) = Held::Group { start: self.groups.len() as u32, len: axes.len() as u32 };
        axes.iter().for_each(|&size| self.groups.push(size));
        true
    }
}
