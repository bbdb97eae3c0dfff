//! The list step: all that a file or a value holds, each thing under its dotted key.
//!
//! Another program's file lists its entries and no more. A value, and a file that stores the spec
//! of one, also list their statics and every struct, enum, `Option` and container, each before what
//! it holds:
//!
//! ```text
//! key              holds                       parent
//! ""               the struct Model
//! "layers"         a sequence of 1             Model
//! "layers.0"       the struct Linear           the sequence
//! "layers.0.bias"  None                        Linear
//! "layers.0.w"     a tensor                    Linear
//! ```
//!
//! Keys alone can be ambiguous. A `Some` has the key of its content, a flattened field that of its
//! owner, and a map's key may hold dots. The parents tell those apart.

use std::fmt::Write;

use foldhash::HashMap;

use super::entry::{Content, Entry};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::key::KeyRef;
use crate::base::path::Path;
use crate::base::scalar::{Static, StaticRef, StaticType};
use crate::base::text::{Name, brief};
use crate::spec::{AnySpec, Layout, SpecNode, SpecStep, TensorSpec};

/// One thing under its key.
#[derive(Clone)]
pub(crate) struct Keyed<'a> {
    pub(crate) key: Name,
    pub(crate) holds: Holding<'a>,
    /// The position of what holds it in a value. It is `None` for the root, and for another
    /// program's key.
    pub(super) parent: Option<usize>,
    /// The way from the parent.
    pub(super) step: Option<SpecStep<'a>>,
    /// How many of the items after it lie inside it.
    pub(super) descendants: usize,
    /// The Rust name of the flattened field that it is. Such fields all have their owner's key.
    pub(super) flattened: Option<&'a Name>,
    /// Whether the type need not take it.
    pub(super) is_optional: bool,
}

/// What is under a key.
#[derive(Clone, Copy)]
pub(crate) enum Holding<'a> {
    /// A part of a value that is not one tensor: a static, or something that holds other parts.
    Part(&'a AnySpec),
    /// A tensor of a value, of which only the spec is known: its leaf, and its position in the
    /// leaf.
    Tensor(Layout, &'a TensorSpec, usize),
    /// A tensor of the value that fills: its position among that value's, and its leaf.
    Given(usize, &'a TensorSpec),
    /// An entry of the file, and the position to read. For a tied entry that is another's.
    Entry(&'a Entry, usize),
    /// An option has removed it.
    Nothing,
}

impl<'a> Keyed<'a> {
    pub(super) fn unsaved(key: &str, holds: Holding<'a>) -> Self {
        Self {
            key: key.into(),
            holds,
            parent: None,
            step: None,
            descendants: 0,
            flattened: None,
            is_optional: false,
        }
    }

    /// Whether it holds no other item. Only these are keys to the user.
    pub(super) fn is_end(&self) -> bool {
        self.descendants == 0 && !matches!(self.holds, Holding::Nothing)
    }

    pub(super) fn part(&self) -> Option<&'a AnySpec> {
        match self.holds {
            Holding::Part(spec) => Some(spec),
            _ => None,
        }
    }

    pub(super) fn content(&self) -> Option<&'a Content> {
        match self.holds {
            Holding::Entry(entry, _) => Some(&entry.content),
            _ => None,
        }
    }

    pub(super) fn is_metadata(&self) -> bool {
        matches!(self.holds, Holding::Entry(entry, _) if entry.is_metadata)
    }

    pub(super) fn holds_tensors(&self) -> bool {
        match self.holds {
            Holding::Part(spec) => holds_tensors(spec),
            Holding::Entry(entry, _) => {
                matches!(
                    entry.content,
                    Content::Tensor(_) | Content::Packed { .. } | Content::Quantized { .. }
                )
            }
            Holding::Tensor(..) | Holding::Given(..) => true,
            Holding::Nothing => false,
        }
    }
}

pub(super) fn holds_tensors(spec: &AnySpec) -> bool {
    spec.any_within(&|node| matches!(node, SpecNode::Leaf(..)))
}

/// The name of the variant, if the spec is that of an enum's value.
pub(super) fn variant_of(spec: &AnySpec) -> Option<&str> {
    let SpecNode::Record(record) = &spec.0 else {
        return None;
    };
    let (index, _) = record.variants.first()?;
    let name = &record.declaration.variants[*index].name;
    record.declaration.is_enum.then_some(name)
}

/// Items in the order of leaves.
#[derive(Default)]
pub(crate) struct KeyList<'a> {
    pub(crate) items: Vec<Keyed<'a>>,
}

impl<'a> KeyList<'a> {
    /// The keys of the value that has this exact spec.
    pub(crate) fn of_value(spec: &'a AnySpec) -> Self {
        let mut list = Self::default();
        list.add_value(spec);
        list
    }

    /// Appends the keys of a value.
    pub(super) fn add_value(&mut self, spec: &'a AnySpec) {
        self.add(
            &mut String::new(),
            Keyed::unsaved("", Holding::Nothing),
            spec,
        );
    }

    /// Adds `item`, which lacks its key and content, and all below it. In `key` each segment has a
    /// dot before it, so that the root differs from a map's empty key.
    fn add(&mut self, key: &mut String, mut item: Keyed<'a>, spec: &'a AnySpec) {
        let index = self.items.len();
        let flattened = item.flattened;
        item.key = key.get(1..).unwrap_or_default().into();
        item.holds = match &spec.0 {
            SpecNode::Leaf(Layout::Dense, whole) if whole.name.is_empty() => {
                item.holds = Holding::Tensor(Layout::Dense, whole, 0);
                return self.items.push(item);
            }
            _ => Holding::Part(spec),
        };
        self.items.push(item);
        let child = |key: &str, holds| Keyed {
            parent: Some(index),
            ..Keyed::unsaved(key, holds)
        };

        if let SpecNode::Leaf(layout, whole) = &spec.0 {
            // A leaf has a name where its own key was taken when it was saved.
            let start = match whole.name.as_str() {
                "" => key.clone(),
                name => format!(".{name}"),
            };
            for (position, (segments, _)) in layout.parts(whole).into_iter().enumerate() {
                let key = match Path::default().with(segments, |path| path.to_dotted()) {
                    rest if rest.is_empty() => start.clone(),
                    rest => format!("{start}.{rest}"),
                };
                let holds = Holding::Tensor(*layout, whole, position);
                self.items.push(child(&key[1..], holds));
            }
        }
        let len = key.len();
        spec.for_each_child(|step, spec| {
            let item = Keyed {
                step: Some(step),
                flattened: extend_key(key, step, flattened),
                ..child("", Holding::Nothing)
            };
            self.add(key, item, spec);
            key.truncate(len);
        });

        let descendants = self.items.len() - index - 1;
        let item = &mut self.items[index];
        item.descendants = descendants;
        item.is_optional = descendants > 0 || !says_something(spec);
    }

    /// The key of each tensor of a value.
    pub(crate) fn tensor_keys(&self) -> impl Iterator<Item = &str> {
        let tensors = self
            .items
            .iter()
            .filter(|item| matches!(item.holds, Holding::Tensor(..)));
        tensors.map(|item| &*item.key)
    }

    /// The key of each leaf of a value. The tensors of a ragged or sparse one lie under it.
    #[cfg(feature = "safetensors")]
    pub(crate) fn leaf_keys(&self) -> impl Iterator<Item = &str> {
        let is_leaf = |item: &&Keyed<'_>| {
            matches!(
                item.holds,
                Holding::Tensor(Layout::Dense, ..) | Holding::Part(AnySpec(SpecNode::Leaf(..)))
            )
        };
        self.items.iter().filter(is_leaf).map(|item| &*item.key)
    }

    /// The positions of the items that the one at `index` holds itself.
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        let last = index + self.items[index].descendants;
        let inside = move |child: usize| (child <= last).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| {
            inside(child + self.items[child].descendants + 1)
        })
    }

    /// The steps from an item out to the root.
    fn steps_out(&self, index: usize) -> impl Iterator<Item = SpecStep<'a>> {
        let positions = std::iter::successors(Some(index), |&index| self.items[index].parent);
        positions.filter_map(|index| self.items[index].step)
    }

    pub(super) fn path_of(&self, index: usize) -> Path {
        let mut path = Path::default();
        let segments = self.steps_out(index).filter_map(SpecStep::segment);
        segments.for_each(|segment| path.push_front(segment));
        path
    }

    /// Gives an error the path of an item.
    pub(crate) fn locate(&self, index: usize, error: Error) -> Error {
        self.steps_out(index)
            .fold(error, |error, step| step.locate(error))
    }

    /// Refuses two tensors of a value that have one key.
    pub(crate) fn check_distinct(&self) -> Result<()> {
        let mut seen = HashMap::default();
        seen.reserve(self.items.len());
        for (index, Keyed { key, holds, .. }) in self.items.iter().enumerate() {
            if let Holding::Tensor(..) = holds
                && let Some(first) = seen.insert(key, index)
            {
                let first = self.path_of(first);
                let found = format!("`{}`, which also names {}", brief(key), first.brief(""));
                let error = Error::mismatch(ErrorKind::Structure, "a name of its own", found);
                return Err(self.locate(index, error));
            }
        }
        Ok(())
    }

    /// An entry for each tensor, static, `None`, empty container and variant, with its position.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, Entry)> {
        let entry = |item: &Keyed<'_>| match item.holds {
            Holding::Entry(entry, _) => Some(entry.clone()),
            Holding::Tensor(layout, whole, position) => {
                let (_, spec) = layout.parts(whole).swap_remove(position);
                Some(Entry::new(&*item.key, Content::Tensor(spec)))
            }
            _ => Some(Entry::new(&*item.key, content_of(item)?)),
        };
        let items = self.items.iter().enumerate();
        items.filter_map(move |(index, item)| Some((index, entry(item)?)))
    }
}

/// Appends a step to a key, and says which flattened field the step leads to.
fn extend_key<'a>(
    key: &mut String,
    step: SpecStep<'a>,
    flattened: Option<&'a Name>,
) -> Option<&'a Name> {
    // Writing to a string cannot fail.
    let _ = match step {
        SpecStep::Field {
            record,
            variant,
            index,
        } => {
            let field = &record.declaration.variants[variant].fields[index];
            match &field.stored {
                Some(name) => key.write_char('.').and(key.write_str(name)),
                None if field.name.is_empty() => return flattened,
                None => return Some(&field.name),
            }
        }
        SpecStep::Index(index) => write!(key, ".{index}"),
        SpecStep::Key(entry) => match entry.key.as_ref() {
            KeyRef::Int(number) => write!(key, ".{number}"),
            KeyRef::Str(text) => key.write_char('.').and(key.write_str(text)),
        },
        SpecStep::Every | SpecStep::Inner { .. } => return flattened,
    };
    None
}

/// Whether a load would lose something if it dropped this part, which has no children.
fn says_something(spec: &AnySpec) -> bool {
    match spec.0 {
        SpecNode::Static(ty, _) => ty != StaticType::Unit && ty != StaticType::Opaque,
        SpecNode::Shape(_) => true,
        _ => variant_of(spec).is_some(),
    }
}

/// A part as a format that has only keys would hold it. It is `None` where its children say it all.
fn content_of(item: &Keyed<'_>) -> Option<Content> {
    let spec = item.part()?;
    Some(match (&spec.0, variant_of(spec)) {
        (_, Some(name)) if item.is_end() => Content::Scalar(Static::Str(name).to_tensor()?),
        (_, Some(name)) => Content::Variant(name.into()),
        (SpecNode::Static(_, Some(value)), _) => match value.as_ref() {
            StaticRef::Unit | StaticRef::Default => return None,
            StaticRef::Opaque(..) => {
                Content::Literal("an opaque field that differs from its `default`".into())
            }
            value => {
                let literal = || Content::Literal(value.to_string());
                Static::of(value)
                    .to_tensor()
                    .map_or_else(literal, Content::Scalar)
            }
        },
        (SpecNode::Shape(shape), _) => Content::Literal(format!("the shape {shape}")),
        // The key of a flattened field is its owner's, which is not empty just because the field
        // is.
        _ if !item.is_end() || item.flattened.is_some() => return None,
        (SpecNode::Option { .. }, _) => Content::None,
        _ if item.parent.is_none() => return None,
        _ => Content::Empty,
    })
}
