//! Making the tensors that `split`, `join` and `transpose` have listed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::read::Fetch;
use crate::base::error::Result;
use crate::tensor::{DynTensor, concat};

/// How a tensor is made of those at earlier positions.
#[derive(Clone)]
pub(super) enum Recipe {
    /// A position, an axis, and the range to take of it.
    Part(usize, usize, Range<usize>),
    /// Positions, and an axis.
    Joined(Vec<usize>, usize),
    Transposed(usize),
}

impl Recipe {
    fn inputs(&self) -> &[usize] {
        match self {
            Self::Part(input, ..) | Self::Transposed(input) => std::slice::from_ref(input),
            Self::Joined(inputs, _) => inputs,
        }
    }
}

/// The recipes of the positions from `first` on. Those before it are the file's.
#[derive(Clone, Default)]
pub(super) struct Recipes {
    first: usize,
    all: Vec<Recipe>,
}

impl Recipes {
    pub(super) fn after(first: usize) -> Self {
        Self {
            first,
            all: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Gives its position.
    pub(super) fn push(&mut self, recipe: Recipe) -> usize {
        self.all.push(recipe);
        self.first + self.all.len() - 1
    }

    pub(super) fn get(&self, position: usize) -> Option<&Recipe> {
        self.all.get(position.checked_sub(self.first)?)
    }

    /// The positions, and all those that their tensors are made of.
    pub(super) fn with_inputs(&self, positions: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut needed: BTreeSet<usize> = positions.collect();
        for (index, recipe) in self.all.iter().enumerate().rev() {
            if needed.contains(&(self.first + index)) {
                needed.extend(recipe.inputs());
            }
        }
        needed
    }
}

/// Fetches and makes tensors. One that several others are made of is held until the last of them.
pub(super) struct TensorMaker<'a, 'b> {
    recipes: &'a Recipes,
    fetch: &'a mut Fetch<'b>,
    uses_left: HashMap<usize, usize>,
    held: HashMap<usize, DynTensor>,
}

impl<'a, 'b> TensorMaker<'a, 'b> {
    /// It will be asked for the positions `wanted`.
    pub(super) fn new(
        recipes: &'a Recipes,
        wanted: impl Iterator<Item = usize>,
        fetch: &'a mut Fetch<'b>,
    ) -> Self {
        let mut uses_left: HashMap<usize, usize> = wanted.map(|at| (at, 1)).collect();
        let needed = recipes.with_inputs(uses_left.keys().copied());
        for recipe in needed.into_iter().filter_map(|at| recipes.get(at)) {
            for &input in recipe.inputs() {
                *uses_left.entry(input).or_default() += 1;
            }
        }
        Self {
            recipes,
            fetch,
            uses_left,
            held: HashMap::new(),
        }
    }

    pub(super) fn get(&mut self, position: usize) -> Result<DynTensor> {
        let tensor = match (self.held.remove(&position), self.recipes.get(position)) {
            (Some(tensor), _) => tensor,
            (_, None) => (self.fetch)(position)?,
            (_, Some(Recipe::Part(input, axis, range))) => {
                self.get(*input)?.slice_axis(*axis, range.clone())?
            }
            (_, Some(Recipe::Joined(inputs, axis))) => {
                let parts = inputs.iter().map(|&input| self.get(input));
                concat(parts.collect::<Result<Vec<_>>>()?.iter(), *axis)?
            }
            (_, Some(Recipe::Transposed(input))) => self.get(*input)?.swap_axes(0, 1)?,
        };
        if let Some(uses @ 2..) = self.uses_left.get_mut(&position) {
            *uses -= 1;
            self.held.insert(position, tensor.clone());
        }
        Ok(tensor)
    }
}
