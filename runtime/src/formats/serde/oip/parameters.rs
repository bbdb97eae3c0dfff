//! The `parameters` of a request, an input or an output.

use std::fmt;

use extype::{Error, ErrorKind, Result};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::super::form::trail::{mismatch, quoted};
use super::names::naming;

/// In their order. A name may be there twice, which a map would hide.
#[derive(Clone, Default, PartialEq)]
pub struct RequestParameters(pub Vec<(String, Value)>);

impl RequestParameters {
    /// Removes a parameter, and gives what `read` makes of it.
    pub fn take<T>(
        &mut self,
        name: &str,
        expected: &str,
        read: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(position) = self.0.iter().position(|(found, _)| found == name) else {
            return Ok(None);
        };
        let (_, value) = self.0.remove(position);
        if value.is_null() {
            return Ok(None);
        }
        read(&value)
            .map(Some)
            .ok_or_else(|| wrong_parameter(name, expected, &value))
    }
}

pub fn wrong_parameter(name: &str, expected: &str, found: &Value) -> Error {
    let found = match found {
        Value::String(text) => quoted(text),
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        _ => found.to_string(),
    };
    naming("parameter", name)(mismatch(ErrorKind::Static, expected, found))
}

impl<'de> Deserialize<'de> for RequestParameters {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for RequestParameters {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of parameters")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(entry) = object.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Admits a `content_type`, as MLServer's clients send it, that only names the Python class which the
/// elements came from. Others, such as `base64`, say that they are encoded.
pub fn check_content_type(value: &Value) -> Result<()> {
    if let Some("np" | "pd" | "str" | "datetime") = value.as_str() {
        return Ok(());
    }
    let expected = "np, pd, str or datetime, as elements are not decoded";
    Err(wrong_parameter("content_type", expected, value))
}
