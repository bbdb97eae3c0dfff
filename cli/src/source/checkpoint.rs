//! All that a checkpoint holds, by key: its entries, and the statics that extype stores in its spec.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use extype::reflect::{Content, Entry, SpecView, Static};
use extype::{AnySpec, Checkpoint, DynTensor, Element, Result, Tensor};

pub struct Contents {
    pub checkpoint: Checkpoint,
    /// Each is a `Content::Scalar`, as `npz::save` would write it.
    pub statics: Vec<Entry>,
    /// By key, the name of each enum variant that has fields.
    pub variants: BTreeMap<String, String>,
}

impl Contents {
    pub fn of(checkpoint: Checkpoint) -> Self {
        let spec = checkpoint.spec();
        let mut contents = Self {
            checkpoint,
            statics: Vec::new(),
            variants: BTreeMap::new(),
        };
        if let Some(spec) = spec {
            contents.collect(&spec, None);
            contents.make_keys_unique();
        }
        contents
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.checkpoint.entries().iter().chain(&self.statics)
    }

    /// The tensors and scalars. A `None` or an empty container holds nothing, and most formats have no trace of one.
    pub fn values(&self, skip_unreadable: bool) -> Result<Vec<&Entry>> {
        for Entry { key, content, .. } in self.entries() {
            if let (Content::Unreadable(what), false) = (content, skip_unreadable) {
                let message = format!(
                    "expected `{key}` to be a tensor, found {what}; `--skip-unreadable` passes over it"
                );
                return Err(super::invalid(message).context(self.checkpoint.path().display()));
            }
        }
        Ok(self
            .entries()
            .filter(|entry| Layout::of(&entry.content).is_some())
            .collect())
    }

    pub fn read(&self, entry: &Entry) -> Result<DynTensor> {
        match &entry.content {
            Content::Scalar(value) => Ok(value.clone()),
            _ => self.checkpoint.read(&entry.key),
        }
    }

    /// `key` is `None` at the root, which differs from an empty key in a map.
    fn collect(&mut self, spec: &AnySpec, key: Option<&str>) {
        let below = |step: &dyn ToString| match key {
            Some(key) => format!("{key}.{}", step.to_string()),
            None => step.to_string(),
        };
        let own_key = key.unwrap_or_default();
        match SpecView::of(spec) {
            SpecView::Static(_, Some(value)) => self.add(own_key, to_scalar(value)),
            SpecView::Shape(shape) => self.add(own_key, Some(scalar(shape.to_string()))),
            SpecView::Record(variants) => {
                for (variant, fields) in variants {
                    if variant.record().is_enum() && fields.is_empty() {
                        self.add(own_key, Some(scalar(variant.name().to_owned())));
                    } else if variant.record().is_enum() {
                        // A variant that holds only another enum shares its key.
                        let names = self.variants.entry(own_key.into()).or_default();
                        *names = format!("{names} {}", variant.name()).trim_start().into();
                    }
                    for (member, field) in variant.members().zip(fields) {
                        self.collect(
                            field,
                            member.key().map(|step| below(&step)).as_deref().or(key),
                        );
                    }
                }
            }
            SpecView::Sequence(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.collect(item, Some(&below(&index))));
            }
            SpecView::Map { required, .. } => {
                required
                    .iter()
                    .for_each(|(name, item)| self.collect(item, Some(&below(name))));
            }
            SpecView::Optional {
                some: Some(inner), ..
            } => self.collect(inner, key),
            _ => {}
        }
    }

    fn add(&mut self, key: &str, value: Option<DynTensor>) {
        self.statics
            .extend(value.map(|value| Entry::new(key, Content::Scalar(value))));
    }

    /// Two places can have one dotted path. The later gets a suffix, as a tensor does.
    fn make_keys_unique(&mut self) {
        let mut taken: HashSet<String> = self
            .checkpoint
            .entries()
            .iter()
            .map(|entry| entry.key.clone())
            .collect();
        for entry in &mut self.statics {
            let path = entry.key.clone();
            let mut suffix = 1;
            while !taken.insert(entry.key.clone()) {
                suffix += 1;
                entry.key = format!("{path}#{suffix}");
            }
        }
    }
}

fn scalar(element: impl Element) -> DynTensor {
    Tensor::scalar(element).into()
}

fn to_scalar(value: Static<'_>) -> Option<DynTensor> {
    let text = || scalar(value.to_string());
    Some(match value {
        Static::Unit | Static::Opaque { .. } => return None,
        Static::Bool(flag) => scalar(flag),
        Static::F32(number) => scalar(number),
        Static::F64(number) => scalar(number),
        Static::DType(dtype) => scalar(dtype.long_name().to_owned()),
        Static::Int(number) => {
            let narrow = i64::try_from(number)
                .map(scalar)
                .or_else(|_| u64::try_from(number).map(scalar));
            narrow.unwrap_or_else(|_| text())
        }
        _ => text(),
    })
}

/// What the header says of a tensor or a scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout<'a> {
    pub dtype: &'static str,
    pub dims: &'a [usize],
    /// Of one element; 0 for strings.
    bits: usize,
}

impl<'a> Layout<'a> {
    pub fn of(content: &'a Content) -> Option<Self> {
        let (dtype, dims) = match content {
            Content::Tensor(spec) => (spec.dtype()?, spec.shape().as_fully_defined()?),
            Content::Scalar(value) => (value.dtype(), value.dims()),
            Content::Packed { dtype, bits, dims } => {
                return Some(Self {
                    dtype,
                    dims,
                    bits: (*bits).into(),
                });
            }
            _ => return None,
        };
        Some(Self {
            dtype: dtype.name(),
            dims,
            bits: 8 * dtype.size_in_bytes().unwrap_or(0),
        })
    }

    pub fn elements(self) -> u64 {
        self.dims
            .iter()
            .fold(1, |count: u64, &size| count.saturating_mul(size as u64))
    }

    pub fn bytes(self) -> u64 {
        self.elements().saturating_mul(self.bits as u64) / 8
    }
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.dims)
    }
}

pub fn bytes_of(entry: &Entry) -> u64 {
    Layout::of(&entry.content).map_or(0, Layout::bytes)
}

/// `f32[2, 3]`, a scalar's value, or what else is there.
pub fn describe(content: &Content) -> String {
    match (content, Layout::of(content)) {
        (Content::Scalar(value), _) => crate::elements::show_scalar(value),
        (_, Some(layout)) => layout.to_string(),
        (Content::Unreadable(what), _) => what.clone(),
        (Content::None, _) => "None".into(),
        _ => "empty".into(),
    }
}
