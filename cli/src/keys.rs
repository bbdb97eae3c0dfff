//! Dotted keys as a tree.

use std::collections::HashMap;

/// Below this depth the rest of a key is one step, so that no key can exhaust the stack.
const DEEPEST: usize = 24;

pub enum Tree<'a, T> {
    Leaf(T),
    /// By step, in the order of their first keys. The steps to a leaf, joined by dots, are its key.
    Branch(Vec<(&'a str, Tree<'a, T>)>),
}

impl<'a, T> Tree<'a, T> {
    /// The keys must differ. Beside a key `a`, a key `a.b` is one step.
    pub fn of(items: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        Self::at_depth(items.into_iter().collect(), 0)
    }

    fn at_depth(items: Vec<(&'a str, T)>, depth: usize) -> Self {
        let mut positions = HashMap::new();
        let mut groups: Vec<(&str, Vec<(&str, T)>)> = Vec::new();
        for (key, item) in items {
            let step = if depth < DEEPEST {
                first_step(key)
            } else {
                key
            };
            let position = *positions.entry(step).or_insert(groups.len());
            if position == groups.len() {
                groups.push((step, Vec::new()));
            }
            groups[position].1.push((key, item));
        }
        let mut children = Vec::with_capacity(groups.len());
        for (step, members) in groups {
            if members.iter().any(|(key, _)| key.len() == step.len()) {
                children.extend(
                    members
                        .into_iter()
                        .map(|(key, item)| (key, Self::Leaf(item))),
                );
            } else {
                let below = members
                    .into_iter()
                    .map(|(key, item)| (&key[step.len() + 1..], item));
                children.push((step, Self::at_depth(below.collect(), depth + 1)));
            }
        }
        Self::Branch(children)
    }
}

/// Up to the first dot that has something on both sides, so that no step is empty.
fn first_step(key: &str) -> &str {
    let mut dots = key.match_indices('.').map(|(at, _)| at);
    dots.find(|&at| at > 0 && at + 1 < key.len())
        .map_or(key, |at| &key[..at])
}

/// The step as a position, if it is spelled as the library would write one: `01` is not.
pub fn index(step: &str) -> Option<usize> {
    let is_plain = step == "0" || step.starts_with(|first| matches!(first, '1'..='9'));
    step.parse().ok().filter(|_| is_plain)
}
