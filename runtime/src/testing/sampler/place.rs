//! What one build knows: of the whole value, of the struct that it is in, and of the place where it is.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::rc::Rc;

use super::attempt::{Attempt, Measured};
use super::ending::leads_to;
use super::sizes::{Demands, Formula};
use crate::base::random::Random;
use crate::base::scalar::OwnedStatic;
use crate::field::{TypeInfo, ValueRange};
use crate::spec::{Declaration, DimCursor, FieldDeclaration};

/// A record inside this many of its own type takes the choices that end the recursion.
const RECURSIONS: usize = 2;

pub(super) struct SampleSource<'s, 'a> {
    pub(super) attempt: &'s mut Attempt<'a>,
    /// A draft has zeros for elements, and runs no checks.
    pub(super) is_draft: bool,
    pub(super) demands: Demands,
    /// Whether the build found out something that an earlier part of it should have known.
    pub(super) has_learned: bool,
    /// Positions in the wishes.
    pub(super) used_values: BTreeSet<usize>,
    /// By path. A place cannot hold its struct, as that is found only when the place is asked about.
    pub(super) structs: HashMap<String, Rc<SampledStruct>>,
    pub(super) places: usize,
    /// The static that is being lent.
    pub(super) current: Option<OwnedStatic>,
}

#[derive(Clone)]
pub(super) struct SamplePlace {
    /// The names in Rust, with dots between them.
    pub(super) path: String,
    pub(super) info: TypeInfo,
    pub(super) dims: DimCursor<'static>,
    pub(super) reach: Option<AttributeReach>,
    /// The records around it, from the outside in.
    pub(super) enclosing: Rc<[TypeId]>,
    /// Whether the items of a batch must agree on a tensor here, and on a static.
    pub(super) is_shared: bool,
    pub(super) is_entry: bool,
}

/// The field whose attributes reach a place.
#[derive(Clone)]
pub(super) struct AttributeReach {
    pub(super) owner: Rc<SampledStruct>,
    pub(super) index: usize,
    pub(super) declared: &'static FieldDeclaration,
    /// Unlike the other attributes, `len` stops at the first `Vec` or map.
    pub(super) has_length: bool,
}

pub(super) fn joined(path: &str, step: impl Display) -> String {
    match step.to_string() {
        step if path.is_empty() || step.is_empty() => path.to_owned() + &step,
        step => format!("{path}.{step}"),
    }
}

impl SamplePlace {
    /// What a container here holds.
    pub(super) fn content(&self, step: impl Display, info: TypeInfo) -> Self {
        let mut place = Self {
            path: joined(&self.path, step),
            info,
            dims: self.dims.content(),
            ..self.clone()
        };
        place.is_entry |= self.dims.has_entries();
        if let Some(reach) = &mut place.reach {
            reach.has_length &= matches!(self.info, TypeInfo::Option(_));
        }
        place
    }

    /// Whether `inner` would carry on a recursion that has gone deep enough.
    pub(super) fn must_avoid(&self, inner: TypeInfo) -> bool {
        let count = |id: &TypeId| self.enclosing.iter().filter(|&other| other == id).count();
        let deep = Vec::from_iter(
            self.enclosing
                .iter()
                .copied()
                .filter(|id| count(id) >= RECURSIONS),
        );
        !deep.is_empty() && leads_to(inner, &deep)
    }
}

impl<'s, 'a> SampleSource<'s, 'a> {
    pub(super) fn new(attempt: &'s mut Attempt<'a>, is_draft: bool) -> Self {
        Self {
            attempt,
            is_draft,
            demands: Demands::default(),
            has_learned: false,
            used_values: BTreeSet::new(),
            structs: HashMap::new(),
            places: 0,
            current: None,
        }
    }

    /// For a choice of structure. An `Option` and an enum inside it have one path, so `what` tells them apart.
    pub(super) fn choice(&self, at: &SamplePlace, what: &str) -> Random {
        self.attempt
            .random
            .at(&at.path)
            .at(what)
            .with(at.enclosing.len() as u64)
    }

    pub(super) fn contents(&self, at: &SamplePlace, may_differ: bool) -> Random {
        if may_differ {
            self.attempt.own_random
        } else {
            self.attempt.random
        }
        .at(&at.path)
    }

    pub(super) fn wished_value(&mut self, at: &SamplePlace) -> Option<&'a OwnedStatic> {
        let wishes = self.attempt.wishes;
        let positions = wishes
            .values_at(&at.path)
            .inspect(|&position| self.used_values.extend([position]));
        positions.last().map(|position| &wishes.values[position].1)
    }
}

/// One value of a struct.
pub(super) struct SampledStruct {
    pub(super) declaration: &'static Declaration,
    pub(super) path: String,
    /// By slot.
    pub(super) names: Vec<NameSize>,
    pub(super) measured: Option<Measured>,
    /// The sizes of its names and of those around it, which should all differ.
    pub(super) distinct: Vec<Formula>,
    pub(super) outer: Option<Rc<SampledStruct>>,
}

#[derive(Clone)]
pub(super) enum NameSize {
    /// It has a variable for each axis, under this key. Names that are tied share it.
    Free(Rc<str>),
    Computed(Formula),
}

impl SampledStruct {
    pub(super) fn declares(&self, name: &str) -> bool {
        self.declaration.slot_of(name).is_some()
            || self
                .outer
                .as_ref()
                .is_some_and(|outer| outer.declares(name))
    }

    pub(super) fn origin(&self, declared: impl std::fmt::Display) -> Rc<str> {
        match self.path.as_str() {
            "" => format!("`{declared}` in {}", self.declaration.name),
            path => format!("`{declared}` in {} (at `{path}`)", self.declaration.name),
        }
        .into()
    }

    pub(super) fn value_range(&self, field: usize) -> Option<&ValueRange> {
        self.measured
            .as_ref()?
            .ranges
            .iter()
            .find(|range| range.field == field)
    }
}
