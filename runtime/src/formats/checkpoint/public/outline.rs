//! A spec for a file that stores none, made from its dotted keys.

use std::collections::BTreeMap;

use crate::base::scalar::{Integer, Key, StaticType};
use crate::reflect;
use crate::spec::{AnySpec, MAX_NESTING, MapSpec, SpecEntry, SpecNode, TensorSpec};

/// What is left of a key, and its tensor.
type KeyRest<'a> = (&'a str, &'a reflect::Content);

pub(super) fn of(entries: &[reflect::Entry]) -> AnySpec {
    let readable = entries.iter().filter(|entry| entry.content.is_readable());
    branch(
        readable
            .map(|entry| (&*entry.key, &entry.content))
            .collect(),
        1,
    )
}

/// Keys stay whole where they cannot be split: `a.b` beside a tensor `a`, and past the limit on
/// nesting.
fn branch(keys: Vec<KeyRest<'_>>, depth: usize) -> AnySpec {
    let leaf = |tensor: &reflect::Content| {
        AnySpec::dense(TensorSpec::of(tensor.dtype(), tensor.shape(true)))
    };
    let (ends, longer): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|(key, _)| !key.contains('.'));
    let mut children: BTreeMap<&str, AnySpec> = ends
        .into_iter()
        .map(|(key, tensor)| (key, leaf(tensor)))
        .collect();
    let mut groups = BTreeMap::<&str, Vec<KeyRest<'_>>>::new();
    for (key, tensor) in longer {
        match key
            .split_once('.')
            .filter(|(first, _)| depth + 1 < MAX_NESTING && !children.contains_key(first))
        {
            Some((first, rest)) => groups.entry(first).or_default().push((rest, tensor)),
            None => drop(children.insert(key, leaf(tensor))),
        }
    }
    children.extend(
        groups
            .into_iter()
            .map(|(first, rests)| (first, branch(rests, depth + 1))),
    );

    let number = |key: &str| {
        key.parse::<usize>()
            .ok()
            .filter(|number| number.to_string() == key)
    };
    let numbered = children
        .iter()
        .map(|(key, child)| Some((number(key)?, child.clone())));
    match numbered
        .collect::<Option<BTreeMap<_, _>>>()
        .filter(|numbered| !numbered.is_empty())
    {
        Some(items) if items.keys().copied().eq(0..items.len()) => {
            AnySpec(SpecNode::Items(items.into_values().collect()))
        }
        Some(items) => {
            let keyed = |(number, child)| (Key::Int(Integer::unsigned(number as u128)), child);
            map(StaticType::Usize, items.into_iter().map(keyed))
        }
        None => map(
            StaticType::String,
            children
                .into_iter()
                .map(|(key, child)| (Key::Str(key.into()), child)),
        ),
    }
}

fn map(key: StaticType, children: impl Iterator<Item = (Key, AnySpec)>) -> AnySpec {
    let entries = children
        .map(|(key, spec)| SpecEntry {
            key,
            spec,
            optional: false,
        })
        .collect();
    AnySpec(SpecNode::Map(MapSpec::new(key, entries, None)))
}
