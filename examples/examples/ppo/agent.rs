//! The policy, its critic, and PPO's loss.

use candle_core::{D, DType, Device, Tensor};
use extype::{ExtensionType, Result, tree};
use fastrand::Rng;

use crate::cart_pole::Observation;
use crate::network::Network;

const WIDTH: usize = 32;
const CLIP: f64 = 0.2;

#[derive(Clone, Debug, ExtensionType)]
pub struct Agent {
    /// Gives the log odds of pushing right.
    #[extype(dims(input = 4, output = 1))]
    actor: Network,
    #[extype(dims(input = 4, output = 1))]
    critic: Network,
}

/// What the agent saw, did and expected.
#[derive(Clone, Debug, ExtensionType)]
pub struct Decision {
    #[extype(dims(batch))]
    observation: Observation,
    #[extype(dtype = f32, shape = [batch @ ..])]
    action: Tensor,
    #[extype(dtype = f32, shape = [batch @ ..])]
    probability: Tensor,
    #[extype(dtype = f32, shape = [batch @ ..])]
    value: Tensor,
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Experience {
    #[extype(dims(batch))]
    decision: Decision,
    /// How much better it went than the critic expected.
    #[extype(dtype = f32, shape = [batch @ ..])]
    advantage: Tensor,
}

/// The network's one output, for each row.
fn ask(network: &Network, observation: &Observation) -> Result<Tensor> {
    let features = Tensor::stack(&tree::leaves::<Tensor>(observation)?, D::Minus1)?;
    Ok(network.forward(&features)?.squeeze(D::Minus1)?)
}

/// How likely each action is, where `log_odds` are those of action 1.
fn probability(log_odds: &Tensor, actions: &Tensor) -> candle_core::Result<Tensor> {
    ((log_odds * actions.affine(-2.0, 1.0)?)?.exp()? + 1.0)?.recip()
}

impl Agent {
    pub fn random(random: &mut Rng) -> Result<Self> {
        Self::new(
            Network::random(random, 4, WIDTH, 1)?,
            Network::random(random, 4, WIDTH, 1)?,
        )
    }

    pub fn decide(&self, random: &mut Rng, observation: &Observation) -> Result<Decision> {
        let log_odds = ask(&self.actor, observation)?;
        let draws = Tensor::from_iter(
            (0..log_odds.elem_count()).map(|_| random.f32()),
            &Device::Cpu,
        )?;
        let action = draws
            .lt(&probability(&log_odds, &log_odds.ones_like()?)?)?
            .to_dtype(DType::F32)?;
        let probability = probability(&log_odds, &action)?;
        Decision::new(
            observation.clone(),
            action,
            probability,
            ask(&self.critic, observation)?,
        )
    }

    #[extype::checked(shape = [])]
    pub fn loss(&self, experience: &Experience) -> Result<Tensor> {
        let Experience {
            decision,
            advantage,
        } = experience;
        let centred = advantage.broadcast_sub(&advantage.mean_all()?)?;
        let scaled = centred.broadcast_div(&(centred.sqr()?.mean_all()?.sqrt()? + 1e-8)?)?;
        let now = probability(&ask(&self.actor, &decision.observation)?, &decision.action)?;
        let ratio = (now / &decision.probability)?;
        let gain =
            (&ratio * &scaled)?.minimum(&(ratio.clamp(1.0 - CLIP, 1.0 + CLIP)? * &scaled)?)?;
        let miss = (ask(&self.critic, &decision.observation)? - (&decision.value + advantage)?)?;
        Ok((miss.sqr()? - gain)?.mean_all()?)
    }
}

#[test]
fn an_environment_gets_the_same_odds_beside_any_others() -> Result<()> {
    use extype::testing::{RowCheck, Sampler};

    let mut sampler = Sampler::new(1);
    let (agent, observations): (Agent, _) =
        (sampler.sample()?, sampler.items(4, &extype::Padder::new())?);
    RowCheck::new().run(&observations, |batch| ask(&agent.actor, batch))
}
