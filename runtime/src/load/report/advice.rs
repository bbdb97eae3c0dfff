//! Which of the loader's options would settle a report.
//!
//! Passing over a misnamed key, or filling in for it, would hide the fault. So keys that look like
//! each other's misspellings are set apart first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::hints::{heads, near_miss, parent, quoted, tails};
use super::message::MatchReport;
use crate::base::dotted;
use crate::base::error::ErrorKind;
use crate::base::text::brief;
use crate::load::matching::Problem;

/// The most patterns that are suggested for one option.
const MOST_PATTERNS: usize = 3;

/// How many keys of each kind are searched for a near miss. Each search reads the other kind.
const MOST_SEARCHED: usize = 8;

/// Without `may_ignore`, no unused key is passed over.
pub(super) fn advise(report: &MatchReport<'_>, may_ignore: bool) -> Vec<String> {
    let missing = report.keys(Problem::Missing, ErrorKind::Structure);
    let mut missing: Vec<&str> = missing.iter().map(String::as_str).collect();
    let statics = [Problem::Undecided, Problem::Mismatched]
        .map(|problem| report.keys(problem, ErrorKind::Static));
    let mut unused = if may_ignore {
        report.unused.clone()
    } else {
        Vec::new()
    };
    let mut advice = Vec::new();
    if set_misnamed_apart(&mut missing, &mut unused) {
        advice
            .push("keys under other names are taken by an `alias`, mapped by `rename_keys`, or shared by `tie`".into());
    }
    if let Some(key) = missing.first() {
        let key = brief(key);
        advice.push(format!(
            "an absent tensor can come from `tie({key:?}, ..)` or from `fill_from`"
        ));
    }
    for pattern in patterns_to_set(&statics.concat())
        .iter()
        .take(MOST_PATTERNS)
    {
        advice.push(format!(
            "a static can come from `set({:?}, ..)`",
            brief(pattern)
        ));
    }
    advice.extend(ways_to_ignore(unused, &report.used));
    advice
}

/// Removes the missing and unused keys that may be each other, and says whether there were any.
fn set_misnamed_apart<'a>(missing: &mut Vec<&'a str>, unused: &mut Vec<&'a str>) -> bool {
    let owner = |key| parent(key).unwrap_or_default();
    let parents = |keys: &[&'a str]| HashSet::<_>::from_iter(keys.iter().copied().map(owner));
    let shared = &parents(missing) & &parents(unused);
    let is_apart = |key: &&'a str| !shared.contains(owner(key));
    missing.retain(is_apart);
    unused.retain(is_apart);
    // Only a few keys are searched. If one is misspelled, others may be too, so no advice is
    // given for any.
    let mut searched = missing.iter().take(MOST_SEARCHED);
    let has_near_miss = searched.any(|key| near_miss(key, unused.iter().copied()).is_some());
    if has_near_miss {
        missing.clear();
        unused.clear();
    }
    has_near_miss || !shared.is_empty()
}

/// One pattern for each name of a static.
fn patterns_to_set(keys: &[String]) -> Vec<String> {
    let mut by_name = BTreeMap::<&str, BTreeSet<String>>::new();
    for key in keys {
        let name = key.rsplit('.').next().unwrap_or(key);
        by_name
            .entry(name)
            .or_default()
            .insert(with_stars_for_numbers(key));
    }
    let widest = |(name, patterns): (&str, BTreeSet<String>)| match patterns.len() {
        1 => patterns.into_iter().collect(),
        _ => format!("**.{name}"),
    };
    by_name.into_iter().map(widest).collect()
}

fn with_stars_for_numbers(key: &str) -> String {
    let starred = key.split('.').map(|segment| {
        if segment.parse::<usize>().is_ok() {
            "*"
        } else {
            segment
        }
    });
    starred.collect::<Vec<_>>().join(".")
}

/// The start or the end of some keys, in whole segments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum KeyGroup<'a> {
    Head(&'a str),
    Tail(&'a str),
}

/// Patterns that cover the most unused keys, and none that is used.
fn ways_to_ignore(mut unused: Vec<&str>, used: &[&str]) -> Vec<String> {
    if unused.is_empty() {
        return Vec::new();
    }
    let used_heads: HashSet<&str> = used.iter().copied().flat_map(heads).collect();
    let used_tails: HashSet<&str> = used.iter().copied().flat_map(tails).collect();
    let mut advice = Vec::new();
    while advice.len() < MOST_PATTERNS {
        let mut counts = HashMap::<KeyGroup<'_>, usize>::new();
        for key in &unused {
            let head = heads(key)
                .find(|head| !used_heads.contains(head))
                .map(KeyGroup::Head);
            let tail = tails(key)
                .find(|tail| !used_tails.contains(tail))
                .map(KeyGroup::Tail);
            for group in head.into_iter().chain(tail) {
                *counts.entry(group).or_default() += 1;
            }
        }
        let Some((group, count)) = counts
            .into_iter()
            .max_by_key(|&(group, count)| (count, Reverse(group)))
        else {
            break;
        };
        let (pattern, keys) = match group {
            KeyGroup::Head(head) => (format!("{head}.**"), format!("start with {}", quoted(head))),
            KeyGroup::Tail(tail) => (
                format!("**.{tail}"),
                format!("end in {}", quoted(&format!(".{tail}"))),
            ),
        };
        let covered = unused.iter().find(|key| dotted::matches(&pattern, key));
        let pattern = covered
            .filter(|_| count == 1)
            .map_or(pattern, |key| key.to_string());
        // A key may itself hold a `*`, and a pattern that is cut short would not work.
        if brief(&pattern) != pattern || used.iter().any(|key| dotted::matches(&pattern, key)) {
            break;
        }
        let before = unused.len();
        unused.retain(|key| !dotted::matches(&pattern, key));
        if unused.len() == before {
            break;
        }
        advice.push(match count {
            1 => format!("`ignore({pattern:?})` passes over that key"),
            _ => format!("{count} unused keys {keys}, which `ignore({pattern:?})` passes over"),
        });
    }
    advice
}
