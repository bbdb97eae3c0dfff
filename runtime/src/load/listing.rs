//! The keys that a type is matched to: a file's own, after `rename_keys`, `ignore` and `tie`, in that order.

use std::collections::{HashMap, HashSet};

use super::entry::{Content, Entry};
use super::loader::{Rename, Tie};
use super::report::quoted;
use super::{pattern, saved};
use crate::base::error::{Result, bail};
use crate::base::text::Name;
use crate::spec::{AnySpec, TensorSpec};

/// Where a slot comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Entry {
        content: &'a Content,
        /// The position of the entry to read, which for a tie is another's.
        position: usize,
        /// Whether several slots have that position.
        is_tied: bool,
    },
    /// A part of a stored spec that holds no tensor.
    Saved(&'a AnySpec),
}

pub(super) struct Listing<'a> {
    pub(super) slots: Vec<TensorSpec>,
    /// By slot.
    pub(super) origins: Vec<Origin<'a>>,
    pub(super) stored: Option<AnySpec>,
    /// The keys that `tie` has added.
    pub(super) added: Vec<&'a str>,
    /// What to say of each option that matches nothing.
    pub(super) faults: Vec<String>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(entries: &'a [Entry], stored: Option<&AnySpec>) -> Result<Self> {
        let mut listing = Self {
            slots: entries.iter().map(Entry::slot).collect(),
            origins: Vec::with_capacity(entries.len()),
            stored: stored.cloned(),
            added: Vec::new(),
            faults: Vec::new(),
        };
        let targets: HashSet<&str> = entries
            .iter()
            .filter_map(|entry| entry.tied_to.as_deref())
            .collect();
        let positions: HashMap<&str, usize> = (entries.iter().enumerate())
            .filter(|(_, entry)| targets.contains(entry.key.as_str()))
            .map(|(position, entry)| (entry.key.as_str(), position))
            .collect();
        for (own, entry) in entries.iter().enumerate() {
            let key = entry.tied_to.as_deref().unwrap_or(&entry.key);
            let target = positions.get(key).copied();
            let position = target.unwrap_or(own);
            if entry.tied_to.is_some()
                && (target.is_none() || entries[position].content != entry.content)
            {
                bail!(
                    Invalid,
                    "expected an entry {} like {}, found none",
                    quoted(key),
                    quoted(&entry.key)
                );
            }
            let is_tied = target.is_some();
            listing.origins.push(Origin::Entry {
                content: &entry.content,
                position,
                is_tied,
            });
        }
        Ok(listing)
    }

    /// A stored spec describes the old keys, so it is given up, and its statics become keys like the others.
    pub(super) fn rename(&mut self, renames: &[Rename], stored: Option<&'a AnySpec>) -> Result<()> {
        if renames.is_empty() {
            return Ok(());
        }
        self.stored = None;
        for (slot, spec) in stored.map(saved::statics).unwrap_or_default() {
            self.slots.push(slot);
            self.origins.push(Origin::Saved(spec));
        }
        for rename in renames {
            let mut old_keys = HashMap::<Name, Name>::with_capacity(self.slots.len());
            for slot in &mut self.slots {
                let new = Name::from(rename.apply(&slot.name)?);
                let old = std::mem::replace(&mut slot.name, new.clone());
                if let Some(other) = old_keys.insert(new, old.clone()) {
                    let [other, old, new] = [&other, &old, &slot.name].map(|key| quoted(key));
                    bail!(
                        Invalid,
                        "expected `rename_keys` to keep {other} and {old} apart, found {new} for both"
                    );
                }
            }
            if old_keys.iter().all(|(new, old)| new == old) {
                self.faults.push("`rename_keys` changes no key".into());
            }
        }
        Ok(())
    }

    pub(super) fn ignore(&mut self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut is_matched = vec![false; patterns.len()];
        let mut is_ignored = |key: &str| {
            let mut any = false;
            for (pattern, is_matched) in patterns.iter().zip(&mut is_matched) {
                if pattern::matches(pattern, key) {
                    *is_matched = true;
                    any = true;
                }
            }
            any
        };
        self.stored = self
            .stored
            .take()
            .map(|stored| saved::without(&stored, &mut is_ignored))
            .transpose()?;
        let all = self.slots.drain(..).zip(self.origins.drain(..));
        (self.slots, self.origins) = all.filter(|(slot, _)| !is_ignored(slot.name())).unzip();

        for (pattern, _) in patterns
            .iter()
            .zip(is_matched)
            .filter(|(_, is_matched)| !is_matched)
        {
            let wider = pattern::widened(pattern, self.slots.iter().map(TensorSpec::name));
            let advice = wider
                .map(|wider| format!(" (is it {wider:?}?)"))
                .unwrap_or_default();
            self.faults
                .push(format!("`ignore({pattern:?})` matches no key{advice}"));
        }
        Ok(())
    }

    pub(super) fn tie(&mut self, ties: &'a [Tie]) {
        // A tie may start from a key that a later one adds.
        while ties.iter().any(|tie| self.try_add_tied(tie)) {}
        for Tie { key, source } in ties {
            if self.find(source).is_none() {
                self.faults.push(format!(
                    "`tie({key:?}, {source:?})` finds no tensor {}",
                    quoted(source)
                ));
            }
        }
    }

    fn find(&self, key: &str) -> Option<usize> {
        let is_tensor = |origin: &Origin<'_>| matches!(origin, Origin::Entry { content, .. } if content.is_readable());
        self.slots
            .iter()
            .zip(&self.origins)
            .position(|(slot, origin)| slot.name() == key && is_tensor(origin))
    }

    /// Says whether the key was added.
    fn try_add_tied(&mut self, tie: &'a Tie) -> bool {
        let is_present = self.slots.iter().any(|slot| slot.name() == tie.key);
        let Some(source) = self.find(&tie.source).filter(|_| !is_present) else {
            return false;
        };
        if let Origin::Entry { is_tied, .. } = &mut self.origins[source] {
            *is_tied = true;
        }
        // The source counts as used even if only the new key is taken. `report_idle_options`
        // checks that the new key is.
        self.slots[source].optional = true;
        self.slots
            .push(self.slots[source].clone().with_name(&tie.key));
        self.origins.push(self.origins[source]);
        self.added.push(&tie.key);
        true
    }
}
