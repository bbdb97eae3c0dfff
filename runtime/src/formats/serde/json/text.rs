//! JSON text: what lies between its bytes and serde's tokens.

use extype::{Error, ErrorKind, Result};
use serde::de::DeserializeSeed;

pub fn from_utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        Error::new(
            ErrorKind::Format,
            format_args!("expected JSON in UTF-8, found an {cause}"),
        )
        .with_source(cause)
    })
}

/// Reads the one value of a text. The error is the parser's own, which a trail may know better.
pub fn parse<'de, S: DeserializeSeed<'de>>(text: &'de str, seed: S) -> Result<S::Value> {
    // Editors on Windows start a file with a byte order mark.
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = seed
        .deserialize(&mut parser)
        .and_then(|value| parser.end().map(|()| value));
    parsed.map_err(|cause| unread(text, cause))
}

#[cold]
fn unread(text: &str, cause: serde_json::Error) -> Error {
    let message = match bare_float(text, &cause) {
        Some(name) => format!(
            "found a bare {name} at line {} column {}, which Python writes but is not JSON; \
             write the strings \"NaN\", \"Infinity\" and \"-Infinity\"",
            cause.line(),
            cause.column()
        ),
        None if cause.is_data() => cause.to_string(),
        None => format!("malformed JSON: {cause}"),
    };
    // The parser refuses data only where a derived `Deserialize` does.
    let kind = if cause.is_data() {
        ErrorKind::Structure
    } else {
        ErrorKind::Format
    };
    Error::new(kind, message).with_source(cause)
}

fn bare_float(text: &str, cause: &serde_json::Error) -> Option<&'static str> {
    let line = text.split('\n').nth(cause.line().checked_sub(1)?)?;
    let rest = line.get(cause.column().checked_sub(1)?..)?;
    ["NaN", "Infinity"]
        .into_iter()
        .find(|name| rest.starts_with(name))
}

#[cold]
pub fn unwritten(cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Format, &cause).with_source(cause)
}
