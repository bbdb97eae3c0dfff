//! One choice of structure, and what its drafts have taught.

use std::collections::{BTreeSet, HashMap};

use super::sizes::{Demands, Variables};
use crate::base::dotted;
use crate::base::random::Random;
use crate::base::scalar::OwnedStatic;
use crate::batch::Padder;
use crate::field::ValueRange;

/// The attempts after these also try what is unusual, such as a static that is not its default.
const USUAL_ATTEMPTS: u64 = 20;
/// How the padded dims of the items differ from those of the first.
pub(super) const LENGTH_STEPS: [i128; 6] = [2, -1, 4, 1, -2, 3];

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub(super) struct Wishes {
    pub(super) dims: Vec<(String, usize)>,
    pub(super) values: Vec<(String, OwnedStatic)>,
}

/// What a dim name stands for. Without a record of it, that is one axis.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NameUse {
    /// So far only for a `..`, which then has no axes.
    Group,
    /// So far only for ragged axes.
    Ragged,
    Axes(usize),
}

/// What only a value of a struct can tell.
#[derive(Clone, PartialEq)]
pub(super) struct Measured {
    pub(super) own_sizes: Vec<Option<usize>>,
    pub(super) ranges: Vec<ValueRange>,
}

#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub(super) wishes: &'a Wishes,
    /// Present if the value is to be an item of a batch.
    pub(super) padder: Option<&'a Padder>,
    /// For all that the items of a batch share.
    pub(super) random: Random,
    /// For the elements of this item.
    pub(super) own_random: Random,
    pub(super) is_unusual: bool,
    pub(super) variables: Variables,
    /// The variables that the padder may pad.
    pub(super) padded: BTreeSet<usize>,
    /// By the key of a name.
    pub(super) uses: HashMap<String, NameUse>,
    /// By the path of a struct.
    pub(super) measured: HashMap<String, Measured>,
    /// Those of the last draft.
    pub(super) demands: Demands,
    pub(super) is_later_item: bool,
}

impl Wishes {
    pub(super) fn size_of(&self, name: &str) -> Option<usize> {
        self.dims
            .iter()
            .find(|(own, _)| own == name)
            .map(|&(_, size)| size)
    }

    /// The positions of the values whose path ends this one.
    pub(super) fn values_at(&self, path: &str) -> impl Iterator<Item = usize> {
        let fits = move |&position: &usize| {
            dotted::matches(&format!("**.{}", self.values[position].0), path)
        };
        (0..self.values.len()).filter(fits)
    }
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        wishes: &'a Wishes,
        padder: Option<&'a Padder>,
        random: Random,
        number: u64,
    ) -> Self {
        Self {
            wishes,
            padder,
            random,
            own_random: random,
            is_unusual: number >= USUAL_ATTEMPTS && number % 2 == 1,
            variables: Variables::default(),
            padded: BTreeSet::new(),
            uses: HashMap::new(),
            measured: HashMap::new(),
            demands: Demands::default(),
            is_later_item: false,
        }
    }

    /// The same value with other elements, and with other sizes for these of the padded variables.
    pub(super) fn for_item(&self, item: usize, tries: u64, varied: &[usize]) -> Self {
        let own_random = self.random.with(item as u64).with(tries);
        let mut next = Self {
            own_random,
            is_later_item: true,
            ..self.clone()
        };
        for (position, &variable) in varied.iter().enumerate() {
            let first = (item - 1 + position + tries as usize) % LENGTH_STEPS.len();
            let steps = LENGTH_STEPS
                .iter()
                .cycle()
                .skip(first)
                .take(LENGTH_STEPS.len());
            next.variables
                .nudge(variable, steps.copied(), &self.demands);
        }
        next
    }
}
