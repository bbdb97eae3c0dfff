//! The spec that a file stores, and the keys that it gives to its tensors.

use std::collections::{HashMap, HashSet};

use super::header::METADATA;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::brief;
use crate::load::{Entry, KeyList};
use crate::spec::{AnySpec, Layout, SpecNode, TensorSpec};

pub(crate) fn no_tensor(key: &str) -> Error {
    let expected = format!("a tensor `{}`", brief(key));
    Error::mismatch(ErrorKind::Format, expected, "none")
}

pub(crate) fn in_stored_spec(error: Error) -> Error {
    error.with_kind(ErrorKind::Format).context("stored spec")
}

/// The spec as it is stored, and the key of each tensor in the order of leaves.
///
/// A leaf whose key is taken, by an earlier leaf or by the format, gets another as its name: the
/// second `a.b` is `a.b#2`.
pub(super) fn assign_keys(spec: &AnySpec) -> (AnySpec, Vec<String>) {
    let list = KeyList::of_value(spec);
    let natural: HashSet<&str> = list.tensor_keys().collect();
    if natural.len() == list.tensor_keys().count() && !natural.contains(METADATA) {
        return (spec.clone(), list.tensor_keys().map(String::from).collect());
    }
    let mut taken = HashSet::from([METADATA.to_owned()]);
    let mut given = Vec::new();
    let mut copies = HashMap::<&str, usize>::new();
    let mut leaf_keys = list.leaf_keys();
    let mut natural_keys = list.tensor_keys();
    let named = map_leaves(spec, &mut |layout, whole| {
        let leaf_key = leaf_keys.next().unwrap_or_default();
        let count = layout.parts(whole).len();
        let mut keys: Vec<String> = natural_keys
            .by_ref()
            .take(count)
            .map(String::from)
            .collect();
        let mut whole = whole.clone();
        // A made-up name must not take the natural one of a later leaf.
        while keys.iter().any(|key| {
            taken.contains(key) || (!whole.name.is_empty() && natural.contains(key.as_str()))
        }) {
            let copy = copies.entry(leaf_key).or_insert(1);
            *copy += 1;
            whole = whole.with_name(format!("{leaf_key}#{copy}"));
            let leaf = AnySpec(SpecNode::Leaf(layout, whole.clone()));
            keys = KeyList::of_value(&leaf)
                .tensor_keys()
                .map(String::from)
                .collect();
        }
        taken.extend(keys.clone());
        given.extend(keys);
        whole
    });
    (named, given)
}

/// Undoes [`assign_keys`].
pub(crate) fn without_keys(spec: &AnySpec) -> AnySpec {
    map_leaves(spec, &mut |_, whole| whole.clone().with_name(""))
}

/// `spec` as it is stored beside `entries`: with their keys and their dtypes.
pub(super) fn fitted_to(spec: &AnySpec, entries: &[Entry]) -> Result<AnySpec> {
    let dtypes: HashMap<&str, _> = entries
        .iter()
        .map(|entry| (entry.key.as_str(), entry.content.dtype()))
        .collect();
    let (named, keys) = assign_keys(&without_keys(spec));
    let mut keys = keys.iter();
    let fitted = map_leaves(&named, &mut |layout, whole| {
        let mut whole = whole.clone();
        for ((_, part), key) in layout.parts(&TensorSpec::any()).iter().zip(&mut keys) {
            // Row splits and coordinates have a dtype of their own.
            if let (None, Some(&Some(dtype))) = (part.dtype, dtypes.get(key.as_str())) {
                whole.dtype = Some(dtype);
            }
        }
        whole
    });
    // The ties of a new file are the saver's own.
    let untied: Vec<Entry> = entries
        .iter()
        .map(|entry| Entry::new(&entry.key, entry.content.clone()))
        .collect();
    match KeyList::of_file(&untied, Some(&fitted)) {
        Ok(_) => Ok(fitted),
        Err(error) => Err(error.with_kind(ErrorKind::Invalid).context("the spec")),
    }
}

fn map_leaves(
    spec: &AnySpec,
    replace: &mut dyn FnMut(Layout, &TensorSpec) -> TensorSpec,
) -> AnySpec {
    if let SpecNode::Leaf(layout, whole) = &spec.0 {
        return AnySpec(SpecNode::Leaf(*layout, replace(*layout, whole)));
    }
    let mapped = spec.map_children(|_, child| Ok(map_leaves(child, replace)));
    // It fails only if the closure does.
    mapped.unwrap_or_else(|_| spec.clone())
}
