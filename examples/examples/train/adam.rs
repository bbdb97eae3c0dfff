//! Adam, for parameters of any type.

use candle_core::{Tensor, Var};
use extype::{ExtensionType, Field, Result, tree};

/// All that a run needs in order to go on.
#[derive(Clone, Debug, ExtensionType)]
pub struct Adam<T: Field> {
    step: usize,
    parameters: T,
    /// The running means of the gradients, and of their squares.
    mean: T,
    square: T,
}

impl<T: Field> Adam<T> {
    pub fn start(parameters: T) -> Result<Self> {
        let [zeros] = tree::map_many([&parameters], |_, [leaf]: [&Tensor; 1]| {
            Ok([leaf.zeros_like()?])
        })?;
        Self::new(0, parameters, zeros.clone(), zeros)
    }

    /// One step that lowers `loss`.
    pub fn descend(&self, rate: f64, loss: impl FnOnce(&T) -> Result<Tensor>) -> Result<Self> {
        let [tracked] = tree::map_many([&self.parameters], |_, [leaf]| {
            Ok([Var::from_tensor(leaf)?.into_inner()])
        })?;
        let gradients = loss(&tracked)?.backward()?;

        let step = self.step + 1;
        let unbiased = |moment: &Tensor, decay: f64| moment / (1.0 - decay.powf(step as f64));
        let update = |parameter: &Tensor, mean: &Tensor, square: &Tensor| -> Result<[Tensor; 3]> {
            let gradient = gradients
                .get(parameter)
                .map_or_else(|| parameter.zeros_like(), |g| Ok(g.detach()))?;
            let mean = ((mean * 0.9)? + (&gradient * 0.1)?)?;
            let square = ((square * 0.99)? + (gradient.sqr()? * 0.01)?)?;
            let direction = (unbiased(&mean, 0.9)? / (unbiased(&square, 0.99)?.sqrt()? + 1e-8)?)?;
            Ok([(parameter.detach() - (direction * rate)?)?, mean, square])
        };
        let [parameters, mean, square] =
            tree::map_many([&tracked, &self.mean, &self.square], |_, [p, m, s]| {
                update(p, m, s)
            })?;
        Self::new(step, parameters, mean, square)
    }
}
