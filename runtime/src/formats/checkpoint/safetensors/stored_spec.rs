//! A stored spec and the keys of its tensors: giving the keys, and holding the two to each other.

use std::collections::{HashMap, HashSet};

use super::header::METADATA;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::{Path, Segment};
use crate::base::text::brief;
use crate::reflect::Entry;
use crate::spec::{AnySpec, Layout, SpecNode, TensorSpec};

pub(super) fn no_tensor(key: &str) -> Error {
    Error::mismatch(
        ErrorKind::Format,
        format_args!("a tensor `{}`", brief(key)),
        "none",
    )
}

pub(super) fn in_stored_spec(error: Error) -> Error {
    error.with_kind(ErrorKind::Format).context("stored spec")
}

/// An entry for each tied key, with the position of its source.
pub(crate) fn tied_entries<'a>(
    ties: impl IntoIterator<Item = (&'a String, &'a String)>,
    entries: &[Entry],
) -> Result<Vec<(usize, Entry)>> {
    let mut positions = None;
    let by_key = || {
        (0..entries.len())
            .map(|at| (entries[at].key.as_str(), at))
            .collect::<HashMap<_, _>>()
    };
    let mut tied = Vec::new();
    for (key, source) in ties {
        let position = positions
            .get_or_insert_with(by_key)
            .get(source.as_str())
            .copied();
        let position = position.ok_or_else(|| no_tensor(source).context("stored ties"))?;
        let content = entries[position].content.clone();
        tied.push((
            position,
            Entry {
                key: key.clone(),
                content,
                tied_to: Some(source.clone()),
            },
        ));
    }
    Ok(tied)
}

/// Checks that `spec` describes one value, whose tensors are `entries` and those that are `absent`.
pub(crate) fn check(spec: &AnySpec, entries: &[Entry], absent: &HashSet<&str>) -> Result<()> {
    match_all(spec, entries, absent).map_err(in_stored_spec)
}

/// `spec` as it is stored beside `entries`: with their keys and their dtypes.
pub(super) fn fitted_to(spec: &AnySpec, entries: &[Entry]) -> Result<AnySpec> {
    let dtypes: HashMap<&str, _> = entries
        .iter()
        .map(|entry| (entry.key.as_str(), entry.slot().dtype))
        .collect();
    let (keyed, _) = assign_keys(&without_keys(spec));
    let fitted = map_leaves(&keyed, &mut Path::default(), &mut |path, layout, whole| {
        // Only the values of a ragged or sparse tensor take its dtype.
        let untyped = TensorSpec {
            dtype: None,
            ..whole.clone()
        };
        let values = part_keys(layout, &untyped, path)
            .into_iter()
            .find(|(_, part)| part.dtype.is_none());
        let dtype = values.and_then(|(key, _)| *dtypes.get(key.as_str())?);
        TensorSpec {
            dtype: dtype.or(whole.dtype),
            ..untyped
        }
    });
    let matched = match_all(&fitted, entries, &HashSet::new());
    matched.map_err(|error| error.with_kind(ErrorKind::Invalid).context("the spec"))?;
    Ok(fitted)
}

/// The entries that no leaf has taken yet. One in a shard that is not open is `None`.
type Unmatched<'a> = HashMap<&'a str, Option<&'a Entry>>;

fn match_all(spec: &AnySpec, entries: &[Entry], absent: &HashSet<&str>) -> Result<()> {
    let mut unmatched: Unmatched<'_> = absent.iter().map(|&key| (key, None)).collect();
    unmatched.extend(
        entries
            .iter()
            .map(|entry| (entry.key.as_str(), Some(entry))),
    );
    match_entries(spec, &mut Path::default(), &mut unmatched)?;
    match unmatched.keys().min() {
        Some(key) => bail!(
            Format,
            "expected a leaf for the tensor `{}`, found none",
            brief(key)
        ),
        None => Ok(()),
    }
}

fn match_part(part: TensorSpec, entry: &Entry) -> Result<()> {
    let found = entry.slot();
    if part.dtype == found.dtype
        && found
            .shape
            .as_fully_defined()
            .is_some_and(|dims| part.shape.admits(dims))
    {
        return Ok(());
    }
    Err(Error::mismatch(
        ErrorKind::Format,
        brief(part.with_name("")),
        entry.content.title(),
    ))
}

/// Checks that `spec` describes one value, and removes the entries that are its tensors.
fn match_entries(spec: &AnySpec, path: &mut Path, entries: &mut Unmatched<'_>) -> Result<()> {
    let is_exact = match &spec.0 {
        SpecNode::Leaf(Layout::Ragged(None), _)
        | SpecNode::Repeated(_)
        | SpecNode::Recursive(_) => false,
        SpecNode::Leaf(layout, whole) => {
            let is_known = whole.dtype.is_some() && whole.shape.rank().is_some();
            for (key, part) in part_keys(*layout, whole, path) {
                let entry = entries
                    .remove(key.as_str())
                    .ok_or_else(|| no_tensor(&key))?;
                entry.map_or(Ok(()), |entry| match_part(part, entry))?;
            }
            is_known && (*layout != Layout::Dense || whole.shape.is_fully_defined())
        }
        SpecNode::Static(_, value) => value.is_some(),
        SpecNode::Record(record) => record.variants.len() == 1,
        SpecNode::Map(map) => map.has_fixed_keys(),
        SpecNode::Option { none, some } => *none == some.is_none(),
        SpecNode::Shape(_) | SpecNode::Items(_) => true,
    };
    if !is_exact {
        bail!(
            Format,
            "expected the spec of one value, found {}",
            spec.title()
        );
    }
    spec.try_children(|step, child| {
        path.with(step.segment(), |path| match_entries(child, path, entries))
    })
}

/// The key and the spec of each tensor of a leaf: under the leaf's name if it has one, else its path.
fn part_keys(layout: Layout, whole: &TensorSpec, path: &mut Path) -> Vec<(String, TensorSpec)> {
    let mut named = Path::default();
    let base = if whole.name.is_empty() {
        path
    } else {
        named.push(Segment::field(whole.name.clone()));
        &mut named
    };
    let keyed = |(segments, part)| (base.with(segments, |path| path.to_dotted()), part);
    layout.parts(whole).into_iter().map(keyed).collect()
}

/// The key of each tensor in the order of leaves, and `spec` with a name on each leaf whose dotted path
/// is taken: by an earlier leaf, or by the format.
pub(super) fn assign_keys(spec: &AnySpec) -> (AnySpec, Vec<String>) {
    let mut keys = Vec::new();
    spec.visit_ends(&mut Path::default(), true, &mut |path, end, _| {
        if let SpecNode::Leaf(layout, whole) = &end.0 {
            keys.extend(
                part_keys(*layout, whole, path)
                    .into_iter()
                    .map(|(key, _)| key),
            );
        }
    });
    let natural: HashSet<&str> = keys.iter().map(String::as_str).collect();
    if natural.len() == keys.len() && !natural.contains(METADATA) {
        return (spec.clone(), keys);
    }
    let (mut taken, mut given) = (HashSet::from([METADATA.to_owned()]), Vec::new());
    let mut copies = HashMap::<String, usize>::new();
    let spec = map_leaves(spec, &mut Path::default(), &mut |path, layout, whole| {
        let mut whole = whole.clone();
        loop {
            let parts = part_keys(layout, &whole, path);
            // A made-up name must not take the natural one of a later leaf.
            let is_free = |key: &str| {
                !taken.contains(key) && (whole.name.is_empty() || !natural.contains(key))
            };
            if parts.iter().all(|(key, _)| is_free(key)) {
                taken.extend(parts.iter().map(|(key, _)| key.clone()));
                given.extend(parts.into_iter().map(|(key, _)| key));
                return whole;
            }
            let dotted = path.to_dotted();
            let copy = copies
                .entry(dotted.clone())
                .and_modify(|copy| *copy += 1)
                .or_insert(2);
            whole = whole.with_name(format!("{dotted}#{copy}"));
        }
    });
    (spec, given)
}

/// Undoes [`assign_keys`].
pub(crate) fn without_keys(spec: &AnySpec) -> AnySpec {
    map_leaves(spec, &mut Path::default(), &mut |_, _, whole| {
        whole.clone().with_name("")
    })
}

fn map_leaves(
    spec: &AnySpec,
    path: &mut Path,
    replace: &mut dyn FnMut(&mut Path, Layout, &TensorSpec) -> TensorSpec,
) -> AnySpec {
    if let SpecNode::Leaf(layout, whole) = &spec.0 {
        return AnySpec(SpecNode::Leaf(*layout, replace(path, *layout, whole)));
    }
    let mapped = spec.map_children(|step, child| {
        Ok(path.with(step.segment(), |path| map_leaves(child, path, replace)))
    });
    // It fails only if the closure does.
    mapped.unwrap_or_else(|_| spec.clone())
}
