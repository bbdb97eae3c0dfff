//! What padding needs to know of one place in a value.

use smallvec::SmallVec;

use crate::batch::carriers::{Carriers, declared_names};
use crate::batch::join::Declared;
use crate::error::Result;
use crate::field::{Scope, Step, TypeInfo};
use crate::path::Path;
use crate::scalar::Static;
use crate::spec::Term;

pub(super) type Axes = SmallVec<[usize; 2]>;

#[derive(Clone)]
pub(super) struct Place {
    pub(super) path: Path,
    pub(super) declared: Declared,
    pub(super) pad: Option<fn() -> Static>,
    /// One for each dim name of the type.
    carriers: Vec<Carriers<'static>>,
}

impl Scope for Place {
    fn enter(&self, step: Step<'_>) -> Self {
        let mut path = self.path.clone();
        step.segment().into_iter().for_each(|segment| path.push(segment));
        let pad = match step {
            Step::Field(record, index) => record.info.fields[record.variant][index].pad,
            _ => self.pad,
        };
        let carriers = self.carriers.iter().map(|carriers| carriers.enter(step)).collect();
        Self { path, declared: self.declared.enter(step), pad, carriers }
    }
}

impl Place {
    pub(super) fn root(info: TypeInfo) -> Self {
        let carriers = declared_names(info).into_iter().map(Carriers::of_declared).collect();
        Self { path: Path::default(), declared: Declared::default(), pad: None, carriers }
    }

    pub(super) fn carriers_of(&self, name: &str) -> Option<&Carriers<'static>> {
        self.carriers.iter().find(|carriers| carriers.name == name)
    }

    /// The axes that carry the name, in a tensor of this rank.
    pub(super) fn axes_of(&self, name: &str, rank: usize) -> Result<Axes> {
        self.carriers_of(name).map_or(Ok(Axes::new()), |carriers| carriers.axes(rank))
    }

    pub(super) fn named_axes(&self, rank: usize) -> impl Iterator<Item = (&'static str, usize)> {
        // A `..` that covers no axis, or several, names none.
        self.carriers.iter().flat_map(move |carriers| {
            carriers.axes(rank).unwrap_or_default().into_iter().map(|axis| (carriers.name, axis))
        })
    }

    /// The first axis that is not the rows and that the pattern does not fix, and the others with its name.
    pub(super) fn first_free_axes(&self, rank: usize, row_axis: Option<usize>) -> Axes {
        let mut terms = vec![&Term::Any; rank];
        if let Some((pattern, _)) =
            self.declared.pattern.filter(|(pattern, _)| pattern.spare_axes(rank).is_some())
        {
            pattern.terms_by_axis(rank).for_each(|(term, axis)| terms[axis] = term);
        }
        let is_free =
            |&axis: &usize| Some(axis) != row_axis && matches!(terms[axis], Term::Any | Term::Slot(_));
        let Some(first) = (0..rank).find(is_free) else { return Axes::new() };
        let has_its_name = |axis: usize| *terms[first] != Term::Any && terms[axis] == terms[first];
        (first..rank).filter(|&axis| axis == first || has_its_name(axis)).collect()
    }
}
