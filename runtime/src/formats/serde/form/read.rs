//! serde's tokens as a draft of a value, led by its type's form.

use extype::reflect::{Draft, Static, StaticType};
use extype::{Error, ErrorKind, Result};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess};
use smallvec::SmallVec;

use super::expect::{ArrayOf, Expect, Hint, Seed, has_more, next_key};
use super::layout::{
    FieldForm, FieldPlace, FieldStyle, FormKind, RecordForm, TypeForm, VariantForm, WithoutKeys,
};
use super::tensor::read::read_leaf;
use super::trail::{
    Trail, TrailStep, check_levels, describe, mismatch, missing_key, quoted, repeated_key, unknown,
    unsupported,
};
use super::{shape, statics};

pub fn root<'de>(form: &TypeForm, trail: &Trail) -> impl DeserializeSeed<'de, Value = Draft> {
    Seed(ReadValue { form, level: 1 }, trail)
}

#[derive(Clone, Copy)]
struct ReadValue<'a> {
    form: &'a TypeForm,
    level: usize,
}

impl<'a> ReadValue<'a> {
    fn child(self, form: &'a TypeForm) -> Self {
        Self {
            form,
            level: self.level + 1,
        }
    }

    fn fields(self, record: &RecordForm, variant: usize) -> Result<ReadFields> {
        let form = record.variant(variant)?;
        Ok(ReadFields {
            form,
            level: self.level + form.levels_under_tag(),
        })
    }

    fn variant(self, record: &RecordForm, name: &str) -> Result<ReadFields> {
        let names = record.record.variants().map(|variant| variant.name());
        match names.clone().position(|known| known == name) {
            Some(variant) => self.fields(record, variant),
            None => Err(unknown("variant", name, &Vec::from_iter(names))),
        }
    }
}

impl<'de> Expect<'de> for ReadValue<'_> {
    type Value = Draft;

    fn hint(&self) -> Hint {
        match self.form.kind {
            FormKind::Static(ty) => statics::hint(ty),
            FormKind::Sequence(_) | FormKind::Optional(_) => Hint::Array,
            _ => Hint::Object,
        }
    }

    fn refusal(&self, found: &str) -> Error {
        let expected = match &self.form.kind {
            &FormKind::Static(ty) => return statics::refusal(ty, found),
            FormKind::Sequence(_) => "an array".into(),
            FormKind::Map(..) => "an object".into(),
            FormKind::Optional(_) => "null, or an array of one item for a `Some`".into(),
            FormKind::Record(RecordForm { record, .. }) => format!(
                "a variant of {}: a name, or an object with a name as its one key",
                record.name()
            ),
            _ => return unsupported(self.form.ty),
        };
        mismatch(ErrorKind::Structure, expected, found)
    }

    fn read<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Draft, D::Error> {
        check_levels(self.level).map_err(|error| trail.refuse(error))?;
        match &self.form.kind {
            FormKind::Leaf(declared) => read_leaf(from, declared, trail),
            FormKind::Shape => shape::read(from, trail).map(Draft::shape),
            FormKind::Optional(_) => from.deserialize_option(Seed(self, trail)),
            FormKind::Record(record) if !record.record.is_enum() => {
                let fields = self
                    .fields(record, 0)
                    .map_err(|error| trail.refuse(error))?;
                fields.read(from, trail)
            }
            _ => Seed(self, trail).ask(from),
        }
    }

    #[inline]
    fn scalar(self, found: Static<'_>) -> Result<Draft> {
        match (&self.form.kind, found) {
            (&FormKind::Static(ty), _) => Draft::value(statics::convert(found, ty)?),
            (FormKind::Optional(_), Static::Unit) => Ok(Draft::option(None)),
            (FormKind::Record(record), Static::Str(name)) => {
                let fields = self.variant(record, name)?;
                if fields.form.style == FieldStyle::Empty {
                    return fields.scalar(Static::Unit);
                }
                let expected = format!("the variant's fields, as in {{{}: ..}}", quoted(name));
                Err(mismatch(ErrorKind::Structure, expected, "its name alone"))
            }
            _ => Err(self.refusal(&describe(found))),
        }
    }

    fn some<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Draft, D::Error> {
        match &self.form.kind {
            FormKind::Optional(inner) if !inner.is_nullable() => {
                Ok(Draft::option(Some(self.child(inner).read(from, trail)?)))
            }
            FormKind::Optional(_) => Seed(self, trail).ask(from),
            _ => Err(trail.refuse(self.refusal("an option"))),
        }
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A, trail: &Trail) -> Result<Draft, A::Error> {
        let found = match &self.form.kind {
            FormKind::Sequence(item) => {
                let items = ArrayOf {
                    item: self.child(item),
                    is_in_path: true,
                };
                return items.array(array, trail).map(Draft::sequence);
            }
            FormKind::Optional(inner) => {
                match array.next_element_seed(Seed(self.child(inner), trail))? {
                    None => "an empty array",
                    Some(_) if has_more(&mut array)? => "a longer array",
                    some => return Ok(Draft::option(some)),
                }
            }
            _ => "an array",
        };
        Err(trail.refuse(self.refusal(found)))
    }

    fn object<A: MapAccess<'de>>(self, mut object: A, trail: &Trail) -> Result<Draft, A::Error> {
        let found = match &self.form.kind {
            FormKind::Map(key_type, value) => {
                let mut entries = MapDraft::default();
                while let Some(key) = next_key(&mut object, trail, |key| Ok(key.to_owned()))? {
                    entries.read(key, *key_type, self.child(value), &mut object, trail)?;
                }
                return entries
                    .finish(*key_type)
                    .map_err(|error| trail.refuse(error));
            }
            FormKind::Record(record) => {
                let Some(fields) = next_key(&mut object, trail, |name| self.variant(record, name))?
                else {
                    return Err(trail.refuse(self.refusal("an empty object")));
                };
                let draft = object.next_value_seed(Seed(fields, trail))?;
                match next_key(&mut object, trail, |key| Ok(quoted(key)))? {
                    Some(second) => format!("a second key, {second}"),
                    None => return Ok(draft),
                }
            }
            _ => "an object".into(),
        };
        Err(trail.refuse(self.refusal(&found)))
    }
}

/// The entries of a map, as they come.
#[derive(Default)]
struct MapDraft {
    keys: Vec<String>,
    values: Vec<Draft>,
}

impl MapDraft {
    /// Reads the value under a key.
    fn read<'de, A: MapAccess<'de>>(
        &mut self,
        key: String,
        ty: StaticType,
        value: ReadValue<'_>,
        object: &mut A,
        trail: &Trail,
    ) -> Result<(), A::Error> {
        // An integer has one spelling, so `01` and `+1` are refused.
        let is_plain = |parsed: Static<'_>| ty == StaticType::String || parsed.to_string() == key;
        if !Static::parse(&key, ty).is_ok_and(is_plain) {
            let expected = format!("a key of type {}", ty.name());
            return Err(trail.refuse(mismatch(ErrorKind::Structure, expected, quoted(&key))));
        }
        match object.next_value_seed(Seed(value, trail)) {
            Ok(value) => self.values.push(value),
            Err(signal) => return Err(trail.leave(TrailStep::Key(key, ty), signal)),
        }
        self.keys.push(key);
        Ok(())
    }

    fn finish(self, ty: StaticType) -> Result<Draft> {
        let keys = self.keys.iter().flat_map(|key| Static::parse(key, ty));
        Draft::map(keys.zip(self.values))
    }
}

/// The fields of a record, without a variant's tag.
#[derive(Clone, Copy)]
struct ReadFields {
    form: &'static VariantForm,
    level: usize,
}

/// For each field, what has been read. `None` leaves a field to its default.
type FieldDrafts = SmallVec<[Option<Draft>; 4]>;

impl<'de> Expect<'de> for ReadFields {
    type Value = Draft;

    fn hint(&self) -> Hint {
        match self.form.style {
            FieldStyle::Empty => Hint::Null,
            FieldStyle::Array => Hint::Array,
            _ => Hint::Object,
        }
    }

    fn refusal(&self, found: &str) -> Error {
        let expected = match self.form.style {
            FieldStyle::Empty => "null".into(),
            FieldStyle::Array => format!("an array of {}", self.form.fields.len()),
            _ => format!("an object for {:?}", self.form.variant),
        };
        mismatch(ErrorKind::Structure, expected, found)
    }

    fn read<D: Deserializer<'de>>(self, from: D, trail: &Trail) -> Result<Draft, D::Error> {
        if self.form.style != FieldStyle::Lone {
            return Seed(self, trail).ask(from);
        }
        let field = &self.form.fields[0];
        let draft = self.value_of(field).read(from, trail);
        Ok(self.record([Some(
            draft.map_err(|signal| trail.leave(field.step(), signal))?,
        )]))
    }

    fn scalar(self, found: Static<'_>) -> Result<Draft> {
        match (self.form.style, found) {
            (FieldStyle::Empty, Static::Unit) => Ok(self.record([])),
            _ => Err(self.refusal(&describe(found))),
        }
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A, trail: &Trail) -> Result<Draft, A::Error> {
        if self.form.style != FieldStyle::Array {
            return Err(trail.refuse(self.refusal("an array")));
        }
        let mut drafts = FieldDrafts::new();
        for field in &self.form.fields {
            match array.next_element_seed(Seed(self.value_of(field), trail)) {
                Ok(None) => {
                    return Err(trail.refuse(self.refusal(&format!("one of {}", drafts.len()))));
                }
                Ok(draft) => drafts.push(draft),
                Err(signal) => return Err(trail.leave(field.step(), signal)),
            }
        }
        if has_more(&mut array)? {
            return Err(trail.refuse(self.refusal("a longer one")));
        }
        Ok(self.record(drafts))
    }

    fn object<A: MapAccess<'de>>(self, mut object: A, trail: &Trail) -> Result<Draft, A::Error> {
        if self.form.style != FieldStyle::Object {
            return Err(trail.refuse(self.refusal("an object")));
        }
        let mut found = FoundFields {
            fields: &self.form.fields,
            drafts: self.form.fields.iter().map(|_| None).collect(),
            others: MapDraft::default(),
        };
        while let Some((position, other_key)) =
            next_key(&mut object, trail, |key| self.find(key, &found))?
        {
            let field = &self.form.fields[position];
            let value = self.value_of(field);
            let read = match (other_key, &field.form.kind) {
                (Some(key), FormKind::Map(ty, item)) => {
                    found
                        .others
                        .read(key, *ty, value.child(item), &mut object, trail)
                }
                _ => {
                    let draft = object.next_value_seed(Seed(value, trail));
                    draft.map(|draft| found.drafts[position] = Some(draft))
                }
            };
            read.map_err(|signal| trail.leave(field.step(), signal))?;
        }
        let record = found.take_record(self.form.variant.index(), &self.form.places);
        record.map_err(|error| trail.refuse(error))
    }
}

impl ReadFields {
    fn value_of(self, field: &FieldForm) -> ReadValue<'_> {
        ReadValue {
            form: &field.form,
            level: self.level + field.levels,
        }
    }

    fn record(self, fields: impl IntoIterator<Item = Option<Draft>>) -> Draft {
        Draft::record(self.form.variant.index(), fields)
    }

    /// The position of the field that takes a key. If that is a flattened map, also the key.
    #[inline]
    fn find(self, key: &str, found: &FoundFields) -> Result<(usize, Option<String>)> {
        let Some(position) = self.form.find(key) else {
            let known = self.form.fields.iter().map(|field| field.keys[0]);
            return Err(unknown("key", key, &Vec::from_iter(known)));
        };
        let field = &self.form.fields[position];
        if found.drafts[position].is_some() {
            return Err(field.step().locate(repeated_field(field, key)));
        }
        Ok((position, field.keys.is_empty().then(|| key.to_owned())))
    }
}

fn repeated_field(field: &FieldForm, key: &str) -> Error {
    if field.keys.len() == 1 {
        return repeated_key(key);
    }
    let keys = Vec::from_iter(field.keys.iter().map(|key| quoted(key))).join(", ");
    let expected = format!("only one of the keys {keys}");
    mismatch(ErrorKind::Structure, expected, quoted(key) + " as a second")
}

/// What an object had under its keys, in whatever order they came.
struct FoundFields {
    fields: &'static [FieldForm],
    drafts: FieldDrafts,
    /// The entries of a flattened map.
    others: MapDraft,
}

impl FoundFields {
    fn take_record(&mut self, variant: usize, places: &[FieldPlace]) -> Result<Draft> {
        let fields: Result<FieldDrafts> = places.iter().map(|place| self.take(place)).collect();
        Ok(Draft::record(variant, fields?))
    }

    fn take(&mut self, place: &FieldPlace) -> Result<Option<Draft>> {
        let (places, range, without_keys) = match place {
            &FieldPlace::At(position) => return self.take_field(position),
            FieldPlace::Flattened(places, range, without_keys) => (places, range, without_keys),
        };
        let has_keys = range.clone().any(|position| {
            let is_map = self.fields[position].keys.is_empty();
            self.drafts[position].is_some() || (is_map && !self.others.keys.is_empty())
        });
        let is_there = has_keys || *without_keys == WithoutKeys::Empty;
        let record = is_there.then(|| self.take_record(0, places)).transpose()?;
        Ok(match without_keys {
            WithoutKeys::None => Some(Draft::option(record)),
            _ => record,
        })
    }

    fn take_field(&mut self, position: usize) -> Result<Option<Draft>> {
        if let found @ Some(_) = self.drafts[position].take() {
            return Ok(found);
        }
        let field = &self.fields[position];
        Ok(Some(match field.form.kind {
            FormKind::Map(ty, _) if field.keys.is_empty() => {
                std::mem::take(&mut self.others).finish(ty)?
            }
            _ if field.members[0].has_default() => return Ok(None),
            FormKind::Optional(_) => Draft::option(None),
            FormKind::Static(StaticType::Unit) => Draft::value(Static::Unit)?,
            _ => return Err(field.step().locate(missing_key(field.keys[0]))),
        }))
    }
}
