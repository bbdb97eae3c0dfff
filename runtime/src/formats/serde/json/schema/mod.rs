//! A JSON Schema for a type.

mod pieces;
mod tensors;

use std::any::TypeId;
use std::collections::HashMap;

use extype::Field;
use extype::reflect::Type;
use serde_json::{Map, Value, json};

use self::pieces::{SchemaDefinitions, array, bounded, nothing, object, of_static, reserve};
use super::super::form::layout::{
    FieldForm, FieldPlace, FieldStyle, FormKind, RecordForm, TypeForm, VariantForm, WithoutKeys,
};

/// A JSON Schema, of draft 2020-12, that admits all that [`to_string`](super::to_string) writes for `T`.
///
/// It holds the keys, the variants, the types of elements and statics, ranks, and constant sizes,
/// lengths and their ranges. It cannot say that rows are even, that two sizes are equal, or what
/// `values` and `validate` ask. So [`from_str`](super::from_str) may refuse what the schema admits.
///
/// ```
/// use extype::{ExtensionType, Tensor, json};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Point {
///     #[extype(shape = [3])]
///     position: Tensor<f32>,
///     label: Option<String>,
/// }
///
/// let schema = json::schema::<Point>();
/// assert_eq!(schema["required"], serde_json::json!(["position"]));
/// ```
pub fn schema<T: Field>() -> Value {
    SchemaWriter::default().root(&TypeForm::of(Type::of::<T>()))
}

#[derive(Default)]
struct SchemaWriter {
    definitions: SchemaDefinitions,
    /// Where each named type is defined.
    references: HashMap<TypeId, Value>,
}

impl SchemaWriter {
    fn root(mut self, form: &TypeForm) -> Value {
        let mut root = match &form.kind {
            FormKind::Record(record) => self.record(record, json!({ "$ref": "#" })),
            _ => self.of(form),
        };
        root["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
        if !self.definitions.is_empty() {
            root["$defs"] = self.definitions.into();
        }
        root
    }

    fn of(&mut self, form: &TypeForm) -> Value {
        match &form.kind {
            FormKind::Leaf(declared) => tensors::leaf(&mut self.definitions, form.ty, declared),
            FormKind::Static(ty) => of_static(*ty),
            FormKind::Shape => {
                json!({ "type": "array", "items": { "type": ["integer", "string", "object", "null"] } })
            }
            FormKind::Record(tuple) if tuple.record.name().is_empty() => self.fields(tuple, 0),
            FormKind::Record(record) => {
                if !self.references.contains_key(&record.id) {
                    let (name, reference) = reserve(&mut self.definitions, record.record.name());
                    self.definitions[&name] = self.record(record, reference);
                }
                self.references[&record.id].clone()
            }
            FormKind::Sequence(item) => array(self.of(item), form.ty.lengths()),
            FormKind::Map(key, value) => {
                let mut map = json!({ "type": "object", "additionalProperties": self.of(value) });
                if let Some((least, _)) = key.integer_range() {
                    let sign = if least < 0 { "-?" } else { "" };
                    map["propertyNames"] = json!({ "pattern": format!("^(0|{sign}[1-9][0-9]*)$") });
                }
                bounded(map, ["minProperties", "maxProperties"], form.ty.lengths())
            }
            FormKind::Optional(inner) => {
                let mut some = self.of(inner);
                if inner.is_nullable() {
                    some = array(some, 1..=1);
                }
                json!({ "anyOf": [some, { "type": "null" }] })
            }
            FormKind::Unknown => nothing(),
        }
    }

    /// The definition of a record, to which `reference` leads.
    fn record(&mut self, form: &RecordForm, reference: Value) -> Value {
        self.references.insert(form.id, reference);
        let record = form.record;
        let mut schema = match record.variants().len() {
            _ if !record.is_enum() => self.fields(form, 0),
            0 => nothing(),
            _ => {
                let variants = record
                    .variants()
                    .map(|variant| match variant.members().len() {
                        0 => json!({ "const": variant.name() }),
                        _ => object([(variant.name(), self.fields(form, variant.index()))]),
                    });
                json!({ "anyOf": Value::from_iter(variants) })
            }
        };
        if !record.name().is_empty() {
            schema["title"] = record.name().into();
        }
        schema
    }

    fn fields(&mut self, record: &RecordForm, variant: usize) -> Value {
        // Such a variant is never written or read.
        let Ok(form) = record.variant(variant) else {
            return nothing();
        };
        match form.style {
            FieldStyle::Empty => json!({ "type": "null" }),
            FieldStyle::Lone => self.of(&form.fields[0].form),
            FieldStyle::Array => {
                let items = Vec::from_iter(form.fields.iter().map(|field| self.of(&field.form)));
                let count = items.len();
                json!({ "type": "array", "prefixItems": items, "minItems": count, "maxItems": count })
            }
            FieldStyle::Object => self.object(form),
        }
    }

    fn object(&mut self, form: &VariantForm) -> Value {
        let mut properties = Map::new();
        let mut others = Value::Bool(false);
        for FieldForm { keys, form, .. } in &form.fields {
            match &form.kind {
                FormKind::Map(_, value) if keys.is_empty() => others = self.of(value),
                _ => properties.extend(keys.iter().map(|&key| (key.into(), self.of(form)))),
            }
        }
        let mut schema = json!({
            "type": "object",
            "properties": properties,
            "additionalProperties": others,
        });
        let (plain, aliased): (Vec<_>, Vec<_>) = required_keys(form, &form.places)
            .into_iter()
            .partition(|keys| keys.len() < 2);
        schema["required"] = plain.concat().into();
        if !aliased.is_empty() {
            let one_of = |keys: &[&str]| json!({ "oneOf": Value::from_iter(keys.iter().map(|key| json!({ "required": [key] }))) });
            schema["allOf"] = aliased.into_iter().map(one_of).collect();
        }
        schema
    }
}

/// The keys of each field that an object must have.
fn required_keys<'a>(form: &'a VariantForm, places: &[FieldPlace]) -> Vec<&'a [&'static str]> {
    let of_place = |place: &FieldPlace| match place {
        FieldPlace::Flattened(inner, _, WithoutKeys::Empty) => required_keys(form, inner),
        FieldPlace::Flattened(..) => Vec::new(),
        FieldPlace::At(position) => {
            let field = &form.fields[*position];
            let may_lack = field.members[0].has_default() || field.form.is_nullable();
            Vec::from_iter((!may_lack).then_some(&*field.keys))
        }
    };
    places.iter().flat_map(of_place).collect()
}
