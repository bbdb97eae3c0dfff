//! A value as serde's tokens, led by its type's form.

use extype::reflect::{Segment, Static, Value, ValueView};
use extype::{ErrorKind, Result};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use super::layout::{
    FieldForm, FieldPlace, FieldStyle, FormKind, TypeForm, VariantForm, shared_key,
};
use super::shape;
use super::statics::WriteStatic;
use super::tensor::write::write_leaf;
use super::trail::{Trail, TrailStep, check_levels, mismatch, unsupported};

pub fn root<'a>(value: Value<'a>, form: &'a TypeForm, trail: &'a Trail) -> impl Serialize {
    WriteValue {
        value,
        form,
        level: 1,
        trail,
    }
}

#[derive(Clone, Copy)]
struct WriteValue<'a> {
    value: Value<'a>,
    form: &'a TypeForm,
    /// What is deeper than can be read is not written.
    level: usize,
    trail: &'a Trail,
}

impl<'a> WriteValue<'a> {
    fn child(self, value: Value<'a>, form: &'a TypeForm) -> Self {
        Self {
            value,
            form,
            level: self.level + 1,
            ..self
        }
    }

    fn field(self, value: Value<'a>, field: &'a FieldForm) -> Self {
        Self {
            value,
            form: &field.form,
            level: self.level + field.levels,
            ..self
        }
    }

    fn array<S: Serializer>(
        self,
        items: impl ExactSizeIterator<Item = (Self, TrailStep)>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let mut array = to.serialize_seq(Some(items.len()))?;
        for (item, step) in items {
            let written = array.serialize_element(&item);
            written.map_err(|signal| self.trail.leave(step, signal))?;
        }
        array.end()
    }

    /// Writes one entry of this map.
    fn entry<M: SerializeMap>(
        self,
        key: Static<'_>,
        value: Value<'a>,
        object: &mut M,
    ) -> Result<(), M::Error> {
        let FormKind::Map(key_type, form) = &self.form.kind else {
            return Err(self.trail.abandon(unsupported(self.form.ty)));
        };
        let written = object.serialize_entry(&format_args!("{key}"), &self.child(value, form));
        written.map_err(|signal| {
            self.trail
                .leave(TrailStep::Key(key.to_string(), *key_type), signal)
        })
    }

    fn record<S: Serializer>(
        self,
        form: &'static VariantForm,
        values: &[Value<'a>],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let level = self.level + form.levels_under_tag();
        let fields = WriteFields {
            owner: Self { level, ..self },
            form,
            values,
        };
        if !form.variant.record().is_enum() {
            return fields.serialize(to);
        }
        if form.style == FieldStyle::Empty && to.is_human_readable() {
            return to.serialize_str(form.variant.name());
        }
        check_levels(level).map_err(|error| self.trail.abandon(error))?;
        to.collect_map([(form.variant.name(), fields)])
    }
}

impl Serialize for WriteValue<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            value,
            form,
            level,
            trail,
        } = *self;
        let abandon = |error| trail.abandon(error);
        check_levels(level).map_err(abandon)?;
        if let FormKind::Leaf(declared) = &form.kind {
            return write_leaf(
                &value.tensors().map_err(abandon)?,
                declared,
                level,
                to,
                trail,
            );
        }
        match (value.view(), &form.kind) {
            (ValueView::Static(_, Static::Opaque { is_default: false }), _) => {
                let expected =
                    "an opaque field at its `default`, the only value that can be stored";
                Err(abandon(mismatch(
                    ErrorKind::Unsupported,
                    expected,
                    "another value",
                )))
            }
            (ValueView::Static(ty, value), _) => WriteStatic(ty, value).serialize(to),
            (ValueView::Shape(found), _) => {
                // An axis may be an object.
                check_levels(level + 1).map_err(abandon)?;
                shape::write(found, to, trail)
            }
            (ValueView::Record { variant, fields }, FormKind::Record(record)) => self.record(
                record.variant(variant.index()).map_err(abandon)?,
                &fields,
                to,
            ),
            (ValueView::Sequence(items), FormKind::Sequence(form)) => {
                let item = |(index, item)| {
                    (
                        self.child(item, form),
                        TrailStep::Other(Segment::Index(index)),
                    )
                };
                self.array(items.into_iter().enumerate().map(item), to)
            }
            (ValueView::Map(entries), _) => {
                let mut object = to.serialize_map(Some(entries.len()))?;
                for (key, value) in entries {
                    self.entry(key, value, &mut object)?;
                }
                object.end()
            }
            (ValueView::Optional(None), _) => to.serialize_none(),
            (ValueView::Optional(Some(inner)), FormKind::Optional(form)) if form.is_nullable() => {
                to.serialize_some([self.child(inner, form)].as_slice())
            }
            (ValueView::Optional(Some(inner)), FormKind::Optional(form)) => {
                to.serialize_some(&self.child(inner, form))
            }
            _ => Err(abandon(unsupported(value))),
        }
    }
}

/// The fields of a record, without a variant's tag.
struct WriteFields<'a> {
    owner: WriteValue<'a>,
    form: &'static VariantForm,
    values: &'a [Value<'a>],
}

impl Serialize for WriteFields<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            owner,
            form,
            values,
        } = *self;
        let trail = owner.trail;
        let fields = form.fields.iter().zip(values);
        let mut fields = fields.map(|(field, &value)| (owner.field(value, field), field.step()));
        match form.style {
            FieldStyle::Array => owner.array(fields, to),
            FieldStyle::Object => self.object(to),
            FieldStyle::Empty | FieldStyle::Lone => match fields.next() {
                Some((field, step)) => field
                    .serialize(to)
                    .map_err(|signal| trail.leave(step, signal)),
                None => to.serialize_none(),
            },
        }
    }
}

/// Each key of an object: its field, its value, and for a flattened map the key of the entry.
type ObjectKeys<'a> = SmallVec<[(&'static FieldForm, Value<'a>, Option<Static<'a>>); 8]>;

impl<'a> WriteFields<'a> {
    fn object<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self {
            owner,
            form,
            values,
        } = *self;
        // A format must be told the number of keys before the first.
        let mut keys = ObjectKeys::new();
        self.list_keys(&form.places, values, &mut keys)
            .map_err(|error| owner.trail.abandon(error))?;
        let mut object = to.serialize_map(Some(keys.len()))?;
        for &(field, value, map_key) in &keys {
            let written = match map_key {
                Some(key) => owner.field(value, field).entry(key, value, &mut object),
                None => object.serialize_entry(field.keys[0], &owner.field(value, field)),
            };
            written.map_err(|signal| owner.trail.leave(field.step(), signal))?;
        }
        object.end()
    }

    fn list_keys(
        &self,
        places: &[FieldPlace],
        values: &[Value<'a>],
        keys: &mut ObjectKeys<'a>,
    ) -> Result<()> {
        for (place, &value) in places.iter().zip(values) {
            let position = match place {
                FieldPlace::At(position) => *position,
                FieldPlace::Flattened(inner, ..) => {
                    self.list_keys(inner, &struct_fields(value), keys)?;
                    continue;
                }
            };
            let field = &self.form.fields[position];
            if !field.keys.is_empty() {
                keys.push((field, value, None));
            } else if let ValueView::Map(entries) = value.view() {
                for (key, value) in entries {
                    let text = key.to_string();
                    if self.form.find(&text) != Some(position) {
                        return Err(field.step().locate(shared_key(&text)));
                    }
                    keys.push((field, value, Some(key)));
                }
            }
        }
        Ok(())
    }
}

/// The fields of a flattened struct; none, if it is an absent `Option`.
fn struct_fields(value: Value<'_>) -> Vec<Value<'_>> {
    match value.view() {
        ValueView::Record { fields, .. } => fields,
        ValueView::Optional(Some(inner)) => struct_fields(inner),
        _ => Vec::new(),
    }
}
