//! Trains a small network on candle. Its parameters are one extension type, and so are their gradients,
//! the optimizer's moments and the checkpoint.

use std::path::PathBuf;
use std::process::ExitCode;

use candle_core::{DType, Device, Tensor, Var};
use clap::Parser;
use extype::{Error, ExtensionType, Result, batch, safetensors, tree};
use extype_examples::{Outcome, finish};

const WIDTH: usize = 24;
const POINTS: usize = 256;
const BATCH: usize = 32;

/// Fits a network to sin(2x) cos(2y).
#[derive(Parser)]
struct Arguments {
    /// The step to stop at
    #[arg(long, default_value_t = 300)]
    steps: usize,
    /// Resume from this file if it exists, and save to it at the end
    #[arg(long)]
    checkpoint: Option<PathBuf>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Linear {
    #[extype(dtype = f32, shape = [input, output])]
    weight: Tensor,
    #[extype(dtype = f32, shape = [output])]
    bias: Tensor,
}

#[derive(Clone, Debug, ExtensionType)]
struct Network {
    #[extype(dims(input = 2, output = width))]
    first: Linear,
    #[extype(dims(input = width, output = width))]
    hidden: Vec<Linear>,
    #[extype(dims(input = width, output = 1))]
    last: Linear,
}

/// All that a run needs in order to go on.
#[derive(Clone, Debug, ExtensionType)]
struct Training {
    step: usize,
    #[extype(dims(width))]
    network: Network,
    /// Adam's running means of the gradients, and of their squares.
    #[extype(dims(width))]
    mean: Network,
    #[extype(dims(width))]
    square: Network,
}

#[derive(Clone, Debug, ExtensionType)]
struct Samples {
    #[extype(dtype = f32, shape = [batch, 2])]
    points: Tensor,
    #[extype(dtype = f32, shape = [batch, 1])]
    targets: Tensor,
}

/// Numbers in `0.0..1.0` that depend on the seed alone, so that a resumed run sees the same batches.
fn noise(seed: usize) -> impl Iterator<Item = f32> {
    let mut generator = fastrand::Rng::with_seed(seed as u64);
    std::iter::repeat_with(move || generator.f32())
}

fn uniform(seed: usize, rows: usize, columns: usize, limit: f32) -> Result<Tensor> {
    let elements = noise(seed).map(|number| (2.0 * number - 1.0) * limit).take(rows * columns);
    Ok(Tensor::from_vec(elements.collect(), (rows, columns), &Device::Cpu)?)
}

impl Samples {
    fn all() -> Result<Self> {
        let points = uniform(0, POINTS, 2, 1.0)?;
        let doubled = |axis| points.narrow(1, axis, 1)? * 2.0;
        let targets = (doubled(0)?.sin()? * doubled(1)?.cos()?)?;
        Self::new(points, targets)
    }
}

impl Linear {
    fn random(seed: usize, input: usize, output: usize) -> Result<Self> {
        let weight = uniform(seed, input, output, (3.0 / input as f32).sqrt())?;
        Self::new(weight, Tensor::zeros(output, DType::F32, &Device::Cpu)?)
    }

    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        x.matmul(&self.weight)?.broadcast_add(&self.bias)
    }
}

impl Network {
    fn loss(&self, samples: &Samples) -> candle_core::Result<Tensor> {
        let mut layers = [&self.first].into_iter().chain(&self.hidden);
        let features = layers.try_fold(samples.points.clone(), |x, layer| layer.forward(&x)?.tanh())?;
        (self.last.forward(&features)? - &samples.targets)?.sqr()?.mean_all()
    }

    /// The gradient of the loss, which is a `Network` too.
    fn gradient(&self, samples: &Samples) -> Result<Self> {
        let tracked = self.map(|parameter| Ok(Var::from_tensor(parameter)?.into_inner()))?;
        let gradients = tracked.loss(samples)?.backward()?;
        tracked.map(|parameter| {
            gradients.get(parameter).map_or_else(|| parameter.zeros_like(), |g| Ok(g.detach()))
        })
    }

    fn map(&self, change: impl Fn(&Tensor) -> candle_core::Result<Tensor>) -> Result<Self> {
        tree::try_map(self, |_, parameter| change(parameter).map_err(Error::from))
    }

    fn zip(
        &self,
        other: &Self,
        combine: impl Fn(&Tensor, &Tensor) -> candle_core::Result<Tensor>,
    ) -> Result<Self> {
        tree::try_zip_map(self, other, |_, a, b| combine(a, b).map_err(Error::from))
    }
}

impl Training {
    fn start() -> Result<Self> {
        let hidden = vec![Linear::random(2, WIDTH, WIDTH)?, Linear::random(3, WIDTH, WIDTH)?];
        let network = Network::new(Linear::random(1, 2, WIDTH)?, hidden, Linear::random(4, WIDTH, 1)?)?;
        let zeros = network.map(Tensor::zeros_like)?;
        Self::new(0, network, zeros.clone(), zeros)
    }

    /// One step of Adam on a batch of the samples.
    fn advance(&self, samples: &Samples) -> Result<Self> {
        const RATE: f64 = 0.01;
        let step = self.step + 1;
        let rows: Vec<usize> =
            noise(step).map(|number| (number * POINTS as f32) as usize).take(BATCH).collect();
        let gradient = self.network.gradient(&batch::gather(samples, &rows)?)?;

        let mean = self.mean.zip(&gradient, |mean, gradient| (mean * 0.9)? + (gradient * 0.1)?)?;
        let square =
            self.square.zip(&gradient, |square, gradient| (square * 0.99)? + (gradient.sqr()? * 0.01)?)?;
        let unbiased = |moment: &Tensor, decay: f64| moment / (1.0 - decay.powf(step as f64));
        let direction = mean
            .zip(&square, |mean, square| unbiased(mean, 0.9)? / (unbiased(square, 0.99)?.sqrt()? + 1e-8)?)?;
        let network = self.network.zip(&direction, |parameter, direction| parameter - (direction * RATE)?)?;
        TrainingFields { step, network, mean, square }.build()
    }

    fn until(mut self, end: usize, samples: &Samples) -> Result<Self> {
        loop {
            if self.step.is_multiple_of(50) || self.step >= end {
                println!("step {:4}  loss {:.5}", self.step, self.network.loss(samples)?.to_scalar::<f32>()?);
            }
            if self.step >= end {
                return Ok(self);
            }
            self = self.advance(samples)?;
        }
    }
}

fn run(Arguments { steps, checkpoint }: Arguments) -> Outcome {
    let training = match &checkpoint {
        Some(path) if path.try_exists()? => safetensors::load(path)?,
        _ => Training::start()?,
    };
    if training.step > 0 {
        println!("resuming at step {}", training.step);
    }
    let training = training.until(steps, &Samples::all()?)?;
    Ok(checkpoint.map_or(Ok(()), |path| safetensors::save(&training, path))?)
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
