//! Layers in a row.

use super::{Layer, PlannedLayer, PlannedLayers, Spec};
use crate::base::error::Result;
use crate::field::{Field, spec_of};

/// Two layers in a row, from [`Layer::then`].
///
/// A call first passes the input's spec through every layer, so a mismatch in the last one is found before
/// the first one runs. [`Layer::build`] does that once for all calls.
#[derive(Clone, Debug)]
pub struct Chain<A, B>(pub(super) A, pub(super) B);

impl<A, B> Chain<A, B> {
    /// The earlier layer, which may be a chain.
    pub fn first(&self) -> &A {
        &self.0
    }

    /// The later layer.
    pub fn second(&self) -> &B {
        &self.1
    }
}

fn plan_and_run<L: Layer>(chain: &L, input: &L::Input) -> Result<L::Output> {
    chain.__run(input, &mut chain.summary(&spec_of(input))?.rows.iter())
}

impl<A: Layer, B: Layer<Input = A::Output>> Layer for Chain<A, B> {
    type Input = A::Input;
    type Output = B::Output;

    fn output_spec(&self, input: &Spec<A::Input>) -> Result<Spec<B::Output>> {
        self.__plan(input, &mut Vec::new())
    }

    fn call(&self, input: &A::Input) -> Result<B::Output> {
        plan_and_run(self, input)
    }

    fn __plan(
        &self,
        input: &Spec<A::Input>,
        rows: &mut Vec<PlannedLayer>,
    ) -> Result<Spec<B::Output>> {
        self.1.__plan(&self.0.__plan(input, rows)?, rows)
    }

    fn __run(&self, input: &A::Input, rows: &mut PlannedLayers<'_>) -> Result<B::Output> {
        self.1.__run(&self.0.__run(input, rows)?, rows)
    }
}

/// A chain whose length is known at run time. An empty one returns its input.
impl<T: Field, L: Layer<Input = T, Output = T>> Layer for Vec<L> {
    type Input = T;
    type Output = T;

    fn output_spec(&self, input: &T::Spec) -> Result<T::Spec> {
        self.__plan(input, &mut Vec::new())
    }

    fn call(&self, input: &T) -> Result<T> {
        plan_and_run(self, input)
    }

    fn __plan(&self, input: &T::Spec, rows: &mut Vec<PlannedLayer>) -> Result<T::Spec> {
        self.iter()
            .try_fold(input.clone(), |spec, layer| layer.__plan(&spec, rows))
    }

    fn __run(&self, input: &T, rows: &mut PlannedLayers<'_>) -> Result<T> {
        let Some((first, others)) = self.split_first() else {
            return Ok(input.clone());
        };
        others
            .iter()
            .try_fold(first.__run(input, rows)?, |value, layer| {
                layer.__run(&value, rows)
            })
    }
}
