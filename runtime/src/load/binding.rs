//! Which tensor goes where in a value.

use std::collections::BTreeSet;

use super::guide::Guides;
use super::plan::{Fetch, Part, Plan, build_plan};
use super::short_template;
use crate::base::error::Result;
use crate::field::Field;
use crate::spec::AnySpec;

/// A type matched to a list of named tensors.
pub(crate) struct Matched {
    pub(super) plan: Plan,
    /// The slots that the value takes, in no order.
    #[cfg_attr(not(feature = "ort"), expect(dead_code))]
    pub(crate) used: Vec<usize>,
    /// The slots that have an alias in their name, each after the key that the value has for it.
    #[cfg_attr(not(feature = "ort"), expect(dead_code))]
    pub(crate) aliased: Vec<(String, usize)>,
    /// The keys of the places that a setting or the file decides, although the stored spec does not.
    pub(super) decided: BTreeSet<String>,
    pub(super) stored: Option<AnySpec>,
    pub(super) template: Option<AnySpec>,
}

impl Matched {
    /// Builds the type that was bound, and runs its checks. `fetch` gives the tensor at a position of
    /// the list that was bound, and is asked for each once, or for a tied one once for each type that it becomes.
    pub(crate) fn build<T: Field>(&self, fetch: &mut Fetch<'_>) -> Result<T> {
        let value: T = build_plan(&self.plan, fetch)?;
        let guides = Guides {
            stored: self.stored.as_ref(),
            template: self.template.as_ref(),
            fill: None,
        };
        short_template::check(value.__node(), guides, &self.decided)?;
        Ok(value)
    }

    /// The positions that [`build`](Self::build) asks for, ascending.
    pub(crate) fn fetched(&self) -> Vec<usize> {
        self.positions(|_| true)
    }

    /// Those of them whose memory the value will hold on to.
    pub(crate) fn kept(&self) -> Vec<usize> {
        self.positions(|part| part.is_shared)
    }

    fn positions(&self, is_wanted: impl Fn(&Part) -> bool) -> Vec<usize> {
        let parts = self.plan.nodes().flat_map(|plan| match plan {
            Plan::Dense(part) => std::slice::from_ref(part),
            Plan::Composite(parts) => parts,
            _ => &[],
        });
        let mut positions: Vec<usize> = parts
            .filter(|part| is_wanted(part))
            .map(|part| part.position)
            .collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
