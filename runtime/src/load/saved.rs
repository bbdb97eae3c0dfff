//! A stored spec under the options that change a file's keys.

use super::guide;
use crate::base::error::Result;
use crate::base::path::{Path, Segment};
use crate::spec::{AnySpec, Layout, MapSpec, SpecNode, TensorSpec};

/// `spec` with a [hole](guide::HOLE) for each part whose keys are all ignored.
pub(super) fn without(spec: &AnySpec, is_ignored: &mut dyn FnMut(&str) -> bool) -> Result<AnySpec> {
    prune(spec, &mut Path::default(), is_ignored)
}

fn prune(
    spec: &AnySpec,
    path: &mut Path,
    is_ignored: &mut dyn FnMut(&str) -> bool,
) -> Result<AnySpec> {
    let mut children = 0;
    let mut holes = 0;
    let pruned = spec.map_children(|step, child| {
        let child = path.with(step.segment(), |path| prune(child, path, is_ignored))?;
        children += 1;
        holes += usize::from(guide::is_hole(&child));
        Ok(child)
    })?;
    let is_gone = if children == 0 {
        is_ignored(&key_of(spec, path))
    } else {
        holes == children
    };
    if is_gone {
        return Ok(guide::HOLE);
    }
    Ok(AnySpec(match &pruned.0 {
        SpecNode::Items(items) => {
            let len = items
                .iter()
                .rposition(|item| !guide::is_hole(item))
                .map_or(0, |last| last + 1);
            SpecNode::Items(items[..len].into())
        }
        SpecNode::Map(map) => {
            let kept = map
                .entries
                .iter()
                .filter(|entry| !guide::is_hole(&entry.spec));
            SpecNode::Map(MapSpec::new(map.key, kept.cloned().collect(), None))
        }
        _ => return Ok(pruned),
    }))
}

/// A ragged or sparse tensor goes by the key of its values.
fn key_of(end: &AnySpec, path: &Path) -> String {
    let SpecNode::Leaf(layout, whole) = &end.0 else {
        return path.to_dotted();
    };
    let key = if whole.name.is_empty() {
        path.to_dotted()
    } else {
        whole.name.to_string()
    };
    if *layout == Layout::Dense {
        key
    } else {
        format!("{key}.values")
    }
}

/// The parts of `spec` that hold no tensor, each with a slot under its dotted path.
pub(super) fn statics(spec: &AnySpec) -> Vec<(TensorSpec, &AnySpec)> {
    let mut found = Vec::new();
    collect(spec, &mut Path::default(), &mut found);
    found
}

fn collect<'a>(spec: &'a AnySpec, path: &mut Path, found: &mut Vec<(TensorSpec, &'a AnySpec)>) {
    let mut is_end = true;
    spec.for_each_child(|_, _| is_end = false);
    // Keys cannot tell which variant it is, or `Some(None)` from `None`.
    let is_nested_option = matches!(guide::inner(spec), Some(AnySpec(SpecNode::Option { .. })));
    let is_whole = (is_end || is_nested_option || guide::variant(spec).is_some())
        && !guide::holds_tensors(spec);
    if !is_whole {
        spec.for_each_child(|step, child| {
            path.with(step.segment(), |path| collect(child, path, found))
        });
        return;
    }
    let matters = guide::says_something(spec);
    // A flattened field has the key of its owner, which is not empty just because the field is.
    let is_flattened = matches!(path.last(), Some(Segment::Field { stored: None, .. }));
    if matters || !is_flattened {
        found.push((
            TensorSpec::any()
                .with_name(path.to_dotted())
                .with_optional(!matters),
            spec,
        ));
    }
}
