//! PPO on CartPole, on candle. Rollouts, resets and minibatches are operations on whole values.

#[path = "../train/adam.rs"]
mod adam;
mod agent;
mod cart_pole;
#[path = "../train/network.rs"]
mod network;

use std::process::ExitCode;

use candle_core::Tensor;
use clap::Parser;
use extype::{ExtensionType, Result, RingBuffer, Scan, batch};
use extype_examples::{Outcome, finish};
use fastrand::Rng;

use crate::adam::Adam;
use crate::agent::{Agent, Decision, Experience};
use crate::cart_pole::Environments;

const ENVIRONMENTS: usize = 16;
const TIME: usize = 128;
const EPOCHS: usize = 4;
const MINIBATCH: usize = 256;
const RATE: f64 = 0.003;
const DISCOUNT: f64 = 0.99;
/// The lambda of generalised advantage estimation.
const SMOOTHING: f64 = 0.95;

/// It is solved once the last `EPISODES` have a mean return above `GOAL`.
const EPISODES: usize = 100;
const GOAL: f32 = 195.0;

/// Learns to balance a pole, and fails unless it has by the last step.
#[derive(Parser)]
struct Arguments {
    /// The most steps to take, in all environments together
    #[arg(long, default_value_t = 100_000)]
    steps: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(dims(batch))]
    decision: Decision,
    #[extype(dtype = f32, shape = [batch @ ..])]
    goes_on: Tensor,
}

struct Run {
    random: Rng,
    environments: Environments,
    returns: RingBuffer<extype::Tensor<f32>>,
}

impl Run {
    /// Plays for a while. The result's batch axes are `[time, environments]`.
    fn roll_out(&mut self, agent: &Agent) -> Result<Experience> {
        let mut steps = Vec::new();
        for _ in 0..TIME {
            let decision = agent.decide(&mut self.random, self.environments.observation())?;
            let outcome = self
                .environments
                .step(&mut self.random, decision.action())?;
            self.environments = outcome.environments;
            self.returns.extend(&outcome.returns.into())?;
            steps.push(Step::new(decision, outcome.goes_on)?);
        }
        let last = agent.decide(&mut self.random, self.environments.observation())?;
        with_advantages(&batch::stack(&steps)?, last.value())
    }

    fn learn(&mut self, mut adam: Adam<Agent>, rollout: &Experience) -> Result<Adam<Agent>> {
        let rows = batch::reshape(rollout, [TIME * ENVIRONMENTS])?;
        let mut order: Vec<usize> = (0..batch::len(&rows)?).collect();
        for _ in 0..EPOCHS {
            self.random.shuffle(&mut order);
            for chosen in order.chunks(MINIBATCH) {
                let minibatch = batch::gather(&rows, chosen)?;
                adam = adam.descend(RATE, |agent| agent.loss(&minibatch))?;
            }
        }
        Ok(adam)
    }

    fn mean_return(&self) -> Result<f32> {
        let returns = self
            .returns
            .gather(&Vec::from_iter(0..self.returns.len()))?;
        Ok(returns.as_slice().iter().sum::<f32>() / returns.len() as f32)
    }
}

/// Goes back in time from `last_value`, the critic's guess of what follows the steps.
fn with_advantages(steps: &Step, last_value: &Tensor) -> Result<Experience> {
    let look_back = |(next_value, next_advantage): (Tensor, Tensor), step: Step| {
        let value = step.decision.value().clone();
        let future = ((next_value + (next_advantage * SMOOTHING)?)? * step.goes_on)?;
        // Rewards are scaled so that values stay near 1.
        let advantage = (future.affine(DISCOUNT, 1.0 - DISCOUNT)? - &value)?;
        Ok((
            (value, advantage.clone()),
            Experience::new(step.decision, advantage)?,
        ))
    };
    let end = (last_value.clone(), last_value.zeros_like()?);
    Ok(Scan::new().reverse().run(end, steps, look_back)?.1)
}

fn train(arguments: Arguments) -> Outcome {
    let mut random = Rng::with_seed(arguments.seed);
    let mut adam = Adam::start(Agent::random(&mut random)?)?;
    let environments = Environments::fresh(&mut random, ENVIRONMENTS)?;
    let mut run = Run {
        random,
        environments,
        returns: RingBuffer::new(EPISODES)?,
    };
    for rollouts in 1..=arguments.steps / (TIME * ENVIRONMENTS) {
        let rollout = run.roll_out(adam.parameters())?;
        let mean = run.mean_return()?;
        println!(
            "step {:6}  mean return {mean:5.1}",
            rollouts * TIME * ENVIRONMENTS
        );
        if mean > GOAL {
            return Ok(());
        }
        adam = run.learn(adam, &rollout)?;
    }
    Err(format!(
        "the mean return did not pass {GOAL} within {} steps",
        arguments.steps
    )
    .into())
}

fn main() -> ExitCode {
    finish(train(Arguments::parse()))
}
