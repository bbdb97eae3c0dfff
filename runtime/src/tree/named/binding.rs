//! Which tensor goes where in a value, and the [`Source`] that builds the value from that.

use super::guide::Guides;
use super::short_template;
use super::stack_use::StackUse;
use crate::dtype::DType;
use crate::error::Result;
use crate::field::{
    Build, BuildEntry, Describe, Field, LeafInfo, OwnedLeaf, RecordInfo, Source, Start, lost_step,
};
use crate::scalar::{Key, Static, StaticRef, StaticType};
use crate::spec::{AnySpec, TensorShape};
use crate::tensor::DynTensor;

/// A type matched to a list of named tensors.
pub(crate) struct Binding {
    pub(super) plan: Plan,
    /// The positions of the tensors that the value takes, in no order.
    #[cfg_attr(not(feature = "ort"), allow(dead_code))]
    pub(crate) used: Vec<usize>,
    pub(super) stored: Option<AnySpec>,
    pub(super) template: Option<AnySpec>,
}

/// The structure of the value to build.
pub(super) enum Plan {
    Dense(Part),
    Composite(Vec<Part>),
    Static(Static),
    Shape(TensorShape),
    Record(usize, Vec<Plan>),
    Items(Vec<Plan>),
    Map(Vec<(Key, Plan)>),
    Some(Box<Plan>),
    None,
    /// A field left to its default, or something that has been reported.
    Absent,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) slot: usize,
    pub(super) cast: Option<DType>,
    /// Whether the value holds the tensor's own memory, and not a conversion of it.
    #[cfg_attr(not(feature = "safetensors"), allow(dead_code))]
    pub(super) is_shared: bool,
}

type Fetch<'a> = dyn FnMut(usize) -> Result<DynTensor> + 'a;

impl Binding {
    /// Builds the type that was bound, and runs its checks. `fetch` gives the tensor at a position of
    /// the list that was bound, and is asked for each at most once.
    pub(crate) fn build<T: Field>(&self, fetch: &mut Fetch<'_>) -> Result<T> {
        let value = T::__build(&mut FromPlan { plan: &self.plan, fetch, stack: &mut StackUse::new() })?;
        let guides = Guides { stored: self.stored.as_ref(), template: self.template.as_ref() };
        short_template::check(value.__node(), guides)?;
        Ok(value)
    }

    /// The positions of the tensors whose memory the value will hold on to.
    #[cfg(feature = "safetensors")]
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
                Plan::Static(_) | Plan::Shape(_) | Plan::None | Plan::Absent => {}
            }
        }
        slots
    }
}

struct FromPlan<'a, 'b> {
    plan: &'a Plan,
    fetch: &'a mut Fetch<'b>,
    stack: &'a mut StackUse,
}

impl FromPlan<'_, '_> {
    fn child(&mut self, plan: &Plan, build: Build<'_>) -> Result<()> {
        self.stack.check()?;
        build(&mut FromPlan { plan, fetch: self.fetch, stack: self.stack })
    }

    fn tensor(&mut self, part: Part) -> Result<DynTensor> {
        let tensor = (self.fetch)(part.slot)?;
        match part.cast {
            Some(dtype) => tensor.cast(dtype),
            None => Ok(tensor),
        }
    }
}

impl Source for FromPlan<'_, '_> {
    fn leaf(&mut self, _: LeafInfo) -> Result<OwnedLeaf> {
        match self.plan {
            Plan::Dense(part) => self.tensor(*part).map(OwnedLeaf::Host),
            Plan::Composite(parts) => {
                parts.iter().map(|&part| self.tensor(part)).collect::<Result<_>>().map(OwnedLeaf::Parts)
            }
            _ => Err(lost_step()),
        }
    }

    fn scalar(&mut self, _: StaticType) -> Result<StaticRef<'_>> {
        if let Plan::Static(value) = self.plan { Ok(value.as_ref()) } else { Err(lost_step()) }
    }

    fn shape(&mut self) -> Result<TensorShape> {
        if let Plan::Shape(shape) = self.plan { Ok(shape.clone()) } else { Err(lost_step()) }
    }

    fn record(&mut self, _: &'static RecordInfo) -> Result<Start> {
        if let Plan::Record(variant, _) = self.plan { Ok(Start::Variant(*variant)) } else { Err(lost_step()) }
    }

    fn field(&mut self, _: &'static RecordInfo, _: usize, index: usize, build: Build<'_>) -> Result<()> {
        let Plan::Record(_, fields) = self.plan else { return Err(lost_step()) };
        match fields.get(index) {
            Some(Plan::Absent) => Ok(()),
            Some(plan) => self.child(plan, build),
            None => Err(lost_step()),
        }
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        if let Plan::Items(items) = self.plan { Ok(items.len()) } else { Err(lost_step()) }
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        if let Plan::Items(items) = self.plan { self.child(&items[index], build) } else { Err(lost_step()) }
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        let Plan::Map(entries) = self.plan else { return Err(lost_step()) };
        entries.iter().try_for_each(|(key, plan)| self.child(plan, &mut |source| build(key.as_ref(), source)))
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        match self.plan {
            Plan::Some(inner) => self.child(inner, build),
            Plan::None => Ok(()),
            _ => Err(lost_step()),
        }
    }
}
