//! The types that the laws are tried on, each with a generator of values and of hand-written specs.

use std::collections::HashMap;
use std::fmt::Debug;

use extype::{DynTensor, ExtensionType, Result, SpecOf, Tensor, TensorShape};

use crate::dice::Dice;

pub trait Sample: ExtensionType + PartialEq + Debug {
    fn sample(dice: &mut Dice) -> Self;

    /// A spec that is near this value's. It fails if no value could fit.
    fn spec_like(&self, dice: &mut Dice) -> Result<Self::Spec>;
}

fn option_like(tensor: Option<&Tensor<f32>>, dice: &mut Dice) -> SpecOf<Option<Tensor<f32>>> {
    match tensor.map(|tensor| dice.spec_like(tensor.as_dyn())) {
        Some(spec) if dice.roll(2) == 1 => SpecOf::optional(spec),
        exact => exact.into(),
    }
}

fn sequence_like<T: extype::Field>(
    mut specs: Vec<T::SpecInput>,
    dice: &mut Dice,
) -> SpecOf<Vec<T>> {
    match specs.pop_if(|_| dice.roll(2) == 1) {
        Some(last) => SpecOf::any_length(last),
        None => specs.into(),
    }
}

/// No declared patterns: only hand-written names relate the two.
#[derive(Clone, Debug, ExtensionType)]
pub struct Pair(DynTensor, DynTensor);

impl Sample for Pair {
    fn sample(dice: &mut Dice) -> Self {
        Self::new(dice.tensor(), dice.tensor()).unwrap()
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<PairSpec> {
        PairSpec::new(dice.spec_like(&self.0), dice.spec_like(&self.1))
    }
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Linear {
    #[extype(shape = [output, input])]
    weight: Tensor<f32>,
    #[extype(shape = [output])]
    bias: Option<Tensor<f32>>,
}

/// Patterns with `..`, ties and arithmetic.
#[derive(Clone, Debug, ExtensionType)]
pub struct Block {
    #[extype(shape = [batch @ .., hidden])]
    state: Tensor<f32>,
    #[extype(shape = [batch @ ..])]
    weights: Tensor<f32>,
    #[extype(dims(input = hidden, output = 2 * hidden), shared)]
    layers: Vec<Linear>,
}

impl Sample for Block {
    fn sample(dice: &mut Dice) -> Self {
        let (hidden, batch) = (dice.size(), dice.several(Dice::size));
        let layers = dice.several(|dice| {
            Linear::new(
                dice.floats(&[2 * hidden, hidden]),
                dice.maybe(|dice| dice.floats(&[2 * hidden])),
            )
            .unwrap()
        });
        Self::new(
            dice.floats(&[&batch[..], &[hidden]].concat()),
            dice.floats(&batch),
            layers,
        )
        .unwrap()
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<BlockSpec> {
        let layer = |layer: &Linear| {
            LinearSpec::new(
                dice.spec_like(layer.weight.as_dyn()),
                option_like(layer.bias.as_ref(), dice),
            )
        };
        let layers = sequence_like(self.layers.iter().map(layer).collect::<Result<_>>()?, dice);
        BlockSpec::new(
            dice.spec_like(self.state.as_dyn()),
            dice.spec_like(self.weights.as_dyn()),
            layers,
        )
    }
}

/// Arithmetic on a name that may stay unbound, which leaves the other two sizes free.
#[derive(Clone, Debug, ExtensionType)]
pub struct Loose {
    #[extype(shape = [n])]
    key: Option<Tensor<f32>>,
    #[extype(shape = [n + 1])]
    left: Tensor<f32>,
    #[extype(shape = [n + 1])]
    right: Tensor<f32>,
}

impl Sample for Loose {
    fn sample(dice: &mut Dice) -> Self {
        let bound = dice.maybe(Dice::size);
        let [left, right] = [dice.size(), dice.size()].map(|free| bound.map_or(free, |n| n + 1));
        Self::new(
            bound.map(|n| dice.floats(&[n])),
            dice.floats(&[left]),
            dice.floats(&[right]),
        )
        .unwrap()
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<LooseSpec> {
        let [left, right] = [&self.left, &self.right].map(|tensor| dice.spec_like(tensor.as_dyn()));
        LooseSpec::new(option_like(self.key.as_ref(), dice), left, right)
    }
}

/// A union, with a float static that may be NaN and a shape field.
#[derive(Clone, Debug, ExtensionType)]
pub enum Choice {
    Plain(DynTensor),
    Scaled { values: DynTensor, scale: f64 },
    Extent(TensorShape),
    Nothing,
}

impl Sample for Choice {
    fn sample(dice: &mut Dice) -> Self {
        match dice.roll(5) {
            0 => Self::Nothing,
            1 => Self::Plain(dice.tensor()),
            2 => {
                Self::Extent(TensorShape::new(dice.several(|dice| dice.maybe(Dice::size))).unwrap())
            }
            _ => Self::Scaled {
                scale: dice.pick(&[0.0, -0.0, 1.5, f64::NAN, -f64::NAN]),
                values: dice.tensor(),
            },
        }
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<ChoiceSpec> {
        match self {
            Self::Plain(values) => ChoiceSpec::plain(dice.spec_like(values)),
            Self::Scaled { values, scale } => ChoiceSpec::scaled(dice.spec_like(values), *scale),
            Self::Extent(shape) => {
                ChoiceSpec::extent(dice.pick(&[shape.clone(), TensorShape::unknown()]))
            }
            Self::Nothing => ChoiceSpec::nothing(),
        }
    }
}

/// A map and a sequence whose elements may differ in every way.
#[derive(Clone, Debug, ExtensionType)]
pub struct Bag {
    features: HashMap<String, DynTensor>,
    choices: Vec<Choice>,
}

impl Sample for Bag {
    fn sample(dice: &mut Dice) -> Self {
        let features =
            dice.several(|dice| (dice.pick(&["a", "b", "é"]).to_string(), dice.tensor()));
        Self::new(features.into_iter().collect(), dice.several(Choice::sample)).unwrap()
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<BagSpec> {
        // In key order, so that a run can be repeated.
        let mut keys: Vec<_> = self.features.keys().collect();
        keys.sort();
        let features: HashMap<_, _> = keys
            .into_iter()
            .map(|key| (key.clone(), dice.spec_like(&self.features[key])))
            .collect();
        let features = if dice.roll(4) == 3 {
            SpecOf::declared()
        } else {
            features.into()
        };
        let choices = self
            .choices
            .iter()
            .map(|choice| choice.spec_like(dice))
            .collect::<Result<_>>()?;
        BagSpec::new(features, sequence_like(choices, dice))
    }
}

/// A recursive type, tied to its children.
#[derive(Clone, Debug, ExtensionType)]
pub struct Tree {
    #[extype(shape = [_, width])]
    value: Tensor<f32>,
    #[extype(dims(width))]
    children: Vec<Tree>,
}

impl Tree {
    fn grow(dice: &mut Dice, width: usize, depth: usize) -> Self {
        let children = if depth == 0 {
            vec![]
        } else {
            dice.several(|dice| Self::grow(dice, width, depth - 1))
        };
        let rows = dice.size();
        Self::new(dice.floats(&[rows, width]), children).unwrap()
    }
}

impl Sample for Tree {
    fn sample(dice: &mut Dice) -> Self {
        let width = dice.size();
        Self::grow(dice, width, 2)
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<TreeSpec> {
        if dice.roll(6) == 5 {
            return Ok(Self::declared_spec());
        }
        let children = self
            .children
            .iter()
            .map(|child| child.spec_like(dice))
            .collect::<Result<_>>()?;
        TreeSpec::new(
            dice.spec_like(self.value.as_dyn()),
            sequence_like(children, dice),
        )
    }
}

/// Declared rows, a range, a solved name, a dtype class and lengths.
#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct State {
    #[extype(shape = [seq @ 1..=2, batch @ .., 2 * half], dtype = float)]
    hidden: DynTensor,
    #[extype(shape = [half + 1], shared)]
    offsets: Tensor<f32>,
    #[extype(len = batch, shape = [..=2])]
    entries: Vec<Tensor<f32>>,
    #[extype(len = seq)]
    steps: Vec<u8>,
}

impl Sample for State {
    fn sample(dice: &mut Dice) -> Self {
        let [seq, half] = [dice.pick(&[1, 2]), dice.size()];
        let batch = dice.several(Dice::size);
        let hidden = dice.floats(&[&[seq], &batch[..], &[2 * half]].concat());
        let mut entry = |_| {
            let size = dice.size();
            dice.floats(&[size])
        };
        let entries = (0..batch.iter().product()).map(&mut entry).collect();
        Self::new(
            hidden.into(),
            dice.floats(&[half + 1]),
            entries,
            vec![0; seq],
        )
        .unwrap()
    }

    fn spec_like(&self, dice: &mut Dice) -> Result<StateSpec> {
        let [hidden, offsets] =
            [&self.hidden, self.offsets.as_dyn()].map(|tensor| dice.spec_like(tensor));
        let entries = self
            .entries
            .iter()
            .map(|entry| dice.spec_like(entry.as_dyn()))
            .collect();
        StateSpec::new(
            hidden,
            offsets,
            sequence_like(entries, dice),
            sequence_like(self.steps.clone(), dice),
        )
    }
}
