//! A replay buffer for any type of transition: it keeps the newest rows, and samples from them.

use extype::{ExtensionType, Field, Result, Tensor, batch, tree};

struct ReplayBuffer<T> {
    rows: T,
    capacity: usize,
}

impl<T: Field> ReplayBuffer<T> {
    /// Adds a batch, and forgets the oldest rows past the capacity.
    fn extend(&mut self, rows: &T) -> Result<()> {
        let all = batch::concat([&self.rows, rows])?;
        let count = batch::len(&all)?;
        self.rows = batch::slice(&all, count.saturating_sub(self.capacity)..count)?;
        Ok(())
    }

    fn sample(&self, draws: impl Iterator<Item = usize>) -> Result<T> {
        let count = batch::len(&self.rows)?.max(1);
        batch::gather(&self.rows, &draws.map(|draw| draw % count).collect::<Vec<_>>())
    }
}

#[derive(Clone, Debug, ExtensionType)]
struct Transition {
    #[extype(shape = [batch @ .., features])]
    observation: Tensor<f32>,
    #[extype(shape = [batch @ .., features])]
    next_observation: Tensor<f32>,
    #[extype(shape = [batch @ ..])]
    reward: Tensor<f32>,
    #[extype(shape = [batch @ ..])]
    done: Tensor<bool>,
}

/// An episode of four steps along a line; the reward is the episode's number.
fn episode(number: u8) -> Result<Transition> {
    let step = |at: u8| {
        let observe = |at: u8| Tensor::from([f32::from(at), 1.0]);
        Transition::new(observe(at), observe(at + 1), Tensor::scalar(number.into()), Tensor::scalar(at == 3))
    };
    batch::stack(&(0..4).map(step).collect::<Result<Vec<_>>>()?)
}

fn main() -> Result<()> {
    let mut buffer = ReplayBuffer { rows: episode(0)?, capacity: 10 };
    for number in 1..5 {
        buffer.extend(&episode(number)?)?;
    }
    println!("{}", tree::summary(&buffer.rows));

    let sampled = buffer.sample((0..3).map(|draw| draw * 7919))?;
    for transition in batch::unstack(&sampled) {
        println!("{:?}", transition?);
    }
    assert_eq!(sampled.reward().as_slice(), [2.0, 4.0, 4.0], "only the newest ten steps are left");
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
