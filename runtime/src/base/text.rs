//! Small helpers for names and short messages.

use std::fmt::{self, Display, Write};

/// A string that is cheap to clone: static, inline or shared.
pub type Name = smol_str::SmolStr;

const LONGEST_QUOTE: usize = 80;

/// Displays what the closure writes.
pub(crate) fn display(write: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result) -> impl Display {
    struct Closure<F>(F);
    impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Display for Closure<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0(f)
        }
    }
    Closure(write)
}

/// The items with commas between them.
pub(crate) fn list<I: IntoIterator<Item: Display> + Clone>(items: I) -> impl Display {
    display(move |f| {
        for (index, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    })
}

/// The first few items and a count of the others.
pub(crate) fn few(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(5).map(brief).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A user's value, cut to a length that suits a message.
pub(crate) fn brief(value: impl Display) -> String {
    clip(value, LONGEST_QUOTE)
}

/// At most `limit` characters of `value`. Formatting stops there, so a huge value costs no more.
pub(crate) fn clip(value: impl Display, limit: usize) -> String {
    struct Bounded {
        text: String,
        room: usize,
    }
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for character in text.chars() {
                self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
                self.text.push(character);
            }
            Ok(())
        }
    }
    let mut out = Bounded {
        text: String::new(),
        room: limit,
    };
    if write!(out, "{value}").is_err() {
        out.text.push('…');
    }
    out.text
}

/// The first name that comes a second time.
#[cfg(any(feature = "arrow", feature = "serde"))]
pub(crate) fn first_repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().find(|&name| !seen.insert(name))
}

/// `a == b`. That calls `memcmp`, which for a short name costs more than the comparison.
#[inline(always)]
pub(crate) fn same_text(a: &str, b: &str) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            4..8 => same_ends::<4>(a.as_bytes(), b.as_bytes()),
            8..=16 => same_ends::<8>(a.as_bytes(), b.as_bytes()),
            _ => a == b,
        }
}
