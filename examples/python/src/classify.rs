//! Runs the classifier that `train.py` saved, on the same reviews, and compares its scores with PyTorch's.

mod review;

use std::path::PathBuf;

use extype::arrow::Reader;
use extype::{Error, ExtensionType, Loader, Result, Tensor, batch, tree};
use ndarray::{Array1, Axis, Ix1, Ix2};

use review::{Review, WORDS, padder};

/// The names are those of the PyTorch module's `state_dict`.
#[derive(Clone, Debug, ExtensionType)]
struct Classifier {
    #[extype(shape = [{WORDS}, width], rename = "embedding.weight")]
    embedding: Tensor<f32>,
    #[extype(shape = [2, width], rename = "head.weight")]
    weight: Tensor<f32>,
    #[extype(shape = [2], rename = "head.bias")]
    bias: Tensor<f32>,
}

impl Classifier {
    /// The scores of both labels, from the mean of the words' vectors.
    fn score(&self, review: &Review) -> Result<Array1<f32>> {
        let words = review.words().iter().filter(|&&word| word != 0);
        let words = Vec::from_iter(words.map(|&word| word as usize));
        let vectors = self.embedding.view_as::<Ix2>()?.select(Axis(0), &words);
        let mean = vectors.sum_axis(Axis(0)) / words.len() as f32;
        Ok(self.weight.view_as::<Ix2>()?.dot(&mean) + self.bias.view_as::<Ix1>()?)
    }
}

#[derive(Clone, Debug, ExtensionType)]
struct Scores {
    #[extype(shape = [batch @ .., 2])]
    scores: Tensor<f32>,
}

fn main() -> Result<()> {
    let usage = || Error::other("give the folder that train.py wrote");
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or_else(usage)?);
    let model: Classifier = Loader::new().load(folder.join("model.safetensors"))?;
    let expected: Scores = Loader::new().load(folder.join("scores.safetensors"))?;

    let mut scores = Vec::new();
    for padded in Reader::<Review>::open(folder.join("test.parquet"))?.padded(padder())? {
        for review in batch::unstack(&padded?.0) {
            scores.push(Scores::new(model.score(&review?)?.to_vec().into())?);
        }
    }
    if !tree::allclose(&batch::stack(&scores)?, &expected, 1e-4, 1e-5) {
        return Err(Error::other("the scores differ from PyTorch's"));
    }
    println!(
        "{} reviews have the same scores as in PyTorch",
        scores.len()
    );
    Ok(())
}
