//! The rename step: `rename_keys`, `ignore` and `tie` change a file's list, in that order.
//!
//! The options see only the items that hold no others. A saved struct, enum or container follows
//! what it holds. Each function returns what there is to say of an option that matches nothing.

use std::collections::HashMap;

use super::list::{Holding, KeyList, Keyed};
use super::loader::{KeyMapping, KeyTie};
use super::report::{quoted, wider_pattern};
use crate::base::dotted;
use crate::base::error::{Result, bail};
use crate::base::text::Name;
use crate::spec::SpecNode;

impl KeyList<'_> {
    pub(super) fn rename(&mut self, mapping: &KeyMapping) -> Result<Option<String>> {
        let old_keys: Vec<Name> = self.items.iter().map(|item| item.key.clone()).collect();
        let mut old_by_new = HashMap::new();
        for (item, old) in self.items.iter_mut().zip(&old_keys) {
            // An empty flattened field has no key of its own to show to the mapping.
            if item.is_end() && item.flattened.is_some() && item.is_optional {
                item.holds = Holding::Nothing;
            } else if item.is_end() {
                item.key = mapping.apply(old)?.into();
                if let Some(other) = old_by_new
                    .insert(item.key.clone(), old)
                    .filter(|&other| other != old)
                {
                    let [other, old, new] = [other, old, &item.key].map(|key| quoted(key));
                    bail!(
                        Invalid,
                        "expected `rename_keys` to keep {other} and {old} apart, found {new} for both"
                    );
                }
            }
        }
        self.follow_children(&old_keys);
        let is_idle = old_by_new.iter().all(|(new, &old)| new == old);
        Ok(is_idle.then(|| "`rename_keys` changes no key".into()))
    }

    /// Moves each saved part to where its children went, so that an enum keeps its variant: if
    /// `a.x` has become `b.x`, then `a` becomes `b`. A part whose children went apart is dropped.
    fn follow_children(&mut self, old_keys: &[Name]) {
        for index in (0..self.items.len()).rev() {
            if self.items[index].descendants == 0 {
                continue;
            }
            let followed = {
                let mut places = self.children(index).filter_map(|child| {
                    let item = &self.items[child];
                    let rest = old_keys[child].strip_prefix(&*old_keys[index])?;
                    let start = item.key.strip_suffix(rest)?;
                    (!matches!(item.holds, Holding::Nothing)).then(|| start.trim_end_matches('.'))
                });
                let first = places.next();
                first
                    .filter(|&first| places.all(|place| place == first))
                    .map(Name::new)
            };
            match followed {
                Some(key) => self.items[index].key = key,
                None => self.items[index].holds = Holding::Nothing,
            }
        }
        // The new keys give a container its items, and a leaf its tensors.
        for item in &mut self.items {
            let is_kept = |spec| matches!(spec, &SpecNode::Record(_) | &SpecNode::Option { .. });
            if item.descendants > 0 && !item.part().is_some_and(|spec| is_kept(&spec.0)) {
                item.holds = Holding::Nothing;
            }
        }
    }

    pub(super) fn ignore(&mut self, patterns: &[String]) -> Vec<String> {
        if patterns.is_empty() {
            return Vec::new();
        }
        let keys = || {
            self.items
                .iter()
                .filter(|item| item.is_end())
                .map(|item| &*item.key)
        };
        let is_idle = |pattern: &&String| !keys().any(|key| dotted::matches(pattern, key));
        let idle = patterns.iter().filter(is_idle).map(|pattern| {
            format!(
                "`ignore({pattern:?})` matches no key{}",
                wider_pattern(pattern, keys())
            )
        });
        let faults = idle.collect();
        self.remove(|key| patterns.iter().any(|pattern| dotted::matches(pattern, key)));
        faults
    }

    pub(super) fn remove(&mut self, is_ignored: impl Fn(&str) -> bool) {
        // From the end, since a part goes when all that it holds has gone.
        let mut is_kept = vec![false; self.items.len()];
        for (index, item) in self.items.iter_mut().enumerate().rev() {
            is_kept[index] |= item.is_end() && !is_ignored(&item.key);
            match item.parent {
                _ if !is_kept[index] => item.holds = Holding::Nothing,
                Some(parent) => is_kept[parent] = true,
                None => {}
            }
        }
    }

    pub(super) fn tie(&mut self, ties: &[KeyTie]) -> Vec<String> {
        // A tie may start from a key that a later one adds.
        while ties.iter().any(|tie| self.try_add_tied(tie)) {}
        let idle = ties
            .iter()
            .filter(|tie| self.tensor_at(&tie.source).is_none());
        let fault = |KeyTie { key, source }: &KeyTie| {
            format!(
                "`tie({key:?}, {source:?})` finds no tensor {}",
                quoted(source)
            )
        };
        idle.map(fault).collect()
    }

    fn tensor_at(&self, key: &str) -> Option<usize> {
        let is_tensor =
            |item: &Keyed<'_>| item.content().is_some_and(|content| content.is_readable());
        self.items
            .iter()
            .position(|item| item.key == key && is_tensor(item))
    }

    /// Says whether the key was added.
    fn try_add_tied(&mut self, KeyTie { key, source }: &KeyTie) -> bool {
        let is_present = self
            .items
            .iter()
            .any(|item| item.key == key && item.content().is_some());
        let Some(source) = self.tensor_at(source).filter(|_| !is_present) else {
            return false;
        };
        // The source counts as used even if only the new key is taken. The report checks that it
        // is.
        self.items[source].is_optional = true;
        self.items.push(Keyed {
            is_optional: true,
            ..Keyed::unsaved(key, self.items[source].holds)
        });
        true
    }
}
