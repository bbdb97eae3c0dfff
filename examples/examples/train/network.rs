//! A network of dense layers with `tanh` between them.

use candle_core::{DType, Device, Tensor};
use extype::{ExtensionType, Result};
use fastrand::Rng;

#[derive(Clone, Debug, ExtensionType)]
pub struct Network {
    #[extype(dims(input, output = width))]
    first: Linear,
    #[extype(dims(input = width, output = width))]
    hidden: Vec<Linear>,
    #[extype(dims(input = width, output))]
    last: Linear,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Linear {
    #[extype(dtype = f32, shape = [input, output])]
    weight: Tensor,
    #[extype(dtype = f32, shape = [output])]
    bias: Tensor,
}

/// Numbers in `-limit..limit`.
pub fn uniform(random: &mut Rng, dims: &[usize], limit: f32) -> Result<Tensor> {
    let elements = (0..dims.iter().product()).map(|_: usize| (2.0 * random.f32() - 1.0) * limit);
    Ok(Tensor::from_vec(elements.collect(), dims, &Device::Cpu)?)
}

impl Network {
    pub fn random(random: &mut Rng, input: usize, width: usize, output: usize) -> Result<Self> {
        let first = Linear::random(random, input, width)?;
        let hidden = vec![Linear::random(random, width, width)?];
        Self::new(first, hidden, Linear::random(random, width, output)?)
    }

    #[extype::checked(shape = [batch, output])]
    pub fn forward(
        #[extype(dims(input, output))] &self,
        #[extype(shape = [batch, input])] inputs: &Tensor,
    ) -> Result<Tensor> {
        let mut features = self.first.forward(inputs)?.tanh()?;
        for layer in &self.hidden {
            features = layer.forward(&features)?.tanh()?;
        }
        self.last.forward(&features)
    }
}

impl Linear {
    fn random(random: &mut Rng, input: usize, output: usize) -> Result<Self> {
        let weight = uniform(random, &[input, output], (3.0 / input as f32).sqrt())?;
        Self::new(weight, Tensor::zeros(output, DType::F32, &Device::Cpu)?)
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        Ok(x.matmul(&self.weight)?.broadcast_add(&self.bias)?)
    }
}

#[test]
fn a_row_gives_the_same_output_in_any_batch() -> Result<()> {
    use extype::testing::{RowCheck, Sampler};

    let network: Network = Sampler::new(1).dim("input", 2).sample()?;
    let rows = [[0.5f32, 1.0], [-1.0, 0.25]].map(|row| Tensor::new(&row, &Device::Cpu).unwrap());
    RowCheck::new().run(&rows, |batch| network.forward(batch))
}
