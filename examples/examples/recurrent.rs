//! A recurrent classifier over padded sequences, built from layers and `scan`.

use extype::{
    DType, Error, ErrorKind, ExtensionType, Layer, Result, Scan, Tensor, TensorShape, TensorSpec,
    batch, control, shape,
};
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};

/// Vectors, of which only those under a true mask count.
#[derive(Clone, Debug, ExtensionType)]
struct MaskedTensor {
    #[extype(shape = [steps @ .., features])]
    values: Tensor<f32>,
    #[extype(shape = [steps @ ..])]
    mask: Tensor<bool>,
}

impl MaskedTensor {
    /// `[batch, time, ..]` as `[time, batch, ..]`, or back.
    fn transposed(&self) -> Result<Self> {
        let (mut values, mut mask) = (self.values.view(), self.mask.view());
        values.swap_axes(0, 1);
        mask.swap_axes(0, 1);
        Self::new(values.into(), mask.into())
    }
}

/// The vectors along the last axis, one in each row.
fn rows(tensor: &Tensor<f32>) -> Result<ArrayView2<'_, f32>> {
    let (&width, outer) = tensor.dims().split_last().unwrap_or((&1, &[]));
    ArrayView2::from_shape((outer.iter().product(), width), tensor.as_slice())
        .map_err(|error| Error::new(ErrorKind::Shape, error))
}

/// Fixed stand-ins for trained weights.
fn weights(inputs: usize, outputs: usize) -> Array2<f32> {
    Array2::from_shape_fn((inputs, outputs), |(i, o)| {
        ((1 + 7 * i + 3 * o + inputs) as f32).sin() * 0.6
    })
}

/// The spec of `[batch, time, inputs]` sequences once each step has `outputs` features.
fn sequences(input: &MaskedTensorSpec, inputs: usize, outputs: usize) -> Result<MaskedTensorSpec> {
    shape![_, _, { inputs }].refine(input.values().shape())?;
    let values = input
        .mask()
        .shape()
        .with_rank(2)?
        .concatenate(&shape![{ outputs }])?;
    MaskedTensorSpec::new(TensorSpec::new(DType::F32, values), input.mask())
}

/// A linear map of every step.
struct Dense(Array2<f32>);

impl Layer for Dense {
    type Input = MaskedTensor;
    type Output = MaskedTensor;

    fn output_spec(&self, input: &MaskedTensorSpec) -> Result<MaskedTensorSpec> {
        sequences(input, self.0.nrows(), self.0.ncols())
    }

    fn call(&self, input: &MaskedTensor) -> Result<MaskedTensor> {
        let dims = [input.mask().dims(), &[self.0.ncols()]].concat();
        input.with_values(Tensor::from(rows(input.values())?.dot(&self.0)).reshape(dims)?)
    }
}

/// `state = tanh(step + state · weights)`. A masked step leaves the state as it was.
struct Recurrent(Array2<f32>);

impl Layer for Recurrent {
    type Input = MaskedTensor;
    type Output = MaskedTensor;

    fn output_spec(&self, input: &MaskedTensorSpec) -> Result<MaskedTensorSpec> {
        sequences(input, self.0.nrows(), self.0.ncols())
    }

    fn call(&self, input: &MaskedTensor) -> Result<MaskedTensor> {
        let (count, width) = (batch::len(input)?, self.0.ncols());
        // With the spec of one step's output, sequences of no steps have a result too.
        let output = MaskedTensorSpec::new(
            TensorSpec::new(DType::F32, [count, width]),
            TensorSpec::new(DType::Bool, [count]),
        )?;
        let scan = Scan::new().output_spec(output);
        let (_, states) = scan.run(
            Array2::<f32>::zeros((count, width)),
            &input.transposed()?,
            |state, step| {
                let mut next = (state.dot(&self.0) + rows(step.values())?).mapv(f32::tanh);
                Zip::from(next.rows_mut())
                    .and(state.rows())
                    .and(step.mask().as_slice())
                    .for_each(|mut next, state, &counts| {
                        if !counts {
                            next.assign(&state);
                        }
                    });
                let output = step.with_values(next.view().into())?;
                Ok((next, output))
            },
        )?;
        states.transposed()
    }
}

/// The mean of each sequence's unmasked steps.
struct MeanPool;

impl Layer for MeanPool {
    type Input = MaskedTensor;
    type Output = Tensor<f32>;

    fn output_spec(&self, input: &MaskedTensorSpec) -> Result<TensorSpec> {
        let dims = input
            .values()
            .shape()
            .with_rank(3)?
            .dims()
            .unwrap_or_default();
        Ok(TensorSpec::new(
            DType::F32,
            TensorShape::new([dims[0], dims[2]])?,
        ))
    }

    fn call(&self, input: &MaskedTensor) -> Result<Tensor<f32>> {
        control::map_fn(input, |sequence| {
            let counts: Array1<f32> = sequence
                .mask()
                .as_slice()
                .iter()
                .map(|&counts| f32::from(counts))
                .collect();
            let steps = &rows(sequence.values())? * &counts.view().insert_axis(Axis(1));
            Ok(Tensor::from(
                steps.sum_axis(Axis(0)) / counts.sum().max(1.0),
            ))
        })
    }
}

const FEATURES: usize = 2;
const HIDDEN: usize = 4;
const CLASSES: usize = 3;

/// The model; `hidden` is the width that its last dense layer expects.
fn layers(hidden: usize) -> impl Layer<Input = MaskedTensor, Output = Tensor<f32>> {
    Dense(weights(FEATURES, HIDDEN))
        .then(Recurrent(weights(HIDDEN, HIDDEN)))
        .then(Dense(weights(hidden, CLASSES)))
        .then(MeanPool)
}

fn input_spec() -> Result<MaskedTensorSpec> {
    MaskedTensorSpec::new(
        TensorSpec::new(DType::F32, shape![batch, time, { FEATURES }]),
        TensorSpec::new(DType::Bool, shape![batch, time]),
    )
}

/// A point on a circle at each step.
fn sequence(len: usize) -> Result<MaskedTensor> {
    let points = (0..len).flat_map(|step| <[f32; 2]>::from(((step * len) as f32).sin_cos()));
    MaskedTensor::new(
        Tensor::from_vec(points.collect(), [len, FEATURES])?,
        vec![true; len].into(),
    )
}

fn main() -> Result<()> {
    let model = layers(HIDDEN).build(&input_spec()?)?;
    println!("{model}\n");

    let (padded, _) = batch::pad_stack(&[sequence(5)?, sequence(2)?, sequence(3)?])?;
    println!(
        "Scores for sequences of 5, 2 and 3 steps:\n{:.3}\n",
        model.call(&padded)?
    );

    if let Err(error) = layers(HIDDEN + 1).build(&input_spec()?) {
        println!("A layer of the wrong width is found before any data runs:\n{error}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use extype::testing::RowCheck;
    use extype::{Pad, Padder};

    use super::*;

    fn times(vector: &[f32], weights: &Array2<f32>) -> Vec<f32> {
        let output = |o| {
            vector
                .iter()
                .enumerate()
                .map(|(i, x)| x * weights[[i, o]])
                .sum()
        };
        (0..weights.ncols()).map(output).collect()
    }

    fn plain_loop(points: &[f32]) -> [f32; CLASSES] {
        let (mut state, mut scores) = (vec![0.0; HIDDEN], [0.0; CLASSES]);
        for point in points.chunks(FEATURES) {
            let (fed, kept) = (
                times(point, &weights(FEATURES, HIDDEN)),
                times(&state, &weights(HIDDEN, HIDDEN)),
            );
            state = fed
                .iter()
                .zip(kept)
                .map(|(fed, kept)| (fed + kept).tanh())
                .collect();
            for (score, part) in scores
                .iter_mut()
                .zip(times(&state, &weights(HIDDEN, CLASSES)))
            {
                *score += part / (points.len() / FEATURES) as f32;
            }
        }
        scores
    }

    #[test]
    fn a_sequence_scores_the_same_in_any_batch() -> Result<()> {
        let (model, padder) = (
            layers(HIDDEN).build(&input_spec()?)?,
            Padder::new().pad("steps", Pad::left()),
        );
        let sequences = [sequence(5)?, sequence(2)?, sequence(3)?];
        RowCheck::new()
            .padder(padder)
            .run(&sequences, |batch| model.call(batch))
    }

    #[test]
    fn the_scores_are_those_of_a_plain_loop_whatever_the_padding() -> Result<()> {
        let model = layers(HIDDEN).build(&input_spec()?)?;
        for lengths in [&[5, 2, 0, 3][..], &[0, 0]] {
            let sequences = lengths
                .iter()
                .map(|&len| sequence(len))
                .collect::<Result<Vec<_>>>()?;
            for side in [Pad::right(), Pad::left()] {
                let padder = Padder::new().pad_all(side);
                let scores = model.call(&padder.stack(&sequences)?.0)?;
                assert_eq!(scores.dims(), [lengths.len(), CLASSES]);
                let expected = sequences
                    .iter()
                    .flat_map(|sequence| plain_loop(sequence.values().as_slice()));
                for (found, expected) in scores.as_slice().iter().zip(expected) {
                    assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
                }
            }
        }
        main()
    }
}
