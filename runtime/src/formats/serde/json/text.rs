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
    let place = format!("at line {} column {}", cause.line(), cause.column());
    let message = match lookalike(text, &cause) {
        Some((found, advice)) => format!("found {found} {place}, {advice}"),
        None if cause.is_data() => cause.to_string(),
        None if text.trim().is_empty() => "expected JSON, found no text".into(),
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

/// What the parser stopped at, with advice, if it is something that people take for JSON.
fn lookalike(text: &str, cause: &serde_json::Error) -> Option<(&'static str, &'static str)> {
    const FLOATS: &str = "which Python writes but is not JSON; \
        write the strings \"NaN\", \"Infinity\" and \"-Infinity\"";
    const PRINTED: &str = "as Python prints it; write the text with `json.dumps`";
    const REMOVE: &str = "which JSON does not have; remove it";
    let line = text.split('\n').nth(cause.line().checked_sub(1)?)?;
    let rest = line.get(cause.column().checked_sub(1)?..)?;
    let known = [
        (&["NaN"][..], "a bare NaN", FLOATS),
        (&["Infinity"], "a bare Infinity", FLOATS),
        (&["'", "True", "False", "None"], "a value", PRINTED),
        (&["//", "/*", "#"], "a comment", REMOVE),
        (&["```"], "a Markdown fence", REMOVE),
    ];
    let mut known = known.into_iter().filter(|_| cause.is_syntax());
    let (_, found, advice) =
        known.find(|(starts, ..)| starts.iter().any(|start| rest.starts_with(start)))?;
    Some((found, advice))
}

#[cold]
pub fn unwritten(cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Format, &cause).with_source(cause)
}
