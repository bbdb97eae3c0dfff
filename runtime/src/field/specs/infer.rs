//! Merging the specs of a stream of examples.
//!
//! A merge copies the spec so far, which grows if examples bring new map keys. So examples are taken in
//! runs as long as that spec is large, and each run is first merged by halves.

use crate::base::error::Result;
use crate::field::{Node, exact_spec};
use crate::spec::{AnySpec, Join};
use crate::tensor::no_items;

pub(crate) fn merge_all(examples: &mut dyn Iterator<Item = Node<'_>>) -> Result<AnySpec> {
    let mut examples = examples.fuse();
    let mut merged = exact_spec(examples.next().ok_or_else(no_items)?);
    let mut seen = 1;
    let mut run = Vec::new();
    loop {
        run.clear();
        run.extend(examples.by_ref().take(node_count(&merged)));
        if run.is_empty() {
            return Ok(merged);
        }
        merged = absorb(&merged, &run, seen)?;
        seen += run.len();
    }
}

fn node_count(spec: &AnySpec) -> usize {
    let mut count = 1;
    spec.for_each_child(|_, child| count += node_count(child));
    count
}

/// Adds a run that starts at example `first`. If that fails, halving finds the example to blame; there
/// may be none, as two examples that clash can both fit a spec that is already open.
fn absorb(merged: &AnySpec, run: &[Node<'_>], first: usize) -> Result<AnySpec> {
    let error = match by_halves(run).and_then(|spec| merged.join(&spec, Join::Structure)) {
        Ok(joined) => return Ok(joined),
        Err(error) => error,
    };
    if run.len() == 1 {
        return Err(error.context(format_args!("example {first}")));
    }
    let (left, right) = run.split_at(run.len() / 2);
    let with_left = absorb(merged, left, first)?;
    absorb(&with_left, right, first + left.len())
}

fn by_halves(run: &[Node<'_>]) -> Result<AnySpec> {
    if let &[only] = run {
        return Ok(exact_spec(only));
    }
    let (left, right) = run.split_at(run.len() / 2);
    by_halves(left)?.join(&by_halves(right)?, Join::Structure)
}
