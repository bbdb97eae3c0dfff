//! Which axes of which tensors carry a dim name.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::Scope;
use crate::field::{Step, TypeInfo};
use crate::spec::{FieldDeclaration, Term};
use crate::text::{brief, few};

/// Follows one name down a value.
///
/// The name belongs to the outermost type that declares it. Below that type it goes only where `dims`
/// ties take it, under whatever name the nested type uses.
#[derive(Clone)]
pub(super) struct Carriers<'n> {
    pub(super) name: &'n str,
    field: Option<&'static FieldDeclaration>,
    /// The slots that stand for the name in the field's type; `None` above the type that declares it.
    slots: Option<SmallVec<[usize; 2]>>,
    /// Whether the name is the length of the container here.
    pub(super) is_length: bool,
}

/// The dim names of a type and of those within it.
pub(super) fn declared_names(info: TypeInfo) -> BTreeSet<&'static str> {
    let mut names = BTreeSet::new();
    info.any_within(|info| {
        if let TypeInfo::Record(record) = info {
            names.extend(record.declaration.dim_names.iter().map(|name| name.as_str()));
        }
        false
    });
    names
}

/// Fails if no type within `info` declares the name.
pub(crate) fn check_declared(name: &str, info: TypeInfo) -> Result<()> {
    let declares =
        |info| matches!(info, TypeInfo::Record(record) if record.declaration.slot_of(name).is_some());
    if declares(info) || info.any_within(declares) { Ok(()) } else { Err(undeclared(name, info)) }
}

#[cold]
fn undeclared(name: &str, info: TypeInfo) -> Error {
    let declared = declared_names(info);
    let declared = if declared.is_empty() { "there are none".into() } else { few(declared) };
    let expected = format!("a dim name from a `shape` attribute ({declared})");
    Error::mismatch(ErrorKind::Invalid, expected, format_args!("`{}`", brief(name)))
}

impl<'n> Carriers<'n> {
    /// Fails if no type within `info` declares the name.
    pub(super) fn new(name: &'n str, info: TypeInfo) -> Result<Self> {
        check_declared(name, info).map(|()| Self::of_declared(name))
    }

    pub(super) fn of_declared(name: &'n str) -> Self {
        Self { name, field: None, slots: None, is_length: false }
    }

    /// Whether the type of the field here has the name.
    pub(super) fn is_in_reach(&self) -> bool {
        self.slots.as_ref().is_some_and(|slots| !slots.is_empty())
    }

    /// The axes that carry the name, in a tensor of this rank at this place.
    pub(super) fn axes(&self, rank: usize) -> Result<SmallVec<[usize; 2]>> {
        let mut axes = SmallVec::new();
        let (Some(slots), Some(FieldDeclaration { pattern: Some(pattern), .. })) = (&self.slots, self.field)
        else {
            return Ok(axes);
        };
        let Some(spare) = pattern.spare_axes(rank) else { return Ok(axes) };
        if let Some(rest) = pattern.rest.filter(|rest| rest.slot.is_some_and(|slot| slots.contains(&slot))) {
            if spare != 1 {
                bail!(Shape, "expected `{} @ ..` to cover one axis, found {spare}", self.name);
            }
            axes.push(rest.position);
        }
        let carries =
            |&index: &usize| matches!(pattern.axes[index], Term::Slot(slot) if slots.contains(&slot));
        axes.extend((0..pattern.axes.len()).filter(carries).map(|index| pattern.axis_of(index, spare)));
        Ok(axes)
    }

    /// The one axis that carries the name, for a call that joins along it.
    pub(super) fn axis(&self, rank: usize) -> Result<Option<usize>> {
        match *self.axes(rank)? {
            [] => Ok(None),
            [axis] => Ok(Some(axis)),
            ref axes => bail!(
                Unsupported,
                "expected `{}` on one axis to join along, found it on {}",
                self.name,
                axes.len()
            ),
        }
    }
}

impl Scope for Carriers<'_> {
    fn enter(&self, step: Step<'_>) -> Self {
        let (record, index) = match step {
            Step::Field(record, index) => (record, index),
            Step::Inner => return self.clone(),
            Step::Index(_) | Step::Key(_) => return Self { is_length: false, ..self.clone() },
        };
        let declaration = record.declaration();
        let slots: Option<SmallVec<_>> = match self.slots.as_ref().zip(self.field) {
            None => declaration.slot_of(self.name).map(|slot| smallvec::smallvec![slot]),
            Some((outer, field)) => {
                let tied = field
                    .ties
                    .iter()
                    .filter(|tie| matches!(tie.outer, Term::Slot(slot) if outer.contains(&slot)));
                Some(tied.filter_map(|tie| declaration.slot_of(&tie.inner)).collect())
            }
        };
        let field = &record.fields()[index];
        let is_length =
            field.len_slot().zip(slots.as_ref()).is_some_and(|(slot, slots)| slots.contains(&slot));
        Self { name: self.name, field: Some(field), slots, is_length }
    }
}
