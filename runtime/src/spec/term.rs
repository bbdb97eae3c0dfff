//! One size in a declaration: a number, a name, arithmetic, or a range of them.

use std::fmt::{self, Display};

use super::{RAGGED, Shared};
use crate::base::text::display;

/// One axis of a pattern, or the right side of a tie.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
// A tag of its own is quicker to test than one hidden in the operands.
#[repr(u8)]
pub enum Term {
    Any,
    Size(usize),
    Slot(usize),
    /// A position in the declaration's `own_sizes`.
    Own(usize),
    Binary(Operator, Shared<[Term; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

/// `1..=512`. Its bounds have no dim names, and an open one is [`Term::Any`].
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct SizeRange {
    pub start: Term,
    pub end: Term,
    pub is_inclusive: bool,
}

/// What a term's size says of the one name in it that has none yet.
pub(crate) enum Solution {
    Size(usize),
    /// Several sizes would do, as in `0 * size = 0`.
    Open,
    Impossible,
}

/// Gives the size of a name or of a `{self...}` part.
pub(crate) trait Lookup: Fn(&Term) -> Result<usize, Unevaluated> {}

impl<F: Fn(&Term) -> Result<usize, Unevaluated>> Lookup for F {}

/// Why a term has no value.
pub(crate) enum Unevaluated {
    /// One of its names is not bound.
    Unbound,
    /// It is negative, too large, divides by zero or is computed from a ragged axis.
    NotASize,
}

impl Term {
    /// The size of the term, given those of its names and `{self...}` parts.
    pub(crate) fn evaluate(&self, lookup: &impl Lookup) -> Result<usize, Unevaluated> {
        match self {
            Self::Any => Err(Unevaluated::Unbound),
            Self::Size(size) => Ok(*size),
            Self::Slot(_) | Self::Own(_) => lookup(self),
            Self::Binary(operator, operands) => {
                let a = operands[0].evaluate(lookup)?;
                let b = operands[1].evaluate(lookup)?;
                let result = match operator {
                    Operator::Add => a.checked_add(b),
                    Operator::Sub => a.checked_sub(b),
                    Operator::Mul => a.checked_mul(b),
                    Operator::Div => a.checked_div(b),
                };
                result
                    .filter(|_| a != RAGGED && b != RAGGED)
                    .ok_or(Unevaluated::NotASize)
            }
        }
    }

    #[inline]
    pub(crate) fn as_slot(&self) -> Option<usize> {
        if let Self::Slot(slot) = *self {
            Some(slot)
        } else {
            None
        }
    }

    /// The size of a term without names or `{self...}` parts.
    pub(crate) fn constant(&self) -> Option<usize> {
        self.evaluate(&|_: &Self| Err(Unevaluated::Unbound)).ok()
    }

    /// Whether `test` holds for the slot of some name in the term.
    pub(crate) fn any_slot(&self, test: &mut impl FnMut(usize) -> bool) -> bool {
        match self {
            Self::Slot(slot) => test(*slot),
            Self::Binary(_, operands) => operands.iter().any(|operand| operand.any_slot(test)),
            _ => false,
        }
    }

    /// The slot of the name that has no size, if there is just one and it is written once.
    pub(crate) fn sole_unknown(&self, lookup: &impl Lookup) -> Option<usize> {
        let mut unknown = None;
        let has_second = self.any_slot(&mut |slot| {
            if lookup(&Self::Slot(slot)).is_ok() {
                return false;
            }
            let is_second = unknown.is_some();
            unknown = Some(slot);
            is_second
        });
        unknown.filter(|_| !has_second)
    }

    /// The size that the [`sole_unknown`](Self::sole_unknown) must have, for the term to have `size`.
    pub(crate) fn solve(&self, size: usize, lookup: &impl Lookup) -> Solution {
        if size == RAGGED {
            return Solution::Impossible;
        }
        let Self::Binary(operator, operands) = self else {
            return Solution::Size(size);
        };
        let [left, right] = &**operands;
        let is_left_unknown = left.sole_unknown(lookup).is_some();
        let [unknown, other] = if is_left_unknown {
            [left, right]
        } else {
            [right, left]
        };
        let known = match other.evaluate(lookup) {
            Ok(known) => known,
            Err(Unevaluated::Unbound) => return Solution::Open,
            Err(Unevaluated::NotASize) => return Solution::Impossible,
        };
        let needed = match operator {
            Operator::Add => size.checked_sub(known),
            Operator::Sub if is_left_unknown => size.checked_add(known),
            Operator::Sub => known.checked_sub(size),
            Operator::Mul if known == 0 && size == 0 => return Solution::Open,
            Operator::Mul => size
                .checked_div(known)
                .filter(|factor| factor * known == size),
            Operator::Div => return Solution::Open,
        };
        needed.map_or(Solution::Impossible, |needed| unknown.solve(needed, lookup))
    }

    /// Writes the term, with `atom` spelling its names and `{self...}` parts.
    pub(crate) fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        outer_precedence: u8,
        atom: &dyn Fn(&Self) -> String,
    ) -> fmt::Result {
        match self {
            Self::Any => f.write_str("_"),
            Self::Size(size) => write!(f, "{size}"),
            Self::Slot(_) | Self::Own(_) => f.write_str(&atom(self)),
            Self::Binary(operator, operands) => {
                let precedence = if matches!(operator, Operator::Add | Operator::Sub) {
                    1
                } else {
                    2
                };
                let (open, close) = if precedence < outer_precedence {
                    ("(", ")")
                } else {
                    ("", "")
                };
                f.write_str(open)?;
                operands[0].write(f, precedence, atom)?;
                write!(f, " {} ", operator.symbol())?;
                operands[1].write(f, precedence + 1, atom)?;
                f.write_str(close)
            }
        }
    }
}

impl SizeRange {
    /// Whether `size` lies in the range. A bound whose size is not known holds.
    #[inline(always)]
    pub(crate) fn admits(&self, size: usize, lookup: &impl Lookup) -> bool {
        #[inline(always)]
        fn holds(bound: &Term, lookup: &impl Lookup, test: impl Fn(usize) -> bool) -> bool {
            match bound {
                Term::Any => true,
                Term::Size(bound) => test(*bound),
                _ => bound
                    .evaluate(lookup)
                    .map_or_else(|why| matches!(why, Unevaluated::Unbound), test),
            }
        }
        size != RAGGED
            && holds(&self.start, lookup, |start| start <= size)
            && holds(&self.end, lookup, |end| {
                size < end || (self.is_inclusive && size == end)
            })
    }

    /// Whether the bounds are plain numbers or open, and `size` lies between them.
    #[inline(always)]
    pub(crate) fn admits_by_numbers(&self, size: usize) -> bool {
        let is_plain = |bound: &Term| matches!(bound, Term::Any | Term::Size(_));
        is_plain(&self.start)
            && is_plain(&self.end)
            && self.admits(size, &|_: &Term| Err(Unevaluated::Unbound))
    }

    /// The range, with `spell` for each bound that it has.
    pub(crate) fn show_with<'a>(
        &'a self,
        spell: impl Fn(&Term) -> String + 'a,
    ) -> impl Display + 'a {
        display(move |f| {
            let [start, end] = [&self.start, &self.end].map(|bound| {
                if *bound == Term::Any {
                    String::new()
                } else {
                    spell(bound)
                }
            });
            write!(
                f,
                "{start}..{}{end}",
                if self.is_inclusive { "=" } else { "" }
            )
        })
    }
}

impl Operator {
    pub(crate) fn symbol(self) -> char {
        match self {
            Self::Add => '+',
            Self::Sub => '-',
            Self::Mul => '*',
            Self::Div => '/',
        }
    }
}
