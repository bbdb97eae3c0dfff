//! Which tensor goes where in a value.

use super::guide::Guides;
use super::plan::{Fetch, Part, Plan, build_plan};
use super::short_template;
use crate::error::Result;
use crate::field::Field;
use crate::spec::AnySpec;

/// A type matched to a list of named tensors.
pub(crate) struct Binding {
    pub(super) plan: Plan,
    /// The positions of the tensors that the value takes, in no order.
    pub(crate) used: Vec<usize>,
    pub(super) stored: Option<AnySpec>,
    pub(super) template: Option<AnySpec>,
}

impl Binding {
    /// Builds the type that was bound, and runs its checks. `fetch` gives the tensor at a position of
    /// the list that was bound, and is asked for each at most once.
    pub(crate) fn build<T: Field>(&self, fetch: &mut Fetch<'_>) -> Result<T> {
        let value: T = build_plan(&self.plan, fetch)?;
        let guides = Guides { stored: self.stored.as_ref(), template: self.template.as_ref() };
        short_template::check(value.__node(), guides)?;
        Ok(value)
    }

    /// The positions of the tensors whose memory the value will hold on to.
    pub(crate) fn shared_slots(&self) -> Vec<usize> {
        let (mut slots, mut pending) = (Vec::new(), vec![&self.plan]);
        let shared = |part: &Part| part.is_shared.then_some(part.slot);
        while let Some(plan) = pending.pop() {
            match plan {
                Plan::Dense(part) => slots.extend(shared(part)),
                Plan::Composite(parts) => slots.extend(parts.iter().filter_map(shared)),
                Plan::Record(_, children) | Plan::Items(children) => pending.extend(children),
                Plan::Map(entries) => pending.extend(entries.iter().map(|(_, child)| child)),
                Plan::Some(inner) => pending.push(inner),
                Plan::Given(_) | Plan::Static(_) | Plan::Shape(_) | Plan::None | Plan::Absent => {}
            }
        }
        slots
    }
}
