//! Declared patterns, lengths and sizes in the stored form.

use std::collections::HashMap;
use std::sync::Arc;

use super::shapes::{StoredAxis, StoredBound, StoredRange, Token};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::spec::{Declaration, Length, Operator, Pattern, Rest, Shared, SizeRange, Term};
use crate::tensor::check_rank;

/// Terms are evaluated recursively, so their size is bounded.
const LONGEST_TERM: usize = 255;

fn check_tokens(count: usize) -> Result<()> {
    if count > LONGEST_TERM {
        bail!(
            Limit,
            "expected at most {LONGEST_TERM} operands and operators in a stored size, found {count}"
        );
    }
    Ok(())
}

/// Refuses to write what [`Words`] would not read.
pub(super) fn check_limits(stored: &StoredAxis) -> Result<()> {
    match stored {
        StoredAxis::Postfix(tokens) => check_tokens(tokens.len()),
        StoredAxis::Range(range) => {
            for bound in [&range.min, &range.max, &range.below] {
                if let Some(StoredBound::Postfix(tokens)) = bound {
                    check_tokens(tokens.len())?;
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

pub(super) fn store_pattern(pattern: &Pattern, owner: &Declaration) -> Vec<StoredAxis> {
    let store_axis = |index| store_ranged(&pattern.axes[index], pattern.range_of(index), owner);
    let mut axes: Vec<_> = (0..pattern.axes.len()).map(store_axis).collect();
    if let Some(Rest { position, slot }) = pattern.rest {
        let rest = slot.map_or(String::new(), |slot| owner.dim_names[slot].to_string());
        axes.insert(position, StoredAxis::Rest { rest });
    }
    axes
}

pub(super) fn store_ranged(
    term: &Term,
    range: Option<&SizeRange>,
    owner: &Declaration,
) -> StoredAxis {
    let Some(range) = range else {
        return store_term(term, owner);
    };
    let end = store_bound(&range.end, owner);
    let (max, below) = if range.is_inclusive {
        (end, None)
    } else {
        (None, end)
    };
    let name = term.as_slot().map(|slot| owner.dim_names[slot].to_string());
    StoredAxis::Range(StoredRange {
        name,
        min: store_bound(&range.start, owner),
        max,
        below,
    })
}

pub(super) fn store_term(term: &Term, owner: &Declaration) -> StoredAxis {
    match store_bound(term, owner) {
        None => StoredAxis::Any,
        Some(StoredBound::Atom(Token::Size(size))) => StoredAxis::Size(size),
        Some(StoredBound::Atom(Token::Word(word))) => StoredAxis::Name(word),
        Some(StoredBound::Postfix(tokens)) => StoredAxis::Postfix(tokens),
    }
}

fn store_bound(term: &Term, owner: &Declaration) -> Option<StoredBound> {
    let mut tokens = Vec::new();
    push_postfix(term, owner, &mut tokens);
    match term {
        Term::Any => None,
        Term::Binary(..) => Some(StoredBound::Postfix(tokens)),
        _ => tokens.pop().map(StoredBound::Atom),
    }
}

fn push_postfix(term: &Term, owner: &Declaration, tokens: &mut Vec<Token>) {
    let token = match term {
        Term::Size(size) => Token::Size(*size),
        Term::Binary(operator, operands) => {
            operands
                .iter()
                .for_each(|operand| push_postfix(operand, owner, tokens));
            Token::Word(operator.symbol().into())
        }
        _ => Token::Word(term.show(owner).to_string()),
    };
    tokens.push(token);
}

/// The dim names and `{self...}` sizes of one type, by how each is written.
pub(super) struct Words(HashMap<String, Atom>);

enum Atom {
    Slot(usize),
    Own(usize),
}

impl Words {
    pub(super) fn new(dim_names: &[String], own_sizes: &[String]) -> Self {
        let slots = dim_names
            .iter()
            .enumerate()
            .map(|(slot, name)| (name.clone(), Atom::Slot(slot)));
        let own = own_sizes
            .iter()
            .enumerate()
            .map(|(index, text)| (format!("{{{text}}}"), Atom::Own(index)));
        Self(slots.chain(own).collect())
    }

    fn atom(&self, word: &str) -> Result<Term> {
        match self.0.get(word) {
            Some(&Atom::Slot(slot)) => Ok(Term::Slot(slot)),
            Some(&Atom::Own(index)) => Ok(Term::Own(index)),
            None => bail!(
                Format,
                "expected a name from `dim_names` or `own_sizes`, found `{}`",
                brief(word)
            ),
        }
    }

    /// The slot of a dim name, which is the value of `key`.
    pub(super) fn slot(&self, key: &str, name: &str) -> Result<usize> {
        match self.atom(name)? {
            Term::Slot(slot) => Ok(slot),
            _ => bail!(
                Format,
                "expected a dim name for `{key}`, found `{}`",
                brief(name)
            ),
        }
    }

    pub(super) fn pattern(&self, stored: Vec<StoredAxis>) -> Result<Pattern> {
        let mut axes = Vec::new();
        let mut ranges = Vec::new();
        let mut rest = None;
        for (position, axis) in stored.into_iter().enumerate() {
            match axis {
                StoredAxis::Rest { rest: name } if rest.is_none() => {
                    let slot = (!name.is_empty())
                        .then(|| self.slot("rest", &name))
                        .transpose()?;
                    rest = Some(Rest { position, slot });
                }
                axis => {
                    let Length { size, range } = self.ranged(axis, position)?;
                    ranges.extend(range.map(|range| (axes.len(), range)));
                    axes.push(size);
                }
            }
            check_rank(axes.len())?;
        }
        Ok(Pattern {
            axes: axes.into_iter().collect(),
            rest,
            ranges: ranges.into_iter().collect(),
        })
    }

    /// One size, with its range if it has one.
    pub(super) fn ranged(&self, stored: StoredAxis, position: usize) -> Result<Length> {
        let StoredAxis::Range(StoredRange {
            name,
            min,
            max,
            below,
        }) = stored
        else {
            return Ok(Length {
                size: self.term(stored, position)?,
                range: None,
            });
        };
        if (max.is_some() && below.is_some()) || (min.is_none() && max.is_none() && below.is_none())
        {
            bail!(
                Format,
                "expected a range with a `min`, or one of `max` and `below`, for axis {position}"
            );
        }
        let size = name.map_or(Ok(Term::Any), |name| {
            self.slot("name", &name).map(Term::Slot)
        })?;
        let range = SizeRange {
            is_inclusive: max.is_some(),
            start: self.bound(min)?,
            end: self.bound(max.or(below))?,
        };
        Ok(Length {
            size,
            range: Some(range),
        })
    }

    fn bound(&self, stored: Option<StoredBound>) -> Result<Term> {
        let bound = match stored {
            None => Term::Any,
            Some(StoredBound::Atom(token)) => self.postfix(vec![token])?,
            Some(StoredBound::Postfix(tokens)) => self.postfix(tokens)?,
        };
        if bound.any_slot(&mut |_| true) {
            bail!(
                Format,
                "expected no dim name in the bound of a range, found one"
            );
        }
        Ok(bound)
    }

    pub(super) fn term(&self, stored: StoredAxis, position: usize) -> Result<Term> {
        match stored {
            StoredAxis::Any => Ok(Term::Any),
            StoredAxis::Size(size) => Ok(Term::Size(size)),
            StoredAxis::Name(word) => self.atom(&word),
            StoredAxis::Postfix(tokens) => self.postfix(tokens),
            wrong => Err(wrong.refusal(position)),
        }
    }

    fn postfix(&self, tokens: Vec<Token>) -> Result<Term> {
        check_tokens(tokens.len())?;
        let malformed = || {
            Error::mismatch(
                ErrorKind::Format,
                "arithmetic in postfix order",
                "unbalanced operands",
            )
        };
        let mut stack = Vec::new();
        for token in tokens {
            let term = match token {
                Token::Size(size) => Term::Size(size),
                Token::Word(word) => {
                    let operators = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div];
                    match operators
                        .into_iter()
                        .find(|operator| word.chars().eq([operator.symbol()]))
                    {
                        None => self.atom(&word)?,
                        Some(operator) => {
                            let right = stack.pop().ok_or_else(malformed)?;
                            let left = stack.pop().ok_or_else(malformed)?;
                            Term::Binary(operator, Shared::Owned(Arc::new([left, right])))
                        }
                    }
                }
            };
            stack.push(term);
        }
        stack
            .pop()
            .filter(|_| stack.is_empty())
            .ok_or_else(malformed)
    }
}
