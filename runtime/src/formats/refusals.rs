//! The errors that every format of nested values gives in the same words.

use std::fmt::{Debug, Display};

use extype::reflect::near_miss;
use extype::{Error, ErrorKind, Result};

/// serde_json reads no deeper, and a draft is built at this depth too.
const MOST_LEVELS: usize = 127;

#[inline]
pub fn check_levels(levels: usize) -> Result<()> {
    if levels <= MOST_LEVELS {
        return Ok(());
    }
    let expected = format!("at most {MOST_LEVELS} levels of nesting");
    Err(mismatch(ErrorKind::Limit, expected, "more"))
}

#[cold]
pub fn mismatch(kind: ErrorKind, expected: impl Display, found: impl Display) -> Error {
    Error::new(kind, format_args!("expected {expected}, found {found}"))
}

/// For a kind of field that a later `reflect` has and this form lacks.
pub fn unsupported(found: impl Debug) -> Error {
    let found = format!("{found:?}");
    mismatch(ErrorKind::Unsupported, "a field that has a form", found)
}

/// The error for a name that is not among those `known`. `what` is "key", "variant" or the like.
#[cold]
pub fn unknown(what: &str, found: &str, known: &[&str]) -> Error {
    const SHOWN: usize = 12;
    let mut listed: Vec<String> = known.iter().take(SHOWN).map(|name| quoted(name)).collect();
    if known.len() > SHOWN {
        listed.push(format!("{} more", known.len() - SHOWN));
    }
    let advice = match near_miss(found, known.iter().copied()) {
        Some(near) => format!("is it {}?", quoted(near)),
        None if known.is_empty() => "expected none".into(),
        None => format!("expected one of {}", listed.join(", ")),
    };
    let message = format!("unknown {what} {}; {advice}", quoted(found));
    Error::new(ErrorKind::Structure, message)
}

/// Someone's text in a message: in quotes, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
