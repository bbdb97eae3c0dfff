//! A replay buffer: it keeps the newest transitions, and samples from them.

use extype::{ExtensionType, Result, RingBuffer, Tensor, batch};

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

fn main() -> Result<()> {
    let mut buffer = RingBuffer::new(10)?;
    // Episodes of four steps along a line; the reward is the episode's number.
    let observe = |at: u8| Tensor::from([f32::from(at), 1.0]);
    for episode in 0..5u8 {
        for at in 0..4 {
            let reward = Tensor::scalar(episode.into());
            buffer.push(&Transition::new(
                observe(at),
                observe(at + 1),
                reward,
                Tensor::scalar(at == 3),
            )?)?;
        }
    }

    let draws: Vec<usize> = (0..3).map(|draw| draw * 7919 % buffer.len()).collect();
    let sampled = buffer.gather(&draws)?;
    for transition in batch::unstack(&sampled) {
        println!("{:?}", transition?);
    }
    assert_eq!(
        sampled.reward().as_slice(),
        [2.0, 4.0, 4.0],
        "only the newest ten steps are left"
    );
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
