//! Trains a small network on candle. Its parameters are one extension type, and so are their gradients,
//! the optimizer's moments and the checkpoint.

mod adam;
mod network;

use std::path::PathBuf;
use std::process::ExitCode;

use candle_core::Tensor;
use clap::Parser;
use extype::{ExtensionType, Result, batch, safetensors};
use extype_examples::{Outcome, finish};
use fastrand::Rng;

use crate::adam::Adam;
use crate::network::{Network, uniform};

const WIDTH: usize = 24;
const POINTS: usize = 256;
const BATCH: usize = 32;
const RATE: f64 = 0.01;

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
struct Samples {
    #[extype(dtype = f32, shape = [batch, 2])]
    points: Tensor,
    #[extype(dtype = f32, shape = [batch, 1])]
    targets: Tensor,
}

impl Samples {
    fn all() -> Result<Self> {
        let points = uniform(&mut Rng::with_seed(0), &[POINTS, 2], 1.0)?;
        let doubled = |axis| points.narrow(1, axis, 1)? * 2.0;
        let targets = (doubled(0)?.sin()? * doubled(1)?.cos()?)?;
        Self::new(points, targets)
    }

    fn loss(&self, network: &Network) -> Result<Tensor> {
        squared_error(&network.forward(&self.points)?, &self.targets)
    }
}

#[extype::checked(shape = [])]
fn squared_error(
    #[extype(shape = [batch, output])] predicted: &Tensor,
    #[extype(shape = [batch, output])] targets: &Tensor,
) -> Result<Tensor> {
    Ok((predicted - targets)?.sqr()?.mean_all()?)
}

fn train(mut adam: Adam<Network>, end: usize, samples: &Samples) -> Result<Adam<Network>> {
    loop {
        let step = *adam.step();
        if step.is_multiple_of(50) || step >= end {
            println!(
                "step {step:4}  loss {:.5}",
                samples.loss(adam.parameters())?.to_scalar::<f32>()?
            );
        }
        if step >= end {
            return Ok(adam);
        }
        // The rows depend on the step alone, so that a resumed run sees the same batches.
        let mut random = Rng::with_seed(step as u64);
        let rows: Vec<usize> = (0..BATCH).map(|_| random.usize(..POINTS)).collect();
        let minibatch = batch::gather(samples, &rows)?;
        adam = adam.descend(RATE, |network| minibatch.loss(network))?;
    }
}

fn run(Arguments { steps, checkpoint }: Arguments) -> Outcome {
    let adam = match &checkpoint {
        Some(path) if path.try_exists()? => safetensors::load(path)?,
        _ => Adam::start(Network::random(&mut Rng::with_seed(1), 2, WIDTH, 1)?)?,
    };
    if *adam.step() > 0 {
        println!("resuming at step {}", adam.step());
    }
    let adam = train(adam, steps, &Samples::all()?)?;
    Ok(checkpoint.map_or(Ok(()), |path| safetensors::save(&adam, path))?)
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
