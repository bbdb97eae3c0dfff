//! Noticing that a file has the keys that a type lacks, under another start.

use std::collections::BTreeSet;

use super::hints::{heads, likely_prefix, quoted};
use crate::base::dotted::is_within;

/// What the type has under `to`, the file has under `from`. Either may be empty.
pub(super) struct MovedKeys {
    from: String,
    to: String,
    /// Whether that is all of the type. If not, a prefix would lose the rest.
    is_whole_type: bool,
}

impl MovedKeys {
    /// `absent` has paths in the type, which is loaded from under `prefix`. `open` and `used` are
    /// the file's keys.
    pub(super) fn find(
        absent: &[String],
        prefix: &str,
        open: &[&str],
        used: &[&str],
    ) -> Option<Self> {
        let (first_step, _) = absent.first()?.split_once('.').unwrap_or_default();
        let offered: BTreeSet<&str> = open.iter().copied().flat_map(heads).collect();
        // The file may have a start that the type lacks, or another in place of the type's first.
        ["", first_step].into_iter().find_map(|step| {
            let below_step = |path: &String| match step {
                "" => Some(path.clone()),
                _ => Some(path.strip_prefix(step)?.strip_prefix('.')?.to_owned()),
            };
            let from = likely_prefix(
                absent.iter().filter_map(below_step),
                offered.iter().copied(),
            )?;
            let to = Vec::from_iter([prefix, step].into_iter().filter(|part| !part.is_empty()))
                .join(".");
            let is_whole_type = step.is_empty() && used.is_empty();
            // Two small parts, such as two heads, have like keys by chance. A renamed model is most
            // of its file.
            let moved = open.iter().filter(|key| is_within(key, from)).count();
            let is_model =
                2 * moved > open.len() + used.len() && !used.iter().any(|key| is_within(key, from));
            (from != to && (is_whole_type || is_model)).then(|| Self {
                from: from.into(),
                to,
                is_whole_type,
            })
        })
    }

    pub(super) fn finding(&self) -> String {
        let [from, to] = [&self.from, &self.to].map(|start| quoted(start));
        match (
            self.from.is_empty(),
            self.is_whole_type || self.to.is_empty(),
        ) {
            (true, true) => "the names seem to have no prefix".into(),
            (true, false) => format!("the names seem to lack the prefix {to}"),
            (false, true) => format!("the names seem to have the prefix {from}"),
            (false, false) => format!("the names seem to have {from} in place of {to}"),
        }
    }

    pub(super) fn advice(&self) -> String {
        if self.is_whole_type {
            return format!("`prefix({:?})` loads them", self.from);
        }
        let [from, to] = [&self.from, &self.to].map(|start| match start.as_str() {
            "" => String::new(),
            _ => format!("{start}."),
        });
        let mapped = format!(
            "key.strip_prefix({from:?}).map_or(key.into(), |rest| [{to:?}, rest].concat())"
        );
        format!("`rename_keys(|key| Ok({mapped}))` maps them")
    }
}
