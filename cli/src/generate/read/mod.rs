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
use super::backend::TensorCrate;
use super::config::ModelConfig;
use super::render::literal;
use super::sizes::Guesses;
use super::types::{Container, LeafKind, Size, Type};
use super::{Plan, attention};
use crate::source::checkpoint;

pub(super) fn checkpoint(
    checkpoint: &Checkpoint,
    name: &str,
    exact: bool,
    tensor: Option<TensorCrate>,
) -> Result<Plan> {
    crate::source::refuse_shard(checkpoint)?;
    let mut notes = Vec::new();
    let mut loader = String::from("extype::Loader::new()");
    let config = ModelConfig::of(checkpoint);
    let mut entries = checkpoint.entries().to_vec();
    entries.retain(|entry| !entry.is_metadata);
    let root = match checkpoint.spec() {
        Some(spec) => saved::SpecReader { exact }
            .type_of(&spec)
            .map_err(|error| error.context(checkpoint.path().display()))?,
        None => {
            for Entry { key, content, .. } in &entries {
                if let Content::Unreadable(what) = content {
                    notes.push(format!("Left out: {}, which is {what}.", literal(key)));
                    loader += &leaving_out(key);
                }
            }
            let is_quantised = entries
                .iter()
                .any(|entry| matches!(entry.content, Content::Quantized { .. }));
            // GGUF keeps its norms in f32 beside matrices of 16 bits, and candle computes in one dtype.
            let is_half = |entry: &Entry| matches!(&entry.content, Content::Tensor(spec) if matches!(spec.dtype(), Some(DType::F16 | DType::BF16)));
            let mixes_floats = checkpoint.entries().iter().any(|entry| entry.is_metadata)
                && entries.iter().any(is_half);
            loader += match tensor.is_some_and(TensorCrate::has_open_dtypes) {
                true if is_quantised || mixes_floats => ".floats(extype::DType::F32)",
                false if is_quantised => ".cast_floats()",
                _ => "",
            };
            let named_axes = attention::named_axes(if exact { &[] } else { &entries }, &config);
            let leaves = entries.iter().filter_map(|Entry { key, content, .. }| {
                Some((
                    &**key,
                    leaf(content, named_axes.get(key).copied(), is_quantised)?,
                ))
            });
            dotted::KeyReader { exact }.checkpoint(leaves)
        }
    };
    notes.insert(0, format!("Load it with `{loader}.load::<{name}>(path)`."));
    let guesses = (!exact).then(|| Guesses::new(config.size_names(&entries), width(&entries)));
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

/// In a file that `is_quantised`, all floats become `f32`, so that its layers stay alike.
fn leaf(content: &Content, named_axis: Option<(usize, &str)>, is_quantised: bool) -> Option<Type> {
    let size = |(axis, size)| match named_axis {
        Some((named, name)) if named == axis => Size::Label(name.into()),
        _ => Size::Fixed(size),
    };
    let dense = |dtype: Option<DType>, dims: &[usize]| {
        let dtype = dtype.map(|dtype| {
            if is_quantised && dtype.is_float() {
                DType::F32
            } else {
                dtype
            }
        });
        Type::tensor(
            LeafKind::Dense,
            dtype,
            Some(dims.iter().copied().enumerate().map(size).collect()),
        )
    };
    Some(match content {
        Content::Tensor(spec) => dense(spec.dtype(), spec.shape().as_fully_defined()?),
        Content::Packed { bits, dims, .. } => {
            dense(Some(DType::U8), &dims_of_bytes((*bits).into(), dims))
        }
        Content::Quantized { dims, .. } => dense(Some(DType::F32), dims),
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
