//! Greedy decoding with a toy attention model: `while_loop` carries the tokens, a `TensorArray` collects a
//! struct for each step, and a `Function` makes the tables for each length once.

use extype::{DType, Error, ErrorKind, ExtensionType, Function, Loop, Result, Tensor};
use extype::{TensorArray, TensorSpec, batch, shape};
use ndarray::{Array1, Array2, Axis};

const VOCABULARY: usize = 12;
const WIDTH: usize = 6;
const END: usize = 0;
const MOST_STEPS: usize = 8;

/// What one step found. Stacked, it holds the same for every step.
#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(shape = [steps @ ..])]
    token: Tensor<u32>,
    #[extype(shape = [steps @ .., {VOCABULARY}])]
    probabilities: Tensor<f32>,
    /// Over the tokens so far, so each step's is longer.
    #[extype(shape = [steps @ .., _])]
    attention: Tensor<f32>,
}

/// A fixed stand-in for trained embeddings.
fn embedding(token: usize, feature: usize) -> f32 {
    ((1 + token * token + 5 * feature * token + feature) as f32).sin()
}

fn position(at: usize, feature: usize) -> f32 {
    (at as f32 / (1 + feature) as f32).cos()
}

fn softmax(scores: Array1<f32>) -> Array1<f32> {
    let top = scores.fold(f32::MIN, |top, &score| top.max(score));
    let weights = scores.mapv(|score| (score - top).exp());
    &weights / weights.sum()
}

/// From the tokens so far to the next step.
fn model() -> Function<Tensor<u32>, Step> {
    let embeddings = Array2::from_shape_fn((VOCABULARY, WIDTH), |(token, at)| embedding(token, at))
        .into_shared();
    Function::new(move |tokens: &TensorSpec| {
        let Some(&[len @ (1..)]) = tokens.shape().as_fully_defined() else {
            return Err(Error::new(
                ErrorKind::Shape,
                format_args!("expected a row of tokens, found {tokens}"),
            ));
        };
        // These depend on the length alone, so every later call of this length shares them.
        let positions = Array2::from_shape_fn((len, WIDTH), |(at, feature)| position(at, feature));
        let recency = Array1::from_shape_fn(len, |at| (at + 1) as f32 - len as f32);
        let embeddings = embeddings.clone();

        Ok(move |tokens: &Tensor<u32>| {
            let ids: Vec<usize> = tokens
                .as_slice()
                .iter()
                .map(|&token| token as usize)
                .collect();
            let context = batch::gather(&embeddings, &ids)? + &positions;
            let attention = softmax(
                context.dot(&context.index_axis(Axis(0), len - 1)) / WIDTH as f32 + &recency,
            );
            let mut scores = embeddings.dot(&attention.dot(&context));
            ids.iter().for_each(|&used| scores[used] -= 10.0);
            let best = (0..VOCABULARY)
                .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
                .unwrap_or(END);
            Step::new(
                Tensor::scalar(best as u32),
                softmax(scores).into(),
                attention.into(),
            )
        })
    })
}

/// Every step up to the end token, with the attention padded to the longest.
fn decode(model: &Function<Tensor<u32>, Step>, prompt: &[u32]) -> Result<Step> {
    let steps = TensorArray::<Step>::builder(0)
        .dynamic_size(true)
        .name("steps")
        .build()?;
    // The tokens grow, which the default invariant would refuse.
    Loop::new()
        .invariant(TensorSpec::new(DType::U32, shape![_]))
        .max_iterations(MOST_STEPS)
        .run(
            Tensor::from(prompt),
            |done, tokens| Ok(done == 0 || tokens.as_slice().last() != Some(&(END as u32))),
            |done, tokens| {
                let step = model.call(&tokens)?;
                let longer = batch::concat([&tokens, &step.token().reshape([1])?])?;
                steps.write(done, step)?;
                Ok(longer)
            },
        )?;
    Ok(steps.pad_stack()?.0)
}

const PROMPTS: [&[u32]; 3] = [&[3, 1], &[7, 7], &[2, 9, 4, 11]];

fn main() -> Result<()> {
    let model = model();
    for prompt in PROMPTS {
        let steps = decode(&model, prompt)?;
        println!(
            "{prompt:?} -> {:?}\n  {}",
            steps.token().as_slice(),
            steps.spec()
        );
    }
    let stats = model.stats();
    println!(
        "\n{} calls made tables for {} lengths.",
        stats.hits + stats.misses,
        stats.misses
    );
    println!("The last miss: {}", model.last_miss().unwrap_or_default());
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn normalised(scores: Vec<f32>) -> Vec<f32> {
        scores
            .iter()
            .map(|score| {
                1.0 / scores
                    .iter()
                    .map(|other| (other - score).exp())
                    .sum::<f32>()
            })
            .collect()
    }

    /// The attention and the probabilities, with no table and no library.
    fn plain_step(tokens: &[usize]) -> (Vec<f32>, Vec<f32>) {
        let (len, context) = (tokens.len(), |at: usize, f| {
            embedding(tokens[at], f) + position(at, f)
        });
        let affinity = |at| {
            (0..WIDTH)
                .map(|f| context(at, f) * context(len - 1, f))
                .sum::<f32>()
                / WIDTH as f32
        };
        let attention = normalised(
            (0..len)
                .map(|at| affinity(at) - (len - 1 - at) as f32)
                .collect(),
        );
        let mixed = |f| {
            (0..len)
                .map(|at| attention[at] * context(at, f))
                .sum::<f32>()
        };
        let score = |token| {
            let uses = tokens.iter().filter(|&&used| used == token).count();
            (0..WIDTH)
                .map(|f| embedding(token, f) * mixed(f))
                .sum::<f32>()
                - 10.0 * uses as f32
        };
        let probabilities = normalised((0..VOCABULARY).map(score).collect());
        (attention, probabilities)
    }

    fn assert_close(found: &Tensor<f32>, mut expected: Vec<f32>) {
        expected.resize(found.len().max(expected.len()), 0.0);
        let close = found
            .as_slice()
            .iter()
            .zip(&expected)
            .all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(
            close && found.len() == expected.len(),
            "{found:?} is not {expected:?}"
        );
    }

    #[test]
    fn the_steps_are_those_of_a_plain_loop_and_each_length_is_prepared_once() -> Result<()> {
        let (model, mut lengths) = (model(), BTreeSet::new());
        for prompt in PROMPTS {
            let steps = decode(&model, prompt)?;
            let mut tokens: Vec<usize> = prompt.iter().map(|&token| token as usize).collect();
            while tokens.len() < prompt.len() + MOST_STEPS && tokens.last() != Some(&END) {
                let step = batch::index(&steps, tokens.len() - prompt.len())?;
                let (attention, probabilities) = plain_step(&tokens);
                let best = (0..VOCABULARY)
                    .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
                    .unwrap();
                assert_eq!(step.token().as_slice(), [best as u32]);
                assert_close(step.attention(), attention);
                assert_close(step.probabilities(), probabilities);
                lengths.insert(tokens.len());
                tokens.push(best);
            }
            assert_eq!(batch::len(&steps)?, tokens.len() - prompt.len());
        }
        assert_eq!(model.stats().misses, lengths.len() as u64);
        assert!(model.stats().hits > 0);
        main()
    }
}
