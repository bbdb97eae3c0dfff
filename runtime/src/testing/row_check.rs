//! Running a model on the same items in several batches, and saying which change moved an answer.

use std::fmt::Display;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::list;
use crate::batch::{self, Padder, Padding, own_part};
use crate::field::Field;
use crate::tree::closeness::Tolerance;
use crate::tree::diff::{Difference, DifferenceKind, differences};

/// How much more padding to try, until the type allows it.
const MORE_PADDING: [usize; 2] = [3, 1];

/// Checks that a model gives each row the same answer alone, padded, and among other rows.
///
/// That finds what no shape check can: a missing mask, a mean over the wrong axis, or one request that leaks into
/// another.
///
/// ```
/// use extype::testing::RowCheck;
/// use extype::Tensor;
///
/// let items = [Tensor::scalar(1.0), Tensor::scalar(4.0)];
/// RowCheck::new().run(&items, |batch| Ok(batch.map(|x| x * 2.0)))?;
///
/// let share_of_all = |batch: &Tensor<f64>| Ok(batch.map(|x| x / batch.iter().sum::<f64>()));
/// assert_eq!(
///     RowCheck::new().run(&items, share_of_all).unwrap_err().to_string(),
///     "item 0: the output depends on the other rows: it is 1.0 alone, and 0.2 in a batch of all 2 items"
/// );
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RowCheck {
    padder: Padder,
    rtol: f64,
    atol: f64,
}

impl Default for RowCheck {
    fn default() -> Self {
        Self {
            padder: Padder::new(),
            rtol: 1e-4,
            atol: 1e-5,
        }
    }
}

impl RowCheck {
    /// A check that pads nothing, with `rtol = 1e-4` and `atol = 1e-5`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Joins the items as this padder does. The output is cut back on each padded dim whose name it has too.
    ///
    /// A dim with a [`Pad::length`](crate::Pad::length) has that length in every run.
    pub fn padder(self, padder: Padder) -> Self {
        Self { padder, ..self }
    }

    /// Two floats are the same answer if `|a - b| <= atol + rtol * |b|`. All else must be equal.
    pub fn tolerance(self, rtol: f64, atol: f64) -> Self {
        Self { rtol, atol, ..self }
    }

    /// Runs `model` on each item as a batch of one, again, with padding, among the others, and in reverse order.
    /// That is about four calls for each item.
    ///
    /// The items are stacked. If their type has no room for that, as with `[batch, seq]`, each is a batch already.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Validation`] for the first answer that changes, with the item, the place and the cause, or that
    /// holds a NaN. Also if there are fewer than two items, they cannot be joined, or the model fails.
    pub fn run<In: Field, Out: Field>(
        &self,
        items: &[In],
        model: impl FnMut(&In) -> Result<Out>,
    ) -> Result<()> {
        if items.len() < 2 {
            bail!(
                Invalid,
                "expected at least 2 items to compare, found {}",
                items.len()
            );
        }
        if !(self.rtol >= 0.0 && self.atol >= 0.0) {
            bail!(
                Invalid,
                "expected tolerances of at least 0, found {} and {}",
                self.rtol,
                self.atol
            );
        }
        let all = self.padder.stack_or_concat(items)?;
        let mut trials = Trials {
            check: self,
            items,
            model,
            alone: Vec::new(),
        };
        trials.alone()?;
        trials.padded(&all)?;
        let wider = |more| {
            self.padder
                .widened(&all.1, more)?
                .stack_or_concat(items)
                .ok()
        };
        if let Some(wider) = MORE_PADDING.into_iter().find_map(wider) {
            trials.padded(&wider)?;
        }
        trials.in_company(&all)
    }
}

type Joined<In> = (In, Padding);

struct Trials<'a, In, Out, Model> {
    check: &'a RowCheck,
    items: &'a [In],
    model: Model,
    /// The answer for each item, which all others are held to.
    alone: Vec<Out>,
}

impl<In: Field, Out: Field, Model: FnMut(&In) -> Result<Out>> Trials<'_, In, Out, Model> {
    /// The model's answer for each of `chosen`, when those items of `joined` are its batch.
    fn answers(
        &mut self,
        (joined, padding): &Joined<In>,
        chosen: &[usize],
        setting: &str,
    ) -> Result<Vec<Out>> {
        let rows = Vec::from_iter(chosen.iter().flat_map(|&item| padding.rows_of(item)));
        let mut run = || {
            let output = (self.model)(&batch::gather(joined, &rows)?)?;
            let found = batch::len(&output)?;
            if found != rows.len() {
                bail!(
                    Shape,
                    "expected an output of {} rows, as its input has, found {found}",
                    rows.len()
                );
            }
            let lengths = Vec::from_iter(chosen.iter().map(|&item| padding.rows_of(item).len()));
            let parts = batch::split(&output, &lengths)?.into_iter().zip(chosen);
            parts
                .map(|(rows, &item)| own_part(rows, padding, item).map(without_lone_axis))
                .collect()
        };
        run().map_err(|error: Error| error.context(setting))
    }

    fn answer_alone(&mut self, item: usize) -> Result<Out> {
        let joined = self.check.padder.stack_or_concat([&self.items[item]])?;
        Ok(self
            .answers(&joined, &[0], &format!("item {item} alone"))?
            .remove(0))
    }

    fn difference(&self, a: &Out, b: &Out) -> Option<Difference> {
        let RowCheck { rtol, atol, .. } = *self.check;
        let tolerance = Tolerance {
            rtol,
            atol,
            for_integers: false,
            nans_are_equal: false,
        };
        differences(a.__node(), b.__node(), tolerance, 1).pop()
    }

    fn require_same(&self, item: usize, answer: &Out, cause: &str, setting: &str) -> Result<()> {
        match self.difference(&self.alone[item], answer) {
            Some(difference) => Err(changed(item, answer, &difference, cause, setting)),
            None => Ok(()),
        }
    }

    fn alone(&mut self) -> Result<()> {
        for item in 0..self.items.len() {
            let answer = self.answer_alone(item)?;
            if let Some(difference) = self.difference(&answer, &answer) {
                let place = place_of(&answer, &difference);
                bail!(
                    Validation,
                    "item {item}: {place} holds a NaN, which no other answer can be compared with"
                );
            }
            self.alone.push(answer);
        }
        for item in 0..self.items.len() {
            let answer = self.answer_alone(item)?;
            self.require_same(
                item,
                &answer,
                "earlier calls or on chance",
                "alone once more",
            )?;
        }
        Ok(())
    }

    /// Each item as a batch of one, with the padding that it has in `joined`.
    fn padded(&mut self, joined: &Joined<In>) -> Result<()> {
        for item in (0..self.items.len()).filter(|&item| joined.1.has_padded(item)) {
            let dims = joined.1.padded_names(item);
            let dims = dims.iter().map(|(name, dim)| {
                format!("`{name}` padded from {} to {}", dim.lengths[item], dim.size)
            });
            let setting = if dims.len() == 0 {
                "with padding".into()
            } else {
                format!("with {}", list(dims))
            };
            let answer = self
                .answers(joined, &[item], &format!("item {item} {setting}"))?
                .remove(0);
            self.require_same(item, &answer, "the padding", &setting).map_err(|error| {
                let is_uncut = self.difference(&self.alone[item], &answer).is_some_and(|found| found.kind() == DifferenceKind::Shape);
                let advice = "if an axis of the output is the padded dim, give it that dim's name in a `shape`";
                if is_uncut { error.hint(advice) } else { error }
            })?;
        }
        Ok(())
    }

    fn in_company(&mut self, joined: &Joined<In>) -> Result<()> {
        let count = self.items.len();
        let mut order = Vec::from_iter(0..count);
        let setting = format!("in a batch of all {count} items");
        for (item, answer) in self.answers(joined, &order, &setting)?.iter().enumerate() {
            if let Some(difference) = self.difference(&self.alone[item], answer) {
                let cause = self.cause_in_company(joined, item, answer)?;
                return Err(changed(item, answer, &difference, cause, &setting));
            }
        }
        order.reverse();
        let setting = "with the items in reverse order";
        let answers = self.answers(joined, &order, setting)?;
        let mut pairs = order.iter().zip(&answers);
        pairs.try_for_each(|(&item, answer)| {
            self.require_same(item, answer, "the order of the rows", setting)
        })
    }

    /// Among copies of the item, its position and the number of rows are as they were, and only the company differs.
    fn cause_in_company(
        &mut self,
        joined: &Joined<In>,
        item: usize,
        answer: &Out,
    ) -> Result<&'static str> {
        let setting = format!("in a batch of copies of item {item}");
        let copies = self.answers(joined, &vec![item; self.items.len()], &setting)?;
        Ok(if self.difference(answer, &copies[item]).is_some() {
            "the other rows"
        } else if copies
            .iter()
            .any(|copy| self.difference(answer, copy).is_some())
        {
            "the order of the rows"
        } else {
            "the number of rows"
        })
    }
}

/// Messages then count the elements of an item, where its type allows that.
fn without_lone_axis<Out: Field>(rows: Out) -> Out {
    let lone = batch::len(&rows).is_ok_and(|len| len == 1);
    lone.then(|| batch::index(&rows, 0).ok())
        .flatten()
        .unwrap_or(rows)
}

fn place_of(answer: &impl Field, difference: &Difference) -> impl Display {
    let name = answer
        .__node()
        .as_record()
        .map_or("", |record| record.declaration().name.as_str());
    match (name, difference.path().is_empty()) {
        ("", true) => "the output".to_owned(),
        ("", false) => difference.path().brief("output").to_string(),
        _ => difference.path().brief(name).to_string(),
    }
}

fn changed(
    item: usize,
    answer: &impl Field,
    difference: &Difference,
    cause: &str,
    setting: &str,
) -> Error {
    let found = match (difference.first_index(), difference.first_elements()) {
        (Some([]), Some([alone, here])) => format!("it is {alone} alone, and {here} {setting}"),
        (Some(index), Some([alone, here])) => {
            format!("element {index:?} is {alone} alone, and {here} {setting}")
        }
        _ => format!("{}, alone vs {setting}", difference.message()),
    };
    let place = place_of(answer, difference);
    Error::new(
        ErrorKind::Validation,
        format_args!("item {item}: {place} depends on {cause}: {found}"),
    )
}
