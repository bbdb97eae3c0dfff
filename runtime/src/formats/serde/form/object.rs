//! Which form a record or an option takes. Writing, reading and the schema all ask here.

use std::any::TypeId;
use std::ops::Range;

use extype::reflect::{Member, StaticType, Type, TypeView};
use extype::{ErrorKind, Result};

use super::trail::{Step, Trail, mismatch, quoted};

/// The fields of a struct, a tuple or one variant.
pub enum Body {
    /// A variant without fields.
    Empty,
    /// The only field of a tuple variant, which stands for itself.
    Lone(Member<'static>, Type),
    /// A tuple, or a tuple variant.
    Array(Vec<(Member<'static>, Type)>),
    Object(Object),
}

/// An object, and where each field is in it.
pub struct Object {
    pub entries: Vec<Entry>,
    pub fields: Vec<Placed>,
}

/// A field that the object holds, perhaps one of a flattened struct.
pub struct Entry {
    /// `None` for a flattened map, which has all the other keys.
    pub key: Option<&'static str>,
    pub member: Member<'static>,
    pub ty: Type,
    /// The flattened fields that it lies in, innermost first.
    pub outer: Vec<Member<'static>>,
}

pub enum Placed {
    /// At this position among the entries.
    Entry(usize),
    Flattened {
        fields: Vec<Placed>,
        entries: Range<usize>,
        without_keys: Absence,
    },
}

/// What a flattened struct is if the object has none of its keys.
#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    /// The struct, as from an empty object.
    Empty,
    Default,
    /// The field is an `Option`.
    None,
}

impl Body {
    /// # Errors
    ///
    /// If `flatten` gives two fields one key.
    pub fn of(ty: Type, variant: usize) -> Result<Self> {
        let TypeView::Record { record, id } = ty.view() else {
            return Err(super::unsupported(ty));
        };
        let fields = ty.fields(variant);
        if record.is_enum() || record.name().is_empty() {
            match fields[..] {
                [] => return Ok(Self::Empty),
                [(member, ty)] if member.name().is_empty() => return Ok(Self::Lone(member, ty)),
                _ if fields.iter().all(|(member, _)| is_positional(*member)) => {
                    return Ok(Self::Array(fields));
                }
                _ => {}
            }
        }
        let mut object = Object {
            entries: Vec::with_capacity(fields.len()),
            fields: Vec::new(),
        };
        let is_flat = fields.iter().all(|(member, _)| member.key().is_some());
        object.fields = object.place(
            fields,
            &mut Route {
                types: vec![id],
                members: Vec::new(),
            },
        );
        if !is_flat {
            object.check_keys()?;
        }
        Ok(Self::Object(object))
    }

    /// The levels that a variant's fields lie below the object with its tag.
    pub fn levels_under_tag(&self) -> usize {
        usize::from(matches!(self, Self::Array(_) | Self::Object(_)))
    }
}

fn is_positional(member: Member<'_>) -> bool {
    member.key() == Some(member.name())
        && member
            .name()
            .starts_with(|first: char| first.is_ascii_digit())
}

/// The way from the object's record to a flattened struct, outermost first.
struct Route {
    types: Vec<TypeId>,
    members: Vec<Member<'static>>,
}

impl Object {
    /// The position of the entry that takes a key: its own, or else the flattened map.
    pub fn find(&self, key: &str) -> Option<usize> {
        let own = self
            .entries
            .iter()
            .position(|entry| entry.keys().any(|own| own == key));
        own.or_else(|| self.entries.iter().position(|entry| entry.key.is_none()))
    }

    fn place(&mut self, fields: Vec<(Member<'static>, Type)>, route: &mut Route) -> Vec<Placed> {
        let mut placed = Vec::with_capacity(fields.len());
        for (member, ty) in fields {
            let flattened = if member.key().is_none() {
                self.flatten(member, ty, route)
            } else {
                None
            };
            placed.push(flattened.unwrap_or_else(|| self.add(member, ty, route)));
        }
        placed
    }

    /// A field that cannot be flattened stands under its name in Rust.
    fn add(&mut self, member: Member<'static>, ty: Type, route: &Route) -> Placed {
        let takes_others = member.key().is_none()
            && matches!(ty.view(), TypeView::Map { .. })
            && self.entries.iter().all(|entry| entry.key.is_some());
        let key = (!takes_others).then(|| member.key().unwrap_or(member.name()));
        let outer = route.members.iter().rev().copied().collect();
        self.entries.push(Entry {
            key,
            member,
            ty,
            outer,
        });
        Placed::Entry(self.entries.len() - 1)
    }

    /// Adds the fields of a flattened struct, unless some value of the field would then read as another.
    fn flatten(&mut self, member: Member<'static>, ty: Type, route: &mut Route) -> Option<Placed> {
        let (inner, without_keys) = match ty.view() {
            TypeView::Optional(_) if member.has_default() => return None,
            TypeView::Optional(inner) => (inner, Absence::None),
            _ if member.has_default() => (ty, Absence::Default),
            _ => (ty, Absence::Empty),
        };
        let TypeView::Record { record, id } = inner.view() else {
            return None;
        };
        let fields = inner.fields(0);
        let always_has_a_key = fields.iter().any(|(member, _)| member.key().is_some());
        let is_struct = !record.is_enum() && !record.name().is_empty();
        let recurs = route.types.contains(&id);
        if !is_struct || recurs || (without_keys != Absence::Empty && !always_has_a_key) {
            return None;
        }
        let start = self.entries.len();
        route.types.push(id);
        route.members.push(member);
        let fields = self.place(fields, route);
        route.types.pop();
        route.members.pop();
        Some(Placed::Flattened {
            fields,
            entries: start..self.entries.len(),
            without_keys,
        })
    }

    fn check_keys(&self) -> Result<()> {
        for (position, entry) in self.entries.iter().enumerate() {
            if let Some(key) = entry.keys().find(|key| self.find(key) != Some(position)) {
                return Err(entry.locate(shared_key(key)));
            }
        }
        Ok(())
    }
}

impl Entry {
    /// The keys that it is read from: its own, then its aliases.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.key
            .into_iter()
            .chain(self.ty.aliases().iter().copied())
    }

    /// The members from this one out to the object.
    fn members(&self) -> impl Iterator<Item = Member<'static>> {
        std::iter::once(self.member).chain(self.outer.iter().copied())
    }

    pub fn locate(&self, error: extype::Error) -> extype::Error {
        self.members()
            .fold(error, |error, member| member.locate(error))
    }

    pub fn leave<E>(&self, trail: &Trail, signal: E) -> E {
        self.members().fold(signal, |signal, member| {
            trail.leave(Step::Member(member), signal)
        })
    }

    /// The most levels between the object and the value of a key. A flattened `Option` of a struct is two.
    pub fn levels_between(&self) -> usize {
        2 * self.outer.len() + usize::from(self.key.is_none())
    }
}

pub fn shared_key(key: &str) -> extype::Error {
    let found = format!("{}, which `flatten` gives another field too", quoted(key));
    mismatch(ErrorKind::Structure, "a key of its own", found)
}

/// Whether a value of the type can be written as null. A `Some` of one is an array of one item.
pub fn is_nullable(ty: Type) -> bool {
    matches!(
        ty.view(),
        TypeView::Optional(_) | TypeView::Static(StaticType::Unit)
    )
}
