//! Loops over the leading axis of a value.

use std::fmt;

use super::loops::{Invariant, during};
use crate::base::error::Result;
use crate::batch;
use crate::field::{Field, TypeSpec, declared_spec};
use crate::flow::tensor_array::empty_stack;
use crate::tensor::reserve;

/// Carries a state along the leading axis of `rows`. Gives the last state, and the outputs stacked.
///
/// `step` takes the state and one row, and gives the next state and one output. The state must keep the
/// spec of `initial`; [`Scan`] has the options.
///
/// ```
/// use extype::{Tensor, control};
///
/// let (total, running) = control::scan(Tensor::scalar(0), &Tensor::from([1, 2, 3]), |sum, row| {
///     let sum = sum.map(|sum| sum + row.as_slice()[0]);
///     Ok((sum.clone(), sum))
/// })?;
/// assert_eq!((total, running), (Tensor::scalar(6), Tensor::from([1, 3, 6])));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As for [`batch::unstack`] and [`batch::stack`]; `Incompatible` if the state leaves the invariant; the
/// error of `step`; `UnknownShape` if there are no rows and the output's spec is not fully known.
pub fn scan<State: Field, In: Field, Out: Field>(
    initial: State,
    rows: &In,
    step: impl FnMut(State, In) -> Result<(State, Out)>,
) -> Result<(State, Out)> {
    Scan::new().run(initial, rows, step)
}

/// Applies `convert` to each row along the leading axis, and stacks the results.
///
/// ```
/// use extype::{Tensor, control};
///
/// let sums = control::map_fn(&Tensor::from([[1, 2], [3, 4]]), |row| {
///     Ok(Tensor::scalar(row.as_slice().iter().sum::<i32>()))
/// })?;
/// assert_eq!(sums, Tensor::from([3, 7]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As for [`scan`]. For an input that may have no rows, use [`Scan::map`] with an output spec.
pub fn map_fn<In: Field, Out: Field>(
    rows: &In,
    convert: impl FnMut(In) -> Result<Out>,
) -> Result<Out> {
    Scan::new().map(rows, convert)
}

/// [`scan`] and [`map_fn`] with options.
#[derive(Clone)]
#[must_use]
pub struct Scan<State: Field, Out: Field> {
    invariant: Option<State::Spec>,
    output: Option<Out::Spec>,
    reverse: bool,
}

impl<State: Field, Out: Field> Scan<State, Out> {
    /// A scan from the first row to the last, whose invariant is the spec of its initial state.
    pub fn new() -> Self {
        Self {
            invariant: None,
            output: None,
            reverse: false,
        }
    }

    /// The spec that the state must fit, at the start and after each row.
    pub fn invariant(self, invariant: State::Spec) -> Self {
        Self {
            invariant: Some(invariant),
            ..self
        }
    }

    /// The spec that each output must fit. If it is fully known, no rows give an empty batch.
    #[doc(alias = "fn_output_signature")]
    pub fn output_spec(self, output: Out::Spec) -> Self {
        Self {
            output: Some(output),
            ..self
        }
    }

    /// Goes from the last row to the first. Output `i` still belongs to row `i`.
    pub fn reverse(self) -> Self {
        Self {
            reverse: true,
            ..self
        }
    }

    /// Runs the scan.
    ///
    /// # Errors
    ///
    /// As for [`scan`]; `Incompatible` if `initial` or an output is outside its spec.
    pub fn run<In: Field>(
        &self,
        initial: State,
        rows: &In,
        mut step: impl FnMut(State, In) -> Result<(State, Out)>,
    ) -> Result<(State, Out)> {
        let invariant = Invariant::new(self.invariant.as_ref(), &initial)?;
        let mut state = initial;
        let output_spec = self.output.as_ref().map(TypeSpec::erase);
        let mut outputs = room_for_outputs(batch::len(rows)?)?;
        let mut rows = batch::unstack(rows);
        while let Some(row) = if self.reverse {
            rows.next_back()
        } else {
            rows.next()
        } {
            let iteration = outputs.len();
            let (next, output) = row
                .and_then(|row| step(state, row))
                .map_err(during(iteration))?;
            invariant.check(iteration, &next)?;
            if let Some(spec) = &output_spec {
                spec.require(
                    output.__node(),
                    format_args!("iteration {iteration} broke the output spec"),
                )?;
            }
            outputs.push(output);
            state = next;
        }
        if self.reverse {
            outputs.reverse();
        }
        let stacked = if outputs.is_empty() {
            empty_stack(&output_spec.unwrap_or_else(|| declared_spec(Out::__describe()))).map_err(
                |error| error.context("with no rows, the result comes from `Scan::output_spec`"),
            )
        } else {
            batch::stack(&outputs).map_err(|error| error.context("stacking the outputs"))
        };
        Ok((state, stacked?))
    }
}

/// Fails before the first step if that many outputs could never be stacked.
fn room_for_outputs<Out>(count: usize) -> Result<Vec<Out>> {
    if size_of::<Out>() == 0 {
        // Such outputs take no room, but stacking them takes at least a reference to each.
        std::hint::black_box(reserve::<&Out>(count)?);
    }
    reserve(count)
}

impl<Out: Field> Scan<(), Out> {
    /// Runs it without a state, as [`map_fn`] does.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn map<In: Field>(
        &self,
        rows: &In,
        mut convert: impl FnMut(In) -> Result<Out>,
    ) -> Result<Out> {
        self.run((), rows, |(), row| Ok(((), convert(row)?)))
            .map(|((), stacked)| stacked)
    }
}

impl<State: Field, Out: Field> Default for Scan<State, Out> {
    fn default() -> Self {
        Self::new()
    }
}

impl<State: Field, Out: Field> fmt::Debug for Scan<State, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("invariant", &self.invariant)
            .field("output_spec", &self.output)
            .field("reverse", &self.reverse)
            .finish()
    }
}
