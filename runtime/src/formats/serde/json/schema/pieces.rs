//! Small schemas that larger ones are made of.

use std::ops::RangeInclusive;

use extype::DType;
use extype::reflect::StaticType;
use serde_json::{Map, Value, json};

pub type SizeBounds = RangeInclusive<usize>;

pub const ANY_SIZE: SizeBounds = 0..=usize::MAX;

/// What a schema has under `$defs`.
pub type SchemaDefinitions = Map<String, Value>;

/// Takes a free name like `title` among the definitions, and gives it with a reference to it.
pub fn reserve(definitions: &mut SchemaDefinitions, title: &str) -> (String, Value) {
    // A reference is a URI, and a type's name may be any text.
    let stem = title.replace(
        |letter: char| !letter.is_ascii_alphanumeric() && letter != '.',
        "_",
    );
    let mut name = stem.clone();
    let mut number = 1;
    while definitions.contains_key(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    definitions.insert(name.clone(), Value::Null);
    let reference = json!({ "$ref": format!("#/$defs/{name}") });
    (name, reference)
}

pub fn nothing() -> Value {
    json!({ "not": {} })
}

pub fn of_static(ty: StaticType) -> Value {
    let Some((least, greatest)) = ty.integer_range() else {
        return match ty {
            StaticType::Bool => json!({ "type": "boolean" }),
            StaticType::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            StaticType::String => json!({ "type": "string" }),
            StaticType::DType => one_of_dtypes(DType::ALL),
            StaticType::F32 | StaticType::F64 => {
                json!({ "anyOf": [{ "type": "number" }, { "enum": ["NaN", "Infinity", "-Infinity"] }] })
            }
            _ => json!({ "type": "null" }),
        };
    };
    // A bound that takes more than 64 bits is left out, as a `Value` cannot hold it.
    let mut schema = json!({ "type": "integer" });
    if let Ok(least) = i64::try_from(least) {
        schema["minimum"] = least.into();
    }
    if let Ok(greatest) = u64::try_from(greatest) {
        schema["maximum"] = greatest.into();
    }
    schema
}

pub fn one_of_dtypes(dtypes: &[DType]) -> Value {
    json!({ "enum": Vec::from_iter(dtypes.iter().map(|dtype| dtype.name())) })
}

pub fn array(item: Value, lengths: SizeBounds) -> Value {
    bounded(
        json!({ "type": "array", "items": item }),
        ["minItems", "maxItems"],
        lengths,
    )
}

/// Adds each bound that says something, under its keyword.
pub fn bounded(mut schema: Value, [least, greatest]: [&str; 2], sizes: SizeBounds) -> Value {
    if sizes.start() != ANY_SIZE.start() {
        schema[least] = json!(sizes.start());
    }
    if sizes.end() != ANY_SIZE.end() {
        schema[greatest] = json!(sizes.end());
    }
    schema
}

/// An object that has just these keys.
pub fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    let required = Value::from_iter(entries.iter().map(|(key, _)| *key));
    json!({
        "type": "object",
        "properties": Value::from_iter(entries),
        "required": required,
        "additionalProperties": false,
    })
}
