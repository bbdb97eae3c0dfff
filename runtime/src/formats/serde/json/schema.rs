//! A JSON Schema for a type.

use std::any::TypeId;
use std::collections::HashMap;

use extype::reflect::{Record, StaticType, Type, TypeView, Variant};
use extype::{DType, Field};
use serde_json::{Map, Value, json};

use super::super::form::object::{Absence, Body, Entry, Object, Placed, is_nullable};
use super::tensor_schema::{self, array, bound, float, integer, object};

/// A JSON Schema, of draft 2020-12, that admits all that [`to_string`](super::to_string) writes for `T`.
///
/// It holds the keys, the variants, the types of elements and statics, ranks, and constant sizes, lengths and their ranges. It cannot say that
/// two sizes are equal, or what `validate` asks, so [`from_str`](super::from_str) still checks those.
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
    root_schema(Type::of::<T>())
}

fn root_schema(ty: Type) -> Value {
    let mut schemas = Schemas::default();
    let mut root = match ty.view() {
        TypeView::Record { record, id } => {
            schemas.references.insert(id, "#".into());
            schemas.record(ty, record)
        }
        _ => schemas.of(ty),
    };
    root["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    if !schemas.definitions.is_empty() {
        root["$defs"] = schemas.definitions.into();
    }
    root
}

#[derive(Default)]
pub(super) struct Schemas {
    definitions: Map<String, Value>,
    /// Where each named type is defined.
    references: HashMap<TypeId, String>,
}

impl Schemas {
    /// Adds a definition under a free name like `title`. `define` is given the reference to it.
    pub(super) fn define(
        &mut self,
        title: &str,
        define: impl FnOnce(&mut Self, &str) -> Value,
    ) -> Value {
        // A reference is a URI, and a type's name may be any text.
        let stem = title.replace(
            |character: char| !character.is_ascii_alphanumeric() && character != '.',
            "_",
        );
        let mut name = stem.clone();
        for number in 2.. {
            if !self.definitions.contains_key(&name) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        let reference = format!("#/$defs/{name}");
        self.definitions.insert(name.clone(), Value::Null);
        let definition = define(self, &reference);
        self.definitions.insert(name, definition);
        json!({ "$ref": reference })
    }

    fn of(&mut self, ty: Type) -> Value {
        match ty.view() {
            TypeView::Leaf(declared) => tensor_schema::leaf(self, ty, &declared),
            TypeView::Static(ty) => of_static(ty),
            TypeView::Shape => {
                json!({ "type": "array", "items": { "type": ["integer", "string", "object", "null"] } })
            }
            TypeView::Record { record, .. } if record.name().is_empty() => self.record(ty, record),
            TypeView::Record { record, id } => match self.references.get(&id) {
                Some(reference) => json!({ "$ref": reference }),
                None => self.define(record.name(), |schemas, reference| {
                    schemas.references.insert(id, reference.into());
                    schemas.record(ty, record)
                }),
            },
            TypeView::Sequence { item, .. } => array(self.of(item), ty.lengths()),
            TypeView::Map { key, value } => {
                let mut map = json!({ "type": "object", "additionalProperties": self.of(value) });
                bound(&mut map, ["minProperties", "maxProperties"], ty.lengths());
                if let Some(pattern) = key_pattern(key) {
                    map["propertyNames"] = json!({ "pattern": pattern });
                }
                map
            }
            TypeView::Optional(inner) => {
                let some = self.of(inner);
                let some = if is_nullable(inner) {
                    array(some, 1..=1)
                } else {
                    some
                };
                json!({ "anyOf": [some, { "type": "null" }] })
            }
            #[allow(
                unreachable_patterns,
                reason = "outside this crate, the enum is not exhaustive"
            )]
            _ => nothing(),
        }
    }

    fn record(&mut self, ty: Type, record: Record<'static>) -> Value {
        let mut schema = if record.is_enum() {
            let variants: Vec<Value> = record
                .variants()
                .map(|variant| self.variant(ty, variant))
                .collect();
            if variants.is_empty() {
                nothing()
            } else {
                json!({ "anyOf": variants })
            }
        } else {
            self.fields(ty, 0)
        };
        if !record.name().is_empty() {
            schema["title"] = record.name().into();
        }
        schema
    }

    fn variant(&mut self, ty: Type, variant: Variant<'static>) -> Value {
        if variant.members().len() == 0 {
            return json!({ "const": variant.name() });
        }
        object([(variant.name(), self.fields(ty, variant.index()))])
    }

    fn fields(&mut self, ty: Type, variant: usize) -> Value {
        match Body::of(ty, variant) {
            Ok(Body::Empty) => json!({ "type": "null" }),
            Ok(Body::Lone(_, ty)) => self.of(ty),
            Ok(Body::Array(fields)) => {
                let items: Vec<Value> = fields.iter().map(|&(_, ty)| self.of(ty)).collect();
                json!({ "type": "array", "prefixItems": items, "minItems": items.len(), "maxItems": items.len() })
            }
            Ok(Body::Object(layout)) => self.object(&layout),
            // No value of this variant is written or read.
            Err(_) => nothing(),
        }
    }

    fn object(&mut self, layout: &Object) -> Value {
        let mut properties = Map::new();
        let mut others = Value::Bool(false);
        for entry in &layout.entries {
            match (entry.key, entry.ty.view()) {
                (None, TypeView::Map { value, .. }) => others = self.of(value),
                _ => properties.extend(entry.keys().map(|key| (key.into(), self.of(entry.ty)))),
            }
        }
        let mut required = Vec::new();
        required_entries(layout, &layout.fields, &mut required);
        let (plain, aliased): (Vec<_>, Vec<_>) = required
            .into_iter()
            .partition(|entry| entry.ty.aliases().is_empty());
        let keys = Vec::from_iter(plain.into_iter().flat_map(Entry::keys));
        let mut schema = json!({ "type": "object", "properties": properties, "required": keys, "additionalProperties": others });
        if !aliased.is_empty() {
            schema["allOf"] = aliased.into_iter().map(one_of_its_keys).collect();
        }
        schema
    }
}

fn one_of_its_keys(entry: &Entry) -> Value {
    json!({ "oneOf": Vec::from_iter(entry.keys().map(|key| json!({ "required": [key] }))) })
}

fn required_entries<'a>(layout: &'a Object, fields: &[Placed], entries: &mut Vec<&'a Entry>) {
    for field in fields {
        match field {
            Placed::Flattened {
                fields,
                without_keys: Absence::Empty,
                ..
            } => required_entries(layout, fields, entries),
            Placed::Flattened { .. } => {}
            &Placed::Entry(position) => {
                let entry = &layout.entries[position];
                entries.extend(
                    (!entry.member.has_default() && !is_nullable(entry.ty)).then_some(entry),
                );
            }
        }
    }
}

fn of_static(ty: StaticType) -> Value {
    match ty {
        StaticType::Unit | StaticType::Opaque => json!({ "type": "null" }),
        StaticType::Bool => json!({ "type": "boolean" }),
        StaticType::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        StaticType::String => json!({ "type": "string" }),
        StaticType::DType => {
            json!({ "enum": Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.name())) })
        }
        StaticType::F32 | StaticType::F64 => float(),
        _ => integer(ty),
    }
}

fn key_pattern(ty: StaticType) -> Option<&'static str> {
    let (least, _) = ty.integer_range()?;
    Some(if least < 0 {
        "^(0|-?[1-9][0-9]*)$"
    } else {
        "^(0|[1-9][0-9]*)$"
    })
}

pub(super) fn nothing() -> Value {
    json!({ "not": {} })
}
