use std::fmt;

use crate::base::error::{Error, Result};
use crate::field::{Field, Handle, TypeSpec, exact_spec};
use crate::spec::AnySpec;

/// Replaces the state with what `body` makes of it, for as long as `cond` holds.
///
/// Both closures also get the number of the iteration, from 0. The state must keep the spec of `initial`:
/// its shapes, and its statics too. [`Loop`] sets a looser invariant, or a limit.
///
/// A `TensorShape` field may become more specific, and the rows of a ragged tensor may change in length.
///
/// ```
/// use extype::{Tensor, control};
///
/// let grown = control::while_loop(
///     Tensor::from([1, 3]),
///     |_, state| Ok(state.as_slice()[0] < 5),
///     |_, state| Ok(state.map(|x| x * 2)),
/// )?;
/// assert_eq!(grown, Tensor::from([8, 24]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// `Incompatible`, with the iteration and the path, if the state leaves the invariant; or the error of a
/// closure.
pub fn while_loop<T: Field>(
    initial: T,
    cond: impl FnMut(usize, &T) -> Result<bool>,
    body: impl FnMut(usize, T) -> Result<T>,
) -> Result<T> {
    Loop::new().run(initial, cond, body)
}

/// [`while_loop`] with options.
///
/// ```
/// use extype::{DType, Loop, Tensor, TensorSpec, batch, shape};
///
/// let doubled = Loop::new().invariant(TensorSpec::new(DType::I32, shape![_])).max_iterations(2).run(
///     Tensor::from([7]),
///     |_, _| Ok(true),
///     |_, state| batch::concat([&state, &state]),
/// )?;
/// assert_eq!(doubled, Tensor::from([7; 4]));
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Loop<T: Field> {
    invariant: Option<T::Spec>,
    max_iterations: Option<usize>,
}

impl<T: Field> Loop<T> {
    /// A loop with no limit, whose invariant is the spec of its initial value.
    pub fn new() -> Self {
        Self {
            invariant: None,
            max_iterations: None,
        }
    }

    /// The spec that the state must fit, at the start and after each iteration.
    #[doc(alias = "shape_invariants")]
    pub fn invariant(self, invariant: T::Spec) -> Self {
        Self {
            invariant: Some(invariant),
            ..self
        }
    }

    /// Ends the loop after this many iterations even if its condition still holds. That is not an error.
    #[doc(alias = "maximum_iterations")]
    pub fn max_iterations(self, limit: usize) -> Self {
        Self {
            max_iterations: Some(limit),
            ..self
        }
    }

    /// Runs the loop, and gives the last state.
    ///
    /// # Errors
    ///
    /// As for [`while_loop`], and if `initial` is outside the invariant.
    pub fn run(
        &self,
        initial: T,
        cond: impl FnMut(usize, &T) -> Result<bool>,
        body: impl FnMut(usize, T) -> Result<T>,
    ) -> Result<T> {
        self.run_with_spec(initial, cond, body)
            .map(|(state, _)| state)
    }

    /// Like [`run`](Self::run), and gives the invariant too: the spec of the result for any number of
    /// iterations.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_spec(
        &self,
        initial: T,
        mut cond: impl FnMut(usize, &T) -> Result<bool>,
        mut body: impl FnMut(usize, T) -> Result<T>,
    ) -> Result<(T, T::Spec)> {
        let invariant = Invariant::new(self.invariant.as_ref(), &initial)?;
        let mut state = initial;
        for iteration in 0..self.max_iterations.unwrap_or(usize::MAX) {
            if !cond(iteration, &state).map_err(during(iteration))? {
                break;
            }
            state = body(iteration, state).map_err(during(iteration))?;
            invariant.check(iteration, &state)?;
        }
        Ok((state, T::Spec::__from_any(invariant.0)))
    }
}

/// The spec that a loop's state keeps.
pub(super) struct Invariant(AnySpec);

impl Invariant {
    pub(super) fn new<T: Field>(given: Option<&T::Spec>, initial: &T) -> Result<Self> {
        let Some(spec) = given.map(TypeSpec::erase) else {
            return Ok(Self(exact_spec(initial.__node())));
        };
        spec.require(
            initial.__node(),
            "the initial value is outside the loop invariant",
        )?;
        Ok(Self(spec))
    }

    #[inline]
    pub(super) fn check(&self, iteration: usize, state: &impl Field) -> Result<()> {
        self.0.require(
            state.__node(),
            format_args!("iteration {iteration} broke the loop invariant"),
        )
    }
}

pub(super) fn during(iteration: usize) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("iteration {iteration}"))
}

impl<T: Field> Default for Loop<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Field> fmt::Debug for Loop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("invariant", &self.invariant)
            .field("max_iterations", &self.max_iterations)
            .finish()
    }
}
