//! Structs, tuples and enums, as [`Body`] lays them out.

use extype::ErrorKind;
use extype::reflect::{Draft, Member, Record, Static, StaticType, Type, TypeView};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess};

use super::expect::{
    Expect, Hint, Seed, describe, has_more, missing_key, next_key, repeated_key, unknown,
};
use super::object::{Absence, Body, Entry, Object, Placed};
use super::read::{ReadMap, Reading};
use super::statics::ReadStatic;
use super::trail::{Step, mismatch, quoted};

#[derive(Clone, Copy)]
pub struct ReadRecord<'a> {
    pub node: Reading<'a>,
    pub record: Record<'static>,
}

impl<'de> DeserializeSeed<'de> for ReadRecord<'_> {
    type Value = Draft;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Draft, D::Error> {
        if self.record.is_enum() {
            Seed(self).deserialize(from)
        } else {
            self.fields(0)?.deserialize(from)
        }
    }
}

impl<'a> ReadRecord<'a> {
    fn fields<E: de::Error>(self, variant: usize) -> Result<ReadFields<'a>, E> {
        let body =
            Body::of(self.node.ty, variant).map_err(|error| self.node.trail.refuse(error))?;
        let below = if self.record.is_enum() {
            body.levels_under_tag()
        } else {
            0
        };
        Ok(ReadFields {
            owner: Reading {
                level: self.node.level + below,
                ..self.node
            },
            variant,
            body,
        })
    }

    fn variant<E: de::Error>(self, name: &str) -> Result<ReadFields<'a>, E> {
        let names = self.record.variants().map(|variant| variant.name());
        match names.clone().position(|known| known == name) {
            Some(variant) => self.fields(variant),
            None => Err(self
                .node
                .trail
                .refuse(unknown("variant", name, &Vec::from_iter(names)))),
        }
    }
}

/// The tag of an enum.
impl<'de> Expect<'de> for ReadRecord<'_> {
    type Output = Draft;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        let expected = format!(
            "a variant of {}: a name, or an object with a name as its one key",
            self.record.name()
        );
        self.node
            .trail
            .mismatch(ErrorKind::Structure, expected, found)
    }

    fn scalar<E: de::Error>(self, found: Static<'_>) -> Result<Draft, E> {
        let Static::Str(name) = found else {
            return Err(self.refuse(&describe(found)));
        };
        let fields = self.variant(name)?;
        if matches!(fields.body, Body::Empty) {
            return Ok(Draft::record(fields.variant, []));
        }
        let expected = format!("the variant's fields, as in {{{}: ..}}", quoted(name));
        Err(self
            .node
            .trail
            .mismatch(ErrorKind::Structure, expected, "its name alone"))
    }

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<Draft, A::Error> {
        let trail = self.node.trail;
        let Some(name) = next_key(&mut object, trail)? else {
            return Err(self.refuse("an empty object"));
        };
        let draft = object.next_value_seed(self.variant(&name)?)?;
        match next_key(&mut object, trail)? {
            Some(second) => Err(self.refuse(&format!("a second key, {}", quoted(&second)))),
            None => Ok(draft),
        }
    }
}

/// The fields of a record, without a variant's tag.
struct ReadFields<'a> {
    owner: Reading<'a>,
    variant: usize,
    body: Body,
}

impl<'de> DeserializeSeed<'de> for ReadFields<'_> {
    type Value = Draft;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Draft, D::Error> {
        let Self {
            owner,
            variant,
            body,
        } = self;
        let trail = owner.trail;
        let fields = match body {
            Body::Empty => {
                Seed(ReadStatic {
                    ty: StaticType::Unit,
                    trail,
                })
                .deserialize(from)?;
                Vec::new()
            }
            Body::Lone(member, ty) => {
                let field = owner.child(ty).deserialize(from);
                vec![Some(field.map_err(|signal| {
                    trail.leave(Step::Member(member), signal)
                })?)]
            }
            Body::Array(fields) => Seed(ReadArray { owner, fields }).deserialize(from)?,
            Body::Object(layout) => Seed(ReadObject::new(owner, &layout)).deserialize(from)?,
        };
        Ok(Draft::record(variant, fields))
    }
}

struct ReadArray<'a> {
    owner: Reading<'a>,
    fields: Vec<(Member<'static>, Type)>,
}

impl<'de> Expect<'de> for ReadArray<'_> {
    type Output = Vec<Option<Draft>>;

    fn hint(&self) -> Hint {
        Hint::Array
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.owner.trail.mismatch(
            ErrorKind::Structure,
            format_args!("an array of {}", self.fields.len()),
            found,
        )
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Output, A::Error> {
        let mut drafts = Vec::with_capacity(self.fields.len());
        for &(member, ty) in &self.fields {
            match array.next_element_seed(self.owner.child(ty)) {
                Ok(Some(field)) => drafts.push(Some(field)),
                Ok(None) => return Err(self.refuse(&format!("one of {}", drafts.len()))),
                Err(signal) => return Err(self.owner.trail.leave(Step::Member(member), signal)),
            }
        }
        if has_more(&mut array)? {
            Err(self.refuse("a longer one"))
        } else {
            Ok(drafts)
        }
    }
}

struct ReadObject<'a> {
    owner: Reading<'a>,
    layout: &'a Object,
    /// By entry, what has been read under its key.
    found: Vec<Option<Draft>>,
    /// The entries of a flattened map.
    others: Option<ReadMap<'a>>,
}

impl<'de> Expect<'de> for ReadObject<'_> {
    type Output = Vec<Option<Draft>>;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.owner.trail.mismatch(
            ErrorKind::Structure,
            format_args!("an object for {:?}", self.owner.ty),
            found,
        )
    }

    fn object<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self::Output, A::Error> {
        let trail = self.owner.trail;
        while let Some(key) = next_key(&mut object, trail)? {
            let Some(position) = self.layout.find(&key) else {
                return Err(trail.refuse(self.unknown(&key)));
            };
            let read = self.read_entry(position, key, &mut object);
            read.map_err(|signal| self.layout.entries[position].leave(trail, signal))?;
        }
        self.assemble(&self.layout.fields)
            .map_err(|error| trail.refuse(error))
    }
}

#[cold]
fn repeated_field(entry: &Entry, key: &str) -> extype::Error {
    if entry.ty.aliases().is_empty() {
        return repeated_key(key);
    }
    let expected = format!(
        "only one of the keys {}",
        Vec::from_iter(entry.keys().map(quoted)).join(", ")
    );
    mismatch(
        ErrorKind::Structure,
        expected,
        format_args!("{} as a second", quoted(key)),
    )
}

impl Reading<'_> {
    /// The node of a value of type `ty` under a key of this object.
    fn under(self, entry: &Entry, ty: Type) -> Self {
        Self {
            level: self.level + entry.levels_between(),
            ..self
        }
        .child(ty)
    }
}

impl<'a> ReadObject<'a> {
    fn new(owner: Reading<'a>, layout: &'a Object) -> Self {
        let map = layout.entries.iter().find(|entry| entry.key.is_none());
        let others = map.and_then(|entry| match entry.ty.view() {
            TypeView::Map { key, value } => Some(ReadMap::new(key, owner.under(entry, value))),
            _ => None,
        });
        Self {
            owner,
            layout,
            found: layout.entries.iter().map(|_| None).collect(),
            others,
        }
    }

    fn unknown(&self, key: &str) -> extype::Error {
        let known: Vec<_> = self
            .layout
            .entries
            .iter()
            .filter_map(|entry| entry.key)
            .collect();
        unknown("key", key, &known)
    }

    fn read_entry<'de, A: MapAccess<'de>>(
        &mut self,
        position: usize,
        key: String,
        object: &mut A,
    ) -> Result<(), A::Error> {
        let entry = &self.layout.entries[position];
        if let (None, Some(others)) = (entry.key, &mut self.others) {
            return others.entry(key, object);
        }
        if self.found[position].is_some() {
            return Err(self.owner.trail.refuse(repeated_field(entry, &key)));
        }
        self.found[position] = Some(object.next_value_seed(self.owner.under(entry, entry.ty))?);
        Ok(())
    }

    /// Puts what was read in the order of some fields. `None` leaves one to its default.
    fn assemble(&mut self, fields: &[Placed]) -> extype::Result<Vec<Option<Draft>>> {
        fields.iter().map(|field| self.take(field)).collect()
    }

    fn take(&mut self, field: &Placed) -> extype::Result<Option<Draft>> {
        let (fields, entries, without_keys) = match field {
            &Placed::Entry(position) => return self.take_entry(position),
            Placed::Flattened {
                fields,
                entries,
                without_keys,
            } => (fields, entries, *without_keys),
        };
        let has_keys = entries.clone().any(|position| self.has_key(position));
        Ok(match without_keys {
            Absence::Default if !has_keys => None,
            Absence::None if !has_keys => Some(Draft::option(None)),
            Absence::None => Some(Draft::option(Some(Draft::record(
                0,
                self.assemble(fields)?,
            )))),
            Absence::Default | Absence::Empty => Some(Draft::record(0, self.assemble(fields)?)),
        })
    }

    fn has_key(&self, position: usize) -> bool {
        match self.layout.entries[position].key {
            Some(_) => self.found[position].is_some(),
            None => self
                .others
                .as_ref()
                .is_some_and(|others| !others.is_empty()),
        }
    }

    fn take_entry(&mut self, position: usize) -> extype::Result<Option<Draft>> {
        let entry @ Entry {
            key, member, ty, ..
        } = &self.layout.entries[position];
        let Some(key) = key else {
            return self.others.take().map(ReadMap::finish).transpose();
        };
        let found = self.found[position].take();
        if found.is_some() || member.has_default() {
            return Ok(found);
        }
        match ty.view() {
            TypeView::Optional(_) => Ok(Some(Draft::option(None))),
            TypeView::Static(StaticType::Unit) => Draft::value(Static::Unit).map(Some),
            _ => Err(entry.locate(missing_key(key))),
        }
    }
}
