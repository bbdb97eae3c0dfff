//! Making a valid value of any type.
//!
//! Sizes are unknown until the whole type has been seen, and a `{self..}` size until there is a value. So one
//! *attempt* builds unchecked drafts, with zeros for elements, until a draft teaches nothing new. The last build has
//! real elements, and runs the checks.
//!
//! | part | job |
//! |---|---|
//! | `attempt`, `place` | what the drafts have taught; what one build knows |
//! | `source`, `contents` | the builds and their structure; their statics and tensors |
//! | `names` | turns dim names, patterns and ranges into sizes and requirements |
//! | `sizes` | finds sizes that meet the requirements |
//! | `ending` | the choices that end a recursive type |
//! | `elements` | draws elements within `values` |

mod attempt;
mod contents;
mod elements;
mod ending;
mod names;
mod place;
mod sizes;
mod source;

use crate::base::random::Random;
use attempt::{Attempt, LENGTH_STEPS, Wishes};

use crate::base::error::{Error, ErrorKind, Result};
use crate::batch::Padder;
use crate::field::{Field, PadValue, dim_map};
use crate::tensor::reserve;

const MOST_ATTEMPTS: u64 = 200;

/// Makes valid values of any type, for tests.
///
/// A sample meets every pattern, range, tie, `len`, `values` and dtype. Free sizes are small, and two names differ in
/// size wherever they may, so that a swapped axis shows. Variants, `Option`s and sizes vary from one sample to the next,
/// and a static with a `default` has that. A seed gives the same samples on every machine.
///
/// A `{self..}` expression is also evaluated on drafts, whose integers are small and whose elements are
/// zeros. If it can panic, as `{self.a - self.b}` can, write `{self.a} - {self.b}`.
///
/// ```
/// use extype::testing::Sampler;
/// use extype::{ExtensionType, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Attention {
///     #[extype(shape = [3 * {self.heads} * size, hidden])]
///     weight: Tensor<f32>,
///     heads: usize,
/// }
///
/// let layer: Attention = Sampler::new(7).dim("size", 8).set("heads", 2).sample()?;
/// assert_eq!(layer.weight().dims()[0], 48);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampler {
    random: Random,
    wishes: Wishes,
}

impl Sampler {
    /// A sampler with every size free.
    pub fn new(seed: u64) -> Self {
        Self {
            random: Random::new(seed),
            wishes: Wishes::default(),
        }
    }

    /// Gives the dim `name` this size, in the outermost types that declare it.
    ///
    /// A group such as `batch @ ..` has no axes unless it is named here, and then has one.
    pub fn dim(mut self, name: impl Into<String>, size: usize) -> Self {
        let name = name.into();
        self.wishes.dims.retain(|(earlier, _)| *earlier != name);
        self.wishes.dims.push((name, size));
        self
    }

    /// Gives a number, a bool or a string to each static, and to every element of each tensor, whose path ends in `path`.
    ///
    /// The path has the fields' names in Rust, with dots between them, and `*` stands for any one step. Where several
    /// fit, the last counts.
    pub fn set(mut self, path: impl Into<String>, value: impl PadValue) -> Self {
        self.wishes.values.push((path.into(), value.into_static()));
        self
    }

    /// The next sample. A value that fails its type's `validate` is drawn again, up to 200 times.
    ///
    /// Unless `values` says otherwise, floats lie in `-1..1` and integers in `0..10`. A tensor whose dtype is open holds
    /// `f32`, or `i64` for `dtype = int`.
    ///
    /// # Errors
    ///
    /// If no value was found. The error names the requirements that conflict, or a check that failed. Also
    /// if the type lacks a name or a path that was given.
    pub fn sample<T: Field>(&mut self) -> Result<T> {
        self.first_to_succeed::<T, _>(None, |mut attempt| attempt.value())
    }

    /// Values that `padder` can join into a batch. They differ only in their elements and in the dims that it pads.
    ///
    /// If the type has no room for a stack, as with `[batch, seq]`, each is a batch of one row.
    ///
    /// # Errors
    ///
    /// As for [`sample`](Self::sample) and [`Padder::stack`].
    pub fn items<T: Field>(&mut self, count: usize, padder: &Padder) -> Result<Vec<T>> {
        let mut items = reserve(count)?;
        let (first, attempt) = self.first_to_succeed::<T, _>(Some(padder), |mut attempt| {
            let first = attempt.value()?;
            padder.stack_or_concat([&first]).map(|_| (first, attempt))
        })?;
        let item = |item, tries, varied: &[usize]| {
            let next = attempt.for_item(item, tries, varied).value()?;
            padder.stack_or_concat([&first, &next]).map(|_| next)
        };
        // `pad_all` leaves out what cannot be padded, such as a dim of a `shared` tensor.
        let mut varied = Vec::from_iter(attempt.padded.iter().copied());
        if item(1, 0, &varied).is_err() {
            varied.retain(|&variable| {
                (0..LENGTH_STEPS.len() as u64).any(|tries| item(1, tries, &[variable]).is_ok())
            });
        }
        for position in 1..count {
            items.push(retry(|tries| item(position, tries, &varied))?);
        }
        items.splice(..0, (count > 0).then_some(first));
        Ok(items)
    }

    fn first_to_succeed<'s, T: Field, R>(
        &'s mut self,
        padder: Option<&'s Padder>,
        mut make: impl FnMut(Attempt<'s>) -> Result<R>,
    ) -> Result<R> {
        for (name, _) in &self.wishes.dims {
            dim_map::<T>().check_declared(name)?;
        }
        let (random, wishes) = (Random::new(self.random.next()), &self.wishes);
        retry(|number| make(Attempt::new(wishes, padder, random.with(number), number)))
    }
}

/// The first result, or else the error of the first attempt, which is the most ordinary.
fn retry<R>(mut attempt: impl FnMut(u64) -> Result<R>) -> Result<R> {
    let mut first_error: Option<Error> = None;
    for number in 0..MOST_ATTEMPTS {
        match attempt(number) {
            Ok(made) => return Ok(made),
            // Each such attempt is slow, and the next would be no smaller.
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
            Err(error) => drop(first_error.get_or_insert(error)),
        }
    }
    let error = first_error.unwrap_or_else(crate::field::lost_step);
    Err(error.context(format_args!("no sample in {MOST_ATTEMPTS} attempts")))
}
