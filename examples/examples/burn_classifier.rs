//! Trains a classifier on burn, from padded batches that extype collates.

use burn_tensor::activation::log_softmax;
use burn_tensor::module::embedding;
use burn_tensor::{Bool, Int, Tensor as BurnTensor};
use extype::{DynTensor, Error, ExtensionType, Leaf, Pad, Padder, Result, Tensor, batch, tree};
use fastrand::Rng;

const VOCABULARY: usize = 20;

/// A sentence, or a batch of them. burn's tensors have a fixed rank, so items are stacked as ours.
#[derive(Clone, Debug, ExtensionType)]
struct Sentence {
    #[extype(shape = [batch @ .., seq], values = 0..{ VOCABULARY })]
    ids: Tensor<i32>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
    #[extype(shape = [batch @ .., 1])]
    label: Tensor<i32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct BurnBatch {
    #[extype(shape = [batch, seq], values = 0..{ VOCABULARY })]
    ids: BurnTensor<2, Int>,
    #[extype(shape = [batch, seq])]
    mask: BurnTensor<2, Bool>,
    #[extype(shape = [batch, 1])]
    label: BurnTensor<2, Int>,
}

/// Each word votes for the classes.
#[derive(Clone, Debug, ExtensionType)]
struct Classifier {
    #[extype(dtype = f32, shape = [{ VOCABULARY }, classes])]
    votes: BurnTensor<2>,
    #[extype(dtype = f32, shape = [1, classes])]
    bias: BurnTensor<2>,
}

impl Classifier {
    fn scores(&self, sentences: &BurnBatch) -> BurnTensor<2> {
        let votes = embedding(self.votes.clone(), sentences.ids.clone());
        let counted = votes * sentences.mask.clone().float().unsqueeze_dim(2);
        counted.sum_dim(1).squeeze_dim::<2>(1) + self.bias.clone()
    }

    fn loss(&self, sentences: &BurnBatch) -> BurnTensor<1> {
        -log_softmax(self.scores(sentences), 1)
            .gather(1, sentences.label.clone())
            .mean()
    }

    /// The classifier after one step of gradient descent, and the loss before it.
    fn learn(&self, sentences: &BurnBatch) -> Result<(Self, f32)> {
        let tracked = tree::map(self, |leaf: &BurnTensor<2>| {
            leaf.clone().autodiff().require_grad()
        })?;
        let loss = tracked.loss(sentences);
        let gradients = loss.backward();
        let stepped = tree::try_map(&tracked, |_, leaf: &BurnTensor<2>| {
            let gradient = leaf
                .grad(&gradients)
                .ok_or_else(|| Error::other("the loss does not use it"))?;
            Ok::<_, Error>(leaf.clone().inner() - gradient)
        })?;
        Ok((stepped, loss.into_scalar()))
    }
}

/// An odd number of words. The label says whether most of them are odd.
fn sentence(random: &mut Rng) -> Result<Sentence> {
    let length = 2 * random.usize(..4) + 1;
    let ids: Tensor<i32> = (0..length)
        .map(|_| random.i32(0..VOCABULARY as i32))
        .collect();
    let odd = ids.as_slice().iter().filter(|&id| id % 2 == 1).count();
    let mask = ids.map(|_| true);
    Sentence::new(ids, mask, [i32::from(2 * odd > length)].into())
}

fn main() -> Result<()> {
    let mut random = Rng::with_seed(1);
    let zeros = |rows| BurnTensor::from_dyn(Tensor::<f32>::zeros([rows, 2])?.into());
    let mut classifier = Classifier::new(zeros(VOCABULARY)?, zeros(1)?)?;
    let mut losses = Vec::new();
    let sentences = (0..200 * 32).map(|_| sentence(&mut random));
    for (step, padded) in batch::batches(sentences, 32)
        .padded(Padder::new().pad("seq", Pad::right()))
        .enumerate()
    {
        let (collated, _): (Sentence, _) = padded?;
        let on_burn: BurnBatch =
            tree::convert_leaves(&collated, |_, leaf: &DynTensor| Ok(leaf.clone()))?;
        let (stepped, loss) = classifier.learn(&on_burn)?;
        if step % 50 == 0 {
            println!("step {step:3}  loss {loss:.3}");
        }
        classifier = stepped;
        losses.push(loss);
    }
    assert!(
        losses[losses.len() - 1] < losses[0] / 4.0,
        "the loss falls: {losses:?}"
    );
    Ok(())
}

#[test]
fn learns() -> Result<()> {
    main()
}

#[test]
fn a_sentence_scores_the_same_in_any_batch() -> Result<()> {
    use extype::testing::{RowCheck, Sampler};

    let (mut sampler, padder) = (Sampler::new(1), Padder::new().pad("seq", Pad::right()));
    let (classifier, sentences): (Classifier, Vec<BurnBatch>) =
        (sampler.sample()?, sampler.items(4, &padder)?);
    RowCheck::new()
        .padder(padder)
        .run(&sentences, |batch| Ok(classifier.scores(batch)))
}
