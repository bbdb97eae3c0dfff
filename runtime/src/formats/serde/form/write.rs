//! A value as serde's tokens.

use extype::reflect::{Member, Type, TypeView, Value, ValueView, Variant};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use super::object::{Body, Entry, Object, Placed, is_nullable, shared_key};
use super::statics::WriteStatic;
use super::tensor::write::WriteLeaf;
use super::trail::{Step, Trail};
use super::{check_levels, shape, unsupported};

/// One node of a value.
#[derive(Clone, Copy)]
pub struct Writing<'a> {
    value: Value<'a>,
    /// It says whether a tensor's dtype is fixed, and whether a `Some` could pass for a `None`.
    ty: Type,
    level: usize,
    trail: &'a Trail,
}

impl<'a> Writing<'a> {
    pub fn new(value: Value<'a>, ty: Type, trail: &'a Trail) -> Self {
        Self {
            value,
            ty,
            level: 1,
            trail,
        }
    }

    fn child(self, value: Value<'a>, ty: Type) -> Self {
        Self {
            value,
            ty,
            level: self.level + 1,
            ..self
        }
    }

    fn array<S: Serializer>(
        self,
        items: impl ExactSizeIterator<Item = (Value<'a>, Type, Step)>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let mut array = to.serialize_seq(Some(items.len()))?;
        for (item, ty, step) in items {
            let written = array.serialize_element(&self.child(item, ty));
            written.map_err(|signal| self.trail.leave(step, signal))?;
        }
        array.end()
    }

    /// Writes one entry, where this node is the map.
    fn map_entry<M: SerializeMap>(
        self,
        key: String,
        value: Value<'a>,
        object: &mut M,
    ) -> Result<(), M::Error> {
        let TypeView::Map {
            key: key_type,
            value: ty,
        } = self.ty.view()
        else {
            return Err(self.trail.abandon(unsupported(self.ty)));
        };
        let written = object.serialize_entry(&key, &self.child(value, ty));
        written.map_err(|signal| self.trail.leave(Step::Key(key, key_type), signal))
    }

    fn record<S: Serializer>(
        self,
        variant: Variant<'static>,
        values: Vec<Value<'a>>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let body = Body::of(self.ty, variant.index()).map_err(|error| self.trail.abandon(error))?;
        if !variant.record().is_enum() {
            return Fields {
                owner: self,
                body,
                values,
            }
            .serialize(to);
        }
        if matches!(body, Body::Empty) && to.is_human_readable() {
            return to.serialize_str(variant.name());
        }
        let level = self.level + body.levels_under_tag();
        let mut tagged = to.serialize_map(Some(1))?;
        tagged.serialize_entry(
            variant.name(),
            &Fields {
                owner: Self { level, ..self },
                body,
                values,
            },
        )?;
        tagged.end()
    }
}

impl Serialize for Writing<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            value,
            level,
            trail,
            ..
        } = *self;
        check_levels(level).map_err(|error| trail.abandon(error))?;
        match (value.view(), self.ty.view()) {
            (ValueView::Leaf(_), TypeView::Leaf(declared)) => {
                let tensors = value.tensors().map_err(|error| trail.abandon(error))?;
                WriteLeaf {
                    tensors,
                    declared,
                    level,
                    trail,
                }
                .serialize(to)
            }
            (ValueView::Static(ty, value), _) => WriteStatic { ty, value, trail }.serialize(to),
            (ValueView::Shape(found), _) => {
                // An axis may be an object.
                check_levels(level + 1).map_err(|error| trail.abandon(error))?;
                shape::write(found, to, trail)
            }
            (ValueView::Record { variant, fields }, _) => self.record(variant, fields, to),
            (ValueView::Sequence(items), TypeView::Sequence { item, .. }) => {
                let items = items.into_iter().enumerate();
                self.array(
                    items.map(|(index, value)| (value, item, Step::Index(index))),
                    to,
                )
            }
            (ValueView::Map(entries), _) => {
                let mut object = to.serialize_map(Some(entries.len()))?;
                for (key, value) in entries {
                    self.map_entry(key.to_string(), value, &mut object)?;
                }
                object.end()
            }
            (ValueView::Optional(None), _) => to.serialize_none(),
            (ValueView::Optional(Some(inner)), TypeView::Optional(ty)) if is_nullable(ty) => {
                to.serialize_some([self.child(inner, ty)].as_slice())
            }
            (ValueView::Optional(Some(inner)), TypeView::Optional(ty)) => {
                to.serialize_some(&self.child(inner, ty))
            }
            _ => Err(trail.abandon(unsupported(value))),
        }
    }
}

/// The fields of a record, without a variant's tag.
struct Fields<'a> {
    owner: Writing<'a>,
    body: Body,
    values: Vec<Value<'a>>,
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            owner,
            body,
            values,
        } = self;
        check_levels(owner.level).map_err(|error| owner.trail.abandon(error))?;
        match body {
            Body::Empty => to.serialize_none(),
            &Body::Lone(member, ty) => {
                let written = owner.child(values[0], ty).serialize(to);
                written.map_err(|signal| owner.trail.leave(Step::Member(member), signal))
            }
            Body::Array(fields) => {
                let item = |(&value, &(member, ty)): (_, &(Member<'static>, _))| {
                    (value, ty, Step::Member(member))
                };
                owner.array(values.iter().zip(fields).map(item), to)
            }
            Body::Object(object) => write_object(*owner, object, values, to),
        }
    }
}

/// What one key of an object holds.
enum Held<'a> {
    Field(&'static str, Value<'a>),
    /// An entry of a flattened map.
    Other(String, Value<'a>),
}

fn write_object<'a, S: Serializer>(
    owner: Writing<'a>,
    layout: &Object,
    values: &[Value<'a>],
    to: S,
) -> Result<S::Ok, S::Error> {
    let mut keys = Vec::with_capacity(layout.entries.len());
    gather(layout, &layout.fields, values, &mut keys)
        .map_err(|error| owner.trail.abandon(error))?;
    let mut object = to.serialize_map(Some(keys.len()))?;
    for (entry, held) in keys {
        let parent = Writing {
            level: owner.level + entry.levels_between(),
            ..owner
        };
        let written = match held {
            Held::Field(key, value) => object.serialize_entry(key, &parent.child(value, entry.ty)),
            Held::Other(key, value) => Writing {
                ty: entry.ty,
                ..parent
            }
            .map_entry(key, value, &mut object),
        };
        written.map_err(|signal| entry.leave(owner.trail, signal))?;
    }
    object.end()
}

/// Lists the keys of some fields. A format must be told their number before the first.
fn gather<'o, 'a>(
    layout: &'o Object,
    fields: &[Placed],
    values: &[Value<'a>],
    keys: &mut Vec<(&'o Entry, Held<'a>)>,
) -> extype::Result<()> {
    for (field, &value) in fields.iter().zip(values) {
        match field {
            Placed::Flattened { fields, .. } => {
                gather(layout, fields, &struct_fields(value), keys)?
            }
            &Placed::Entry(position) => match &layout.entries[position] {
                entry @ Entry { key: Some(key), .. } => keys.push((entry, Held::Field(key, value))),
                _ => gather_map(layout, position, value, keys)?,
            },
        }
    }
    Ok(())
}

fn gather_map<'o, 'a>(
    layout: &'o Object,
    position: usize,
    map: Value<'a>,
    keys: &mut Vec<(&'o Entry, Held<'a>)>,
) -> extype::Result<()> {
    let entry = &layout.entries[position];
    let ValueView::Map(pairs) = map.view() else {
        return Err(entry.locate(unsupported(map)));
    };
    for (key, value) in pairs {
        let key = key.to_string();
        if layout.find(&key) != Some(position) {
            return Err(entry.locate(shared_key(&key)));
        }
        keys.push((entry, Held::Other(key, value)));
    }
    Ok(())
}

/// The fields of a flattened struct; none, if it is an absent `Option`.
fn struct_fields(value: Value<'_>) -> Vec<Value<'_>> {
    match value.view() {
        ValueView::Record { fields, .. } => fields,
        ValueView::Optional(Some(inner)) => struct_fields(inner),
        _ => Vec::new(),
    }
}
