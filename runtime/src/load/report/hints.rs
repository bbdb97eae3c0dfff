//! Guesses at what a missing name is called instead. Each makes one pass over the names.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::base::dotted;
use crate::base::text::clip;

/// The most edits between a name and its misspelling.
const MOST_EDITS: usize = 2;

/// Hashing every start of a key takes time with the square of its length.
const MOST_SEGMENTS: usize = 8;

/// The prefix under which the most of the `missing` names are on offer.
pub(super) fn likely_prefix<'a>(
    missing: impl Iterator<Item = String>,
    offered: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let mut votes = HashMap::<&str, usize>::new();
    let mut wanted = 0;
    for name in missing {
        wanted += 1;
        for head in offered
            .clone()
            .filter_map(|offered| offered.strip_suffix(&name))
        {
            let prefix = if head.is_empty() || name.is_empty() {
                Some(head)
            } else {
                head.strip_suffix('.')
            };
            if let Some(prefix) = prefix {
                *votes.entry(prefix).or_default() += 1;
            }
        }
    }
    let best = votes
        .into_iter()
        .max_by_key(|&(prefix, count)| (count, Reverse((prefix.len(), prefix))));
    best.filter(|&(_, count)| 2 * count > wanted)
        .map(|(prefix, _)| prefix)
}

/// The name on offer that differs least from `missing`, for a message: by case and underscores, by
/// a typo, in one dotted segment, or by a last segment that only one of them has.
///
/// ```
/// use extype::reflect::near_miss;
///
/// assert_eq!(near_miss("inputIds", ["mask", "input_ids"]), Some("input_ids"));
/// assert_eq!(near_miss("labels", ["mask", "input_ids"]), None);
/// ```
pub fn near_miss<'a>(missing: &str, offered: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Another number is another layer, not a misspelling.
    let alike = offered
        .into_iter()
        .filter(|name| numbers(name).eq(numbers(missing)));
    let distance = |name: &str| {
        // Another segment ranks after every typo.
        typos(missing, name).or(differs_in_one_segment(missing, name).then_some(MOST_EDITS + 1))
    };
    let scored = alike.filter_map(|name| Some((distance(name)?, name)));
    scored.min().map(|(_, name)| name)
}

/// Whether `found` is `name` but for case, underscores and a typo. `norm2` is no misspelling of
/// `norm1`.
pub(super) fn is_misspelling(name: &str, found: &str) -> bool {
    let digits = |name: &str| Vec::from_iter(name.bytes().filter(u8::is_ascii_digit));
    found != name && typos(name, found).is_some() && digits(name) == digits(found)
}

/// The edits between two names, apart from case and underscores, if they are few for their length.
fn typos(name: &str, found: &str) -> Option<usize> {
    let [name, found] = [name, found].map(|name| {
        let letters = name.bytes().filter(|&byte| byte != b'_');
        Vec::from_iter(letters.map(|byte| byte.to_ascii_lowercase()))
    });
    (0..=MOST_EDITS.min(name.len() / 3)).find(|&edits| is_within(&name, &found, edits))
}

/// For a pattern that matches none of `keys`: a wider one that does, as the end of a message.
pub(in crate::load) fn wider_pattern<'a>(
    pattern: &str,
    keys: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let wider = [format!("{pattern}.**"), format!("**.{pattern}")];
    let found = wider
        .iter()
        .find(|wider| keys.clone().any(|key| dotted::matches(wider, key)));
    found.map_or_else(String::new, |wider| format!(" (is it {wider:?}?)"))
}

/// A key in a message. Its end is what tells it from its neighbours, so a long one loses its
/// middle.
pub(in crate::load) fn quoted(key: &str) -> String {
    const LONGEST: usize = 80;
    const KEPT_AT_START: usize = 30;
    let is_long = key.chars().nth(LONGEST).is_some();
    match key.char_indices().nth_back(LONGEST - KEPT_AT_START - 1) {
        Some((tail, _)) if is_long => format!("`{}{}`", clip(key, KEPT_AT_START), &key[tail..]),
        _ => format!("`{key}`"),
    }
}

/// Each start of a key, shortest first. The key itself comes last.
pub(super) fn heads(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('.')
        .map(|(at, _)| &key[..at])
        .take(MOST_SEGMENTS)
        .chain([key])
}

/// Each end of a key, likewise.
pub(super) fn tails(key: &str) -> impl Iterator<Item = &str> {
    key.rmatch_indices('.')
        .map(|(at, _)| &key[at + 1..])
        .take(MOST_SEGMENTS)
        .chain([key])
}

pub(super) fn parent(name: &str) -> Option<&str> {
    name.rsplit_once('.').map(|(parent, _)| parent)
}

fn numbers(name: &str) -> impl Iterator<Item = &str> {
    name.split('.')
        .filter(|segment| segment.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether at most `edits` replacements, removals, insertions or swaps turn `a` into `b`.
fn is_within(a: &[u8], b: &[u8], edits: usize) -> bool {
    let common = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    match (&a[common..], &b[common..]) {
        ([], rest) | (rest, []) => rest.len() <= edits,
        (a, b) => {
            let is_swap = matches!((a, b), ([a0, a1, ..], [b0, b1, ..]) if a0 == b1 && a1 == b0);
            let mut skips = [(1, 1), (1, 0), (0, 1)]
                .into_iter()
                .chain(is_swap.then_some((2, 2)));
            edits > 0 && skips.any(|(i, j)| is_within(&a[i..], &b[j..], edits - 1))
        }
    }
}

fn differs_in_one_segment(a: &str, b: &str) -> bool {
    if parent(a) == Some(b) || parent(b) == Some(a) {
        return true;
    }
    let a = a.split('.');
    let b = b.split('.');
    let count = a.clone().count();
    count > 1 && count == b.clone().count() && a.zip(b).filter(|(a, b)| a != b).count() == 1
}
