//! Dotted names, sorted so that those under one path are adjacent.

use std::cmp::Ordering;
use std::ops::Range;

pub(super) use crate::base::dotted::is_under;
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::spec::TensorSpec;

/// The names on offer, and which of them a leaf has claimed. A *slot* is a position in the caller's list.
pub(super) struct Names<'a> {
    pub(super) slots: &'a [TensorSpec],
    sorted: Vec<usize>,
    is_claimed: Vec<bool>,
    /// The claimed slots, oldest first, so that a trial can be undone.
    claims: Vec<usize>,
}

/// The names at and below one path. All empty scopes are equal.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    /// The slot whose name is the path itself.
    pub(super) own: Option<usize>,
    start: usize,
    end: usize,
    /// Where the rest of each longer name starts.
    offset: usize,
}

impl Scope {
    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    fn below(self) -> Range<usize> {
        self.start..self.end
    }
}

/// Orders by segment: `a`, `a.b`, `a-b`.
fn compare(a: &str, b: &str) -> Ordering {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let rank = |text: &str| {
        text.as_bytes()
            .get(common)
            .map(|&byte| (byte != b'.', byte))
    };
    rank(a).cmp(&rank(b))
}

/// [`is_under`], where the empty prefix holds every name.
pub(super) fn is_within(name: &str, prefix: &str) -> bool {
    prefix.is_empty() || is_under(name, prefix)
}

impl<'a> Names<'a> {
    pub(super) fn new(slots: &'a [TensorSpec]) -> Result<Self> {
        let mut sorted: Vec<usize> = (0..slots.len()).collect();
        sorted.sort_by(|&a, &b| compare(&slots[a].name, &slots[b].name));
        if let Some(pair) = sorted
            .windows(2)
            .find(|pair| slots[pair[0]].name == slots[pair[1]].name)
        {
            bail!(
                Structure,
                "expected each name once, found `{}` twice",
                brief(&slots[pair[0]].name)
            );
        }
        Ok(Self {
            slots,
            sorted,
            is_claimed: vec![false; slots.len()],
            claims: Vec::new(),
        })
    }

    fn name(&self, slot: usize) -> &'a str {
        &self.slots[slot].name
    }

    /// The empty name is both the root's own and that of a key `""` below it.
    pub(super) fn root(&self) -> Scope {
        let own = self
            .sorted
            .first()
            .copied()
            .filter(|&slot| self.name(slot).is_empty());
        Scope {
            own,
            start: 0,
            end: self.sorted.len(),
            offset: 0,
        }
    }

    /// The scope of a dotted path.
    pub(super) fn at(&self, path: &str) -> Scope {
        if path.is_empty() {
            self.root()
        } else {
            self.child(self.root(), path)
        }
    }

    /// The scope one step down. `step` may hold dots.
    pub(super) fn child(&self, scope: Scope, step: &str) -> Scope {
        let rest = |slot: usize| &self.name(slot)[scope.offset..];
        let start = scope.start
            + self.sorted[scope.below()].partition_point(|&slot| compare(rest(slot), step).is_lt());
        let end = start
            + self.sorted[start..scope.end].partition_point(|&slot| is_under(rest(slot), step));
        if start == end {
            return Scope::default();
        }
        let own = Some(self.sorted[start]).filter(|&slot| rest(slot).len() == step.len());
        Scope {
            own,
            start: start + usize::from(own.is_some()),
            end,
            offset: scope.offset + step.len() + 1,
        }
    }

    /// The slots below the scope that no leaf has claimed.
    pub(super) fn open_slots(&self, scope: Scope) -> impl Iterator<Item = usize> {
        self.sorted[scope.below()]
            .iter()
            .copied()
            .filter(|&slot| !self.is_claimed[slot])
    }

    /// What follows the scope's path in each name below it that no leaf has claimed.
    pub(super) fn open_rests(&self, scope: Scope) -> impl Iterator<Item = &'a str> {
        self.open_slots(scope)
            .map(move |slot| &self.name(slot)[scope.offset..])
    }

    /// What follows the scope's path in each name below it.
    pub(super) fn rests(&self, scope: Scope) -> impl Iterator<Item = &'a str> {
        self.sorted[scope.below()]
            .iter()
            .map(move |&slot| &self.name(slot)[scope.offset..])
    }

    /// The names that no leaf has claimed, in the caller's order.
    pub(super) fn unclaimed(&self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.slots.len())
            .filter(|&slot| !self.is_claimed[slot])
            .map(|slot| self.name(slot))
    }

    /// The unclaimed slots that are not optional, with their names.
    pub(super) fn left_over(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let open = (0..self.slots.len())
            .filter(|&slot| !self.is_claimed[slot] && !self.slots[slot].optional);
        open.map(|slot| (slot, self.name(slot)))
    }

    pub(super) fn claimed(&self) -> impl Iterator<Item = &'a str> {
        self.claims.iter().map(|&slot| self.name(slot))
    }

    pub(super) fn is_claimed(&self, slot: usize) -> bool {
        self.is_claimed[slot]
    }

    /// Gives a slot to a leaf, unless another has it.
    pub(super) fn claim(&mut self, slot: usize) -> bool {
        if self.is_claimed[slot] {
            return false;
        }
        self.is_claimed[slot] = true;
        self.claims.push(slot);
        true
    }

    pub(super) fn claim_count(&self) -> usize {
        self.claims.len()
    }

    /// Undoes all but the first `count` claims.
    pub(super) fn release_after(&mut self, count: usize) {
        for slot in self.claims.drain(count..) {
            self.is_claimed[slot] = false;
        }
    }

    pub(super) fn into_claims(self) -> Vec<usize> {
        self.claims
    }
}
