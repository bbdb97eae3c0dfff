//! A value laid out as a tree, and the [`Source`] that builds it.
//!
//! A plan may be a user's `reflect::Draft`, so nothing in it is trusted.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt::Display;

use super::entry::Content;
use super::stack_use::StackUse;
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{Key, KeyRef, OwnedStatic, StaticRef, StaticType};
use crate::base::text::brief;
use crate::field::{
    Describe, Field, LeafInfo, OwnedLeaf, RecordInfo, RecordStart, Source, TypedLeaf,
};
use crate::spec::{Layout, MAX_NESTING, TensorShape};
use crate::tensor::{DimVec, DynTensor, PackedFloat, dims_of_bytes};

/// The structure of the value to build.
pub(crate) enum Plan {
    /// A leaf whose tensors are at hand.
    Given(Vec<DynTensor>),
    Dense(Part),
    Composite(Vec<Part>),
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

pub(crate) struct Part {
    pub(super) slot: usize,
    /// What is fetched.
    pub(super) position: usize,
    /// Whether other parts may have that position too.
    pub(super) is_tied: bool,
    /// What the fetched bytes are, and their dims as floats.
    pub(super) packed: Option<(PackedFloat, DimVec)>,
    pub(super) cast: Option<DType>,
    /// Whether the value holds the tensor's own memory, and not a conversion of it.
    pub(super) is_shared: bool,
}

impl Part {
    /// The shape that the value gets from an entry.
    pub(super) fn shape_in(&self, content: &Content) -> TensorShape {
        match content {
            Content::Tensor(spec) => spec.shape.clone(),
            Content::Scalar(value) => TensorShape::of_dims(value.dims()),
            Content::Packed { dims, .. } if self.cast.is_some() => TensorShape::of_dims(dims),
            Content::Packed { bits, dims, .. } => TensorShape::of_dims(&dims_of_bytes(*bits, dims)),
            Content::None | Content::Empty | Content::Unreadable(_) => TensorShape::unknown(),
        }
    }
}

/// Gives the tensor at a position.
pub(crate) type Fetch<'a> = dyn FnMut(usize) -> Result<DynTensor> + 'a;

pub(crate) fn build_plan<T: Field>(plan: &Plan, fetch: &mut Fetch<'_>) -> Result<T> {
    T::__build(
        &mut FromPlan {
            fetch,
            stack: StackUse::new(),
            tied: HashMap::new(),
        },
        &Place { plan, depth: 1 },
    )
}

impl Plan {
    /// This plan and all within it, in no order.
    pub(super) fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let plan = pending.pop()?;
            match plan {
                Self::Record(_, children) | Self::Items(children) => pending.extend(children),
                Self::Map(entries) => pending.extend(entries.iter().map(|(_, child)| child)),
                Self::Some(inner) => pending.push(inner),
                _ => {}
            }
            Some(plan)
        })
    }

    #[cold]
    fn is_not(&self, expected: impl Display) -> Error {
        let found = match self {
            Self::Given(parts) if parts.len() != 1 => format!("{} tensors", parts.len()),
            Self::Given(_) | Self::Dense(_) | Self::Composite(_) => "a tensor".into(),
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

struct FromPlan<'a, 'b> {
    fetch: &'a mut Fetch<'b>,
    stack: StackUse,
    /// The leaves made of tied parts. Their clones share memory, in a backend's tensor too.
    tied: HashMap<(usize, Option<DType>, TypeId), Box<dyn Any>>,
}

struct Place<'a> {
    plan: &'a Plan,
    depth: usize,
}

impl<'a> FromPlan<'a, '_> {
    fn enter(&mut self, at: &Place<'a>, child: &'a Plan) -> Result<Place<'a>> {
        if at.depth >= MAX_NESTING {
            bail!(
                Limit,
                "expected at most {MAX_NESTING} levels of nesting, found more"
            );
        }
        self.stack.check()?;
        Ok(Place {
            plan: child,
            depth: at.depth + 1,
        })
    }

    fn tensor(&mut self, part: &Part) -> Result<DynTensor> {
        let tensor = (self.fetch)(part.position)?;
        match (part.cast, &part.packed) {
            (Some(dtype), Some((packed, dims))) => packed.decode(&tensor, dims, dtype),
            (Some(dtype), None) => tensor.cast(dtype),
            (None, _) => Ok(tensor),
        }
    }
}

impl FromPlan<'_, '_> {
    fn owned_leaf(&mut self, at: &Place<'_>, info: LeafInfo) -> Result<OwnedLeaf> {
        match (at.plan, info.layout) {
            (Plan::Dense(part), _) => self.tensor(part).map(OwnedLeaf::Host),
            (Plan::Composite(parts), _) => parts
                .iter()
                .map(|part| self.tensor(part))
                .collect::<Result<_>>()
                .map(OwnedLeaf::Parts),
            (Plan::Given(parts), Layout::Dense) if parts.len() == 1 => {
                Ok(OwnedLeaf::Host(parts[0].clone()))
            }
            (Plan::Given(parts), Layout::Ragged(_) | Layout::Sparse) => {
                Ok(OwnedLeaf::Parts(parts.clone()))
            }
            (other, _) => Err(other.is_not("a tensor")),
        }
    }
}

impl<'a> Source for FromPlan<'a, '_> {
    type Place = Place<'a>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        let tie = match at.plan {
            Plan::Dense(part) if part.is_tied => {
                Some((part.position, part.cast, TypeId::of::<L>()))
            }
            _ => None,
        };
        if let Some(made) = tie.and_then(|tie| self.tied.get(&tie)?.downcast_ref::<L>()) {
            return Ok(made.clone());
        }
        let leaf = L::from_owned(self.owned_leaf(at, L::info())?)?;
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
        _: &'static RecordInfo,
        _: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let Plan::Record(_, fields) = at.plan else {
            return Err(at.plan.is_not("a struct"));
        };
        match &fields[index] {
            Plan::Absent => Ok(None),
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
