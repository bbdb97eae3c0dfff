//! From each kind of file to the types that it needs.

mod columns;
mod dotted;
mod nulls;
mod saved;
mod slots;

use std::collections::HashMap;

use extype::reflect::{Content, Entry};
use extype::{Checkpoint, DType, Result};

pub(super) use self::columns::dataset;
pub(super) use self::slots::model;
use super::render::literal;
use super::sizes::Guesses;
use super::types::{Container, LeafKind, Size, Type};
use super::{Plan, config};
use crate::source::checkpoint;

pub(super) fn checkpoint(checkpoint: &Checkpoint, name: &str, exact: bool) -> Result<Plan> {
    crate::source::refuse_shard(checkpoint)?;
    let mut notes = Vec::new();
    let mut loader = String::from("extype::Loader::new()");
    let root = match checkpoint.spec() {
        Some(spec) => saved::SpecReader { exact }
            .type_of(&spec)
            .map_err(|error| error.context(checkpoint.path().display()))?,
        None => {
            for Entry { key, content, .. } in checkpoint.entries() {
                if let Content::Unreadable(what) = content {
                    notes.push(format!("Left out: {}, which is {what}.", literal(key)));
                    loader += &leaving_out(key);
                }
            }
            let leaves = checkpoint
                .entries()
                .iter()
                .filter_map(|entry| Some((&*entry.key, leaf(&entry.content)?)));
            dotted::KeyReader { exact }.checkpoint(leaves)
        }
    };
    notes.insert(0, format!("Load it with `{loader}.load::<{name}>(path)`."));
    let guesses = (!exact).then(|| {
        Guesses::new(
            config::size_names(checkpoint.path()),
            width(checkpoint.entries()),
        )
    });
    Ok(Plan {
        roots: vec![(name.into(), root)],
        notes,
        guesses,
    })
}

/// The option of a `Loader` that passes over this key, and over no key that the types take.
fn leaving_out(key: &str) -> String {
    // In the pattern of `ignore`, these would stand for other keys too.
    if key.split('.').any(|step| matches!(step, "*" | "**")) {
        return ".ignore_unused()".into();
    }
    format!(".ignore({})", literal(key))
}

fn leaf(content: &Content) -> Option<Type> {
    let dense = |dtype, dims: &[usize]| {
        Type::tensor(
            LeafKind::Dense,
            dtype,
            Some(dims.iter().copied().map(Size::Fixed).collect()),
        )
    };
    Some(match content {
        Content::Tensor(spec) => dense(spec.dtype(), spec.shape().as_fully_defined()?),
        Content::Packed { bits, dims, .. } => {
            dense(Some(DType::U8), &dims_of_bytes((*bits).into(), dims))
        }
        Content::Scalar(value) => {
            primitive(value.dtype()).map_or(dense(Some(value.dtype()), &[]), Type::Static)
        }
        Content::None => Type::Unknown.optional(),
        Content::Empty => Type::Unknown.repeated(Container::Vec(None)),
        _ => return None,
    })
}

/// Packed floats load as bytes: the last axis counts them, or the only axis does if a row ends within one.
fn dims_of_bytes(bits: usize, dims: &[usize]) -> Vec<usize> {
    match dims {
        _ if bits == 8 => dims.to_vec(),
        [outer @ .., last] if last.saturating_mul(bits).is_multiple_of(8) => {
            [outer, &[last.saturating_mul(bits) / 8]].concat()
        }
        _ => vec![dims.iter().product::<usize>().saturating_mul(bits) / 8],
    }
}

/// The static that holds one element, where Rust has such a type.
fn primitive(dtype: DType) -> Option<&'static str> {
    match dtype {
        DType::String => Some("String"),
        DType::F32 | DType::F64 => Some(dtype.name()),
        _ => crate::elements::is_whole(dtype).then(|| dtype.name()),
    }
}

/// The size that most tensors have on some axis, if there is one.
fn width(entries: &[Entry]) -> Option<usize> {
    let mut counts = HashMap::<usize, usize>::new();
    let layouts = Vec::from_iter(
        entries
            .iter()
            .filter_map(|entry| checkpoint::Layout::of(&entry.content)),
    );
    for layout in &layouts {
        for (axis, &size) in layout.dims.iter().enumerate() {
            *counts.entry(size).or_default() +=
                usize::from(size > 1 && !layout.dims[..axis].contains(&size));
        }
    }
    let (size, count) = counts
        .into_iter()
        .max_by_key(|&(size, count)| (count, size))?;
    (count > 2 && 2 * count > layouts.len()).then_some(size)
}
