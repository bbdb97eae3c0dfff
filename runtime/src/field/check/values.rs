//! `values = 0..vocabulary`: every element against a range. The scan itself is in `tensor/within.rs`.

use super::patterns::DeclarationCheck;
use super::sizes::DimSizes;
use super::spec_rules::SpecRules;
use super::subject::Given;
use crate::base::dtype::Number;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{OwnedStatic, StaticRef};
use crate::field::{Node, Order, Read, RecordRef, ValueBound, ValueRange};
use crate::spec::RAGGED;
use crate::tensor::{DynTensor, Interval, unravel};

/// The part of the derived `__validate` that checks `values`.
#[doc(hidden)]
#[inline]
pub fn check_values(record: &impl Read) -> Result<()> {
    record.__value_ranges(&mut |ranges| check_ranges(record.__node(), ranges))
}

fn check_ranges(record: Node<'_>, ranges: &[ValueRange]) -> Result<()> {
    let Node::Record(record) = record else {
        return Ok(());
    };
    let sizes = if ranges.iter().any(ValueRange::has_dim) {
        DeclarationCheck::sizes_of(record)?
    } else {
        DimSizes::new()
    };
    check_each(record, ranges.iter(), &sizes)
}

/// Checks the ranges that have a dim as a bound, once a tie has given `record` sizes that its own tensors do not.
pub(super) fn check_tied_values(record: RecordRef<'_>, sizes: &DimSizes) -> Result<()> {
    record.value.__value_ranges(&mut |ranges| {
        check_each(record, ranges.iter().filter(|range| range.has_dim()), sizes)
    })
}

fn check_each<'r>(
    record: RecordRef<'_>,
    ranges: impl Iterator<Item = &'r ValueRange>,
    sizes: &DimSizes,
) -> Result<()> {
    for range in ranges {
        let pad = record.info.fields[0][range.field].pad.map(|pad| pad());
        let outcome = range.check(
            Given::Value(record.value.__child(range.field)),
            sizes,
            pad.as_ref(),
        );
        outcome.map_err(|error| record.declaration().locate(0, range.field, error))?;
    }
    Ok(())
}

impl ValueRange {
    fn has_dim(&self) -> bool {
        [self.start, self.end]
            .iter()
            .any(|bound| matches!(bound, ValueBound::Dim(_)))
    }

    pub(super) fn check(
        &self,
        given: Given<'_>,
        sizes: &DimSizes,
        pad: Option<&OwnedStatic>,
    ) -> Result<()> {
        let is_ragged =
            |bound| matches!(bound, ValueBound::Dim(slot) if sizes.size(slot) == Some(RAGGED));
        if is_ragged(self.start) || is_ragged(self.end) {
            bail!(
                Shape,
                "expected a bound of one size, found a ragged axis; declared values = {}",
                self.text
            );
        }
        let number = |bound| match bound {
            ValueBound::Open => None,
            ValueBound::Number(number) => Some(number),
            ValueBound::Dim(slot) => sizes.size(slot).map(|size| Number::Int(size as i128)),
        };
        let interval = Interval {
            start: number(self.start),
            end: number(self.end),
            is_inclusive: self.is_inclusive,
        };
        let pad = pad.and_then(|pad| static_number(pad.as_ref()));
        let mut check =
            |target: Node<'_>, _: Option<SpecRules<'_>>| self.check_target(target, &interval, pad);
        // A `HashMap` is sorted only to give the same message each time.
        given
            .reach(Order::Any, &mut check)
            .or_else(|_| given.reach(Order::ByKey, &mut check))
    }

    fn check_target(
        &self,
        target: Node<'_>,
        interval: &Interval,
        pad: Option<Number>,
    ) -> Result<()> {
        match target {
            Node::Leaf(leaf) => {
                let dense = leaf.dense_part();
                let noun = if leaf.any.values().is_some() {
                    "stored value"
                } else {
                    "element"
                };
                match dense.host {
                    Some(host) => self.check_tensor(host, interval, pad, noun),
                    None => self.check_tensor(&*dense.read()?, interval, pad, noun),
                }
            }
            Node::Static(_, value) if !interval.holds_static(value) => {
                Err(self.refusal("the value", value, interval))
            }
            _ => Ok(()),
        }
    }

    fn check_tensor(
        &self,
        tensor: &DynTensor,
        interval: &Interval,
        pad: Option<Number>,
        noun: &str,
    ) -> Result<()> {
        let Some(position) = tensor.first_outside(interval, pad)? else {
            return Ok(());
        };
        let place = format!("{noun} {:?}", unravel(position, tensor.dims()));
        Err(self.refusal(&place, tensor.show_element(position), interval))
    }

    #[cold]
    fn refusal(&self, place: &str, found: impl std::fmt::Display, interval: &Interval) -> Error {
        let message = format!(
            "{place} is {found}, but expected {interval}; declared values = {}",
            self.text
        );
        Error::new(ErrorKind::Validation, message)
    }
}

fn static_number(value: StaticRef<'_>) -> Option<Number> {
    match value {
        StaticRef::Int(number) => Some(Number::Int(number.to().unwrap_or(i128::MAX))),
        StaticRef::F32(number) => Some(Number::real(number.into())),
        StaticRef::F64(number) => Some(Number::real(number)),
        _ => None,
    }
}

impl Interval {
    fn holds_static(&self, value: StaticRef<'_>) -> bool {
        match (value, static_number(value)) {
            (_, Some(Number::Int(number))) => self.of_integers().contains(&number),
            (StaticRef::F32(number), _) => self.of_floats::<f32>().contains(&number.into()),
            (StaticRef::F64(number), _) => self.of_floats::<f64>().contains(&number),
            _ => false,
        }
    }
}
