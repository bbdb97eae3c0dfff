//! CartPole, for a batch of environments at once: push a cart left or right to keep its pole up.

use candle_core::{DType, Device, Tensor};
use extype::{ExtensionType, Result, batch};
use fastrand::Rng;

use crate::network::uniform;

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.1;
const HALF_LENGTH: f64 = 0.5;
const PUSH: f64 = 10.0;
const TICK: f64 = 0.02;

/// An episode ends past any of these.
const MOST_DISTANCE: f64 = 2.4;
const MOST_ANGLE: f64 = 12.0f64.to_radians();
const MOST_STEPS: f64 = 500.0;

#[derive(Clone, Debug, ExtensionType)]
pub struct Motion {
    #[extype(dtype = f32, shape = [batch @ ..])]
    position: Tensor,
    #[extype(dtype = f32, shape = [batch @ ..])]
    velocity: Tensor,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Observation {
    #[extype(dims(batch))]
    cart: Motion,
    #[extype(dims(batch))]
    pole: Motion,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Environments {
    #[extype(dims(batch))]
    observation: Observation,
    /// The steps of the episode so far. Each earns a reward of 1.
    #[extype(dtype = f32, shape = [batch @ ..])]
    steps: Tensor,
}

/// What one step led to.
pub struct Outcome {
    /// With a new episode wherever one ended.
    pub environments: Environments,
    /// 0 where an episode ended, and else 1.
    pub goes_on: Tensor,
    /// Of the episodes that ended.
    pub returns: Vec<f32>,
}

impl Motion {
    fn accelerated(&self, acceleration: &Tensor) -> Result<Self> {
        Self::new(
            (&self.position + (&self.velocity * TICK)?)?,
            (&self.velocity + (acceleration * TICK)?)?,
        )
    }
}

impl Observation {
    /// One tick later. An action is 0 for left and 1 for right.
    fn after(&self, actions: &Tensor) -> Result<Self> {
        let force = actions.to_dtype(DType::F32)?.affine(2.0 * PUSH, -PUSH)?;
        let sin = self.pole.position.sin()?;
        let cos = self.pole.position.cos()?;
        let swing = ((self.pole.velocity.sqr()? * &sin)? * (POLE_MASS * HALF_LENGTH))?;
        let pull = ((force + swing)? / TOTAL_MASS)?;
        let inertia = cos.sqr()?.affine(
            -HALF_LENGTH * POLE_MASS / TOTAL_MASS,
            HALF_LENGTH * 4.0 / 3.0,
        )?;
        let turn = (((sin * GRAVITY)? - (&cos * &pull)?)? / inertia)?;
        let push = (pull - ((&turn * cos)? * (POLE_MASS * HALF_LENGTH / TOTAL_MASS))?)?;
        Self::new(self.cart.accelerated(&push)?, self.pole.accelerated(&turn)?)
    }
}

impl Environments {
    pub fn fresh(random: &mut Rng, count: usize) -> Result<Self> {
        let mut motion = || {
            Motion::new(
                uniform(random, &[count], 0.05)?,
                uniform(random, &[count], 0.05)?,
            )
        };
        Self::new(
            Observation::new(motion()?, motion()?)?,
            Tensor::zeros(count, DType::F32, &Device::Cpu)?,
        )
    }

    pub fn step(&self, random: &mut Rng, actions: &Tensor) -> Result<Outcome> {
        let next = Self::new(self.observation.after(actions)?, (&self.steps + 1.0)?)?;
        let is_near = next.observation.cart.position.abs()?.le(MOST_DISTANCE)?;
        let is_up = next.observation.pole.position.abs()?.le(MOST_ANGLE)?;
        let goes_on = ((is_near * is_up)? * next.steps.lt(MOST_STEPS)?)?;

        let has_ended: Vec<bool> = goes_on
            .to_vec1::<u8>()?
            .iter()
            .map(|&flag| flag == 0)
            .collect();
        let episodes = next.steps.to_vec1::<f32>()?.into_iter().zip(&has_ended);
        Ok(Outcome {
            environments: batch::choose(&has_ended, &Self::fresh(random, has_ended.len())?, &next)?,
            goes_on: goes_on.to_dtype(DType::F32)?,
            returns: episodes
                .filter_map(|(steps, &has_ended)| has_ended.then_some(steps))
                .collect(),
        })
    }
}
