use std::fmt;

use super::{Layer, LayerSummary, Spec};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::brief;
use crate::field::{Field, Handle, check_again};

/// Layers that were checked for one input spec, from [`Layer::build`]. It displays as its summary.
///
/// It is a [`Layer`] itself. A call checks the input and each layer's output against the specs found
/// then, and builds none.
#[derive(Clone, Debug)]
pub struct Model<L> {
    pub(super) layer: L,
    pub(super) summary: LayerSummary,
}

impl<L: Layer> Model<L> {
    /// The spec that it was built for.
    pub fn input_spec(&self) -> <L::Input as Field>::Spec {
        Handle::__from_any(self.summary.input.clone())
    }

    /// The layer, or the chain, that it runs.
    pub fn layer(&self) -> &L {
        &self.layer
    }
}

const OUTSIDE: &str = "outside the model's input spec";

impl<L: Layer> Layer for Model<L> {
    type Input = L::Input;
    type Output = L::Output;

    fn output_spec(&self, input: &Spec<L::Input>) -> Result<Spec<L::Output>> {
        let own = &self.summary.input;
        if !own.is_compatible(&input.__as_any()) {
            return Err(
                Error::mismatch(ErrorKind::Incompatible, brief(own), brief(input)).context(OUTSIDE),
            );
        }
        self.layer.output_spec(input)
    }

    fn call(&self, input: &L::Input) -> Result<L::Output> {
        self.summary.input.require(input.__node(), OUTSIDE)?;
        check_again(input.__erased())?;
        self.layer.__run(input, &mut self.summary.rows.iter())
    }
}

impl<L> fmt::Display for Model<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary.fmt(f)
    }
}
