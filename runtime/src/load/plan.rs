//! The build step: a value laid out as a tree, and the [`Source`] that builds it.
//!
//! A plan may be a user's `reflect::Draft`, so nothing in it is trusted.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use super::lazy::LazyTensor;
use super::read::{Fetch, TensorRead};
use super::stack_use::StackUse;
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{Key, KeyRef, OwnedStatic, StaticRef, StaticType};
use crate::base::text::brief;
use crate::field::{
    Describe, Field, LeafInfo, OwnedLeaf, RecordInfo, RecordStart, Source, TypedLeaf, missing_field,
};
use crate::spec::{FieldDeclaration, Layout, MAX_NESTING, TensorShape};
use crate::tensor::DynTensor;

/// The structure of the value to build.
pub(crate) enum Plan {
    /// A leaf whose tensors are at hand.
    Given(Vec<DynTensor>),
    /// A leaf that has these tensors of the value that fills.
    Filled(Range<usize>),
    /// A leaf whose tensors come from these of the reads.
    Read(Range<usize>),
    Static(OwnedStatic),
    Shape(TensorShape),
    Record(usize, Vec<Plan>),
    Items(Vec<Plan>),
    /// By ascending key.
    Map(Vec<(Key, Plan)>),
    Some(Box<Plan>),
    None,
    /// A field left to its default, or something that has been reported.
    Absent,
}

/// What the leaves of a plan refer to, and where they go.
#[derive(Clone, Copy, Default)]
pub(crate) struct PlanSupplies<'a> {
    pub(super) reads: &'a [TensorRead],
    pub(super) filling: &'a [LazyTensor<'a>],
    #[cfg(feature = "candle")]
    pub(super) device: Option<&'a super::device::LoadDevice>,
}

pub(crate) fn build_plan<T: Field>(
    plan: &Plan,
    supplies: PlanSupplies<'_>,
    fetch: &mut Fetch<'_>,
) -> Result<T> {
    T::__build(
        &mut FromPlan {
            supplies,
            fetch,
            stack: StackUse::new(),
            tied: HashMap::new(),
        },
        &PlanCursor { plan, depth: 1 },
    )
}

impl Plan {
    #[cfg(feature = "npz")]
    pub(super) fn has_structure_of(&self, spec: &crate::AnySpec) -> bool {
        use crate::spec::SpecNode;

        let are_alike = |plans: &[Self], specs: &[crate::AnySpec]| {
            plans.len() == specs.len()
                && plans
                    .iter()
                    .zip(specs)
                    .all(|(plan, spec)| plan.has_structure_of(spec))
        };
        match (self, &spec.0) {
            (Self::Read(reads), SpecNode::Leaf(layout, whole)) => {
                reads.len() == layout.parts(whole).len()
            }
            (Self::Static(_), SpecNode::Static(..))
            | (Self::Absent, SpecNode::Static(StaticType::Opaque | StaticType::Unit, _))
            | (Self::None, SpecNode::Option { some: None, .. }) => true,
            (
                Self::Some(plan),
                SpecNode::Option {
                    some: Some(spec), ..
                },
            ) => plan.has_structure_of(spec),
            (Self::Record(variant, plans), SpecNode::Record(record)) => record
                .variants
                .iter()
                .all(|(own, specs)| own == variant && are_alike(plans, specs)),
            (Self::Items(plans), SpecNode::Items(specs)) => are_alike(plans, specs),
            (Self::Map(plans), SpecNode::Map(map)) => {
                let mut pairs = plans.iter().zip(map.entries.iter());
                plans.len() == map.entries.len()
                    && pairs.all(|((key, plan), entry)| {
                        *key == entry.key && plan.has_structure_of(&entry.spec)
                    })
            }
            _ => false,
        }
    }

    #[cold]
    fn is_not(&self, expected: impl Display) -> Error {
        let found = match self {
            Self::Given(parts) if parts.len() != 1 => format!("{} tensors", parts.len()),
            Self::Given(_) | Self::Filled(_) | Self::Read(_) => "a tensor".into(),
            Self::Static(value) => brief(value.as_ref()),
            Self::Shape(shape) => format!("the shape {shape}"),
            Self::Record(variant, fields) => {
                format!("variant {variant} with {} fields", fields.len())
            }
            Self::Items(items) => format!("a sequence of {}", items.len()),
            Self::Map(_) => "a map".into(),
            Self::Some(_) | Self::None => "an option".into(),
            Self::Absent => "nothing".into(),
        };
        Error::mismatch(ErrorKind::Structure, expected, found)
    }
}

/// The first field is absent. If it needs a value, its error names every other that lacks one.
fn check_missing(declared: &[FieldDeclaration], plans: &[Plan]) -> Result<()> {
    if declared[0].has_default {
        return Ok(());
    }
    let others = declared.iter().zip(plans).skip(1);
    let others = others.filter(|(field, plan)| matches!(plan, Plan::Absent) && !field.has_default);
    match &Vec::from_iter(others.map(|(field, _)| format!("`{}`", field.name)))[..] {
        [] => Err(missing_field()),
        names => Err(missing_field().hint(format_args!("also missing: {}", names.join(", ")))),
    }
}

struct FromPlan<'a, 'b> {
    supplies: PlanSupplies<'a>,
    fetch: &'a mut Fetch<'b>,
    stack: StackUse,
    /// The leaves made of tied parts. Their clones share memory, in a backend's tensor too.
    tied: HashMap<(usize, Option<DType>, TypeId), Box<dyn Any>>,
}

struct PlanCursor<'a> {
    plan: &'a Plan,
    depth: usize,
}

impl<'a> FromPlan<'a, '_> {
    fn enter(&mut self, at: &PlanCursor<'a>, child: &'a Plan) -> Result<PlanCursor<'a>> {
        if at.depth >= MAX_NESTING {
            bail!(
                Limit,
                "expected at most {MAX_NESTING} levels of nesting, found more"
            );
        }
        self.stack.check()?;
        Ok(PlanCursor {
            plan: child,
            depth: at.depth + 1,
        })
    }

    fn owned_leaf(&mut self, at: &PlanCursor<'_>, info: LeafInfo) -> Result<OwnedLeaf> {
        #[cfg(feature = "gguf")]
        if let Plan::Read(reads) = at.plan
            && let Some(read) = self.supplies.reads.get(reads.start)
            && let Some(content) = &read.blocks
        {
            let device = self
                .supplies
                .device
                .map_or(&candle_core::Device::Cpu, |device| &device.0);
            let blocks = content.to_blocks(&(self.fetch)(read.position)?, device)?;
            return Ok(OwnedLeaf::Boxed(Box::new(blocks)));
        }
        match (at.plan, info.layout) {
            (Plan::Read(reads), Layout::Dense) => self.supplies.reads[reads.start]
                .run(self.fetch)
                .map(OwnedLeaf::Host),
            (Plan::Read(reads), _) => {
                let parts = self.supplies.reads[reads.clone()]
                    .iter()
                    .map(|read| read.run(self.fetch));
                parts.collect::<Result<_>>().map(OwnedLeaf::Parts)
            }
            (Plan::Given(parts), Layout::Dense) if parts.len() == 1 => {
                Ok(OwnedLeaf::Host(parts[0].clone()))
            }
            (Plan::Given(parts), Layout::Ragged(_) | Layout::Sparse) => {
                Ok(OwnedLeaf::Parts(parts.clone()))
            }
            (Plan::Filled(parts), Layout::Dense) if parts.len() == 1 => self.supplies.filling
                [parts.start]
                .read()
                .map(OwnedLeaf::Host),
            (Plan::Filled(parts), Layout::Ragged(_) | Layout::Sparse) => {
                let parts = self.supplies.filling[parts.clone()]
                    .iter()
                    .map(LazyTensor::read);
                parts.collect::<Result<_>>().map(OwnedLeaf::Parts)
            }
            (other, _) => Err(other.is_not("a tensor")),
        }
    }
}

impl<'a> Source for FromPlan<'a, '_> {
    type Place = PlanCursor<'a>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        if let Plan::Filled(parts) = at.plan
            && let Some(leaf) = self.supplies.filling[parts.start].foreign()
            && let Some(leaf) = leaf.downcast::<L>()
        {
            return Ok(leaf.clone());
        }
        let tie = match at.plan {
            Plan::Read(reads) if reads.len() == 1 => {
                Some(&self.supplies.reads[reads.start]).filter(|read| read.is_tied)
            }
            _ => None,
        };
        let tie = tie.map(|read| (read.position, read.new_dtype(), TypeId::of::<L>()));
        if let Some(made) = tie.and_then(|tie| self.tied.get(&tie)?.downcast_ref::<L>()) {
            return Ok(made.clone());
        }
        let leaf = L::from_owned(self.owned_leaf(at, L::info())?)?;
        #[cfg(feature = "candle")]
        let leaf = match self.supplies.device {
            Some(device) => device.take(leaf)?,
            None => leaf,
        };
        if let Some(tie) = tie {
            self.tied.insert(tie, Box::new(leaf.clone()));
        }
        Ok(leaf)
    }

    fn scalar<'s>(&'s mut self, at: &'s Self::Place, ty: StaticType) -> Result<StaticRef<'s>> {
        let Plan::Static(value) = at.plan else {
            return Err(at.plan.is_not(format_args!("a value of {}", ty.name())));
        };
        Ok(value.as_ref())
    }

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape> {
        let Plan::Shape(shape) = at.plan else {
            return Err(at.plan.is_not("a shape"));
        };
        Ok(shape.clone())
    }

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
        match at.plan {
            &Plan::Record(variant, ref fields)
                if info
                    .fields
                    .get(variant)
                    .is_some_and(|own| own.len() == fields.len()) =>
            {
                Ok(RecordStart::Variant(variant))
            }
            other => Err(other.is_not(info.declaration.brief_title())),
        }
    }

    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let Plan::Record(_, fields) = at.plan else {
            return Err(at.plan.is_not("a struct"));
        };
        match &fields[index] {
            Plan::Absent => {
                let declared = &info.declaration.variants[variant].fields;
                check_missing(&declared[index..], &fields[index..]).map(|()| None)
            }
            field => self.enter(at, field).map(Some),
        }
    }

    fn sequence(&mut self, at: &Self::Place, _: Describe) -> Result<usize> {
        let Plan::Items(items) = at.plan else {
            return Err(at.plan.is_not("a sequence"));
        };
        Ok(items.len())
    }

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        let Plan::Items(items) = at.plan else {
            return Err(at.plan.is_not("a sequence"));
        };
        self.enter(at, &items[index])
    }

    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let Plan::Map(entries) = at.plan else {
            return Err(at.plan.is_not("a map"));
        };
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(
                Structure,
                "expected each key once, found {} twice",
                brief(pair[0].0.as_ref())
            );
        }
        for (key, value) in entries {
            let place = self.enter(at, value)?;
            build(self, &key.as_ref(), &place)?;
        }
        Ok(())
    }

    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>> {
        match at.plan {
            Plan::Some(inner) => self.enter(at, inner).map(Some),
            Plan::None => Ok(None),
            other => Err(other.is_not("an option")),
        }
    }
}
