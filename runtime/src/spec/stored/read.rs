use std::collections::HashMap;
use std::sync::Arc;

use super::nodes::{StoredLeaf, StoredNode, StoredSpec, check_nesting};
use super::shapes;
use super::types::StoredType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::OwnedSegment;
use crate::base::scalar::{Key, OwnedStatic, Static, StaticType};
use crate::base::text::{Name, brief};
use crate::spec::{
    AnySpec, Declaration, Layout, MapSpec, RecordSpec, Shared, SpecEntry, SpecNode, TensorSpec,
};
use crate::tensor::check_rank;

struct SpecReader {
    types: Vec<Arc<Declaration>>,
    /// By the position of the type and the name of the variant.
    variants: HashMap<(usize, Name), usize>,
    nodes: std::vec::IntoIter<StoredNode>,
    enclosing_types: Vec<Name>,
}

impl StoredSpec {
    pub(crate) fn into_spec(self) -> Result<AnySpec> {
        let types = self
            .types
            .into_iter()
            .map(|stored| StoredType::restore(stored).map(Arc::new));
        let types: Vec<Arc<Declaration>> = types.collect::<Result<_>>()?;
        let mut variants = HashMap::new();
        for (position, ty) in types.iter().enumerate() {
            for (at, variant) in ty.variants.iter().enumerate() {
                variants.insert((position, variant.name.clone()), at);
            }
        }
        let mut reader = SpecReader {
            types,
            variants,
            nodes: self.nodes.into_iter(),
            enclosing_types: Vec::new(),
        };
        let spec = reader.read(0)?;
        match reader.nodes.len() {
            0 => Ok(spec),
            extra => bail!(
                Format,
                "expected the nodes to end with the spec, found {extra} more"
            ),
        }
    }
}

fn wrong(expected: impl std::fmt::Display, found: &str) -> Error {
    Error::mismatch(
        ErrorKind::Format,
        expected,
        brief(format_args!("{found:?}")),
    )
}

impl SpecReader {
    fn read(&mut self, depth: usize) -> Result<AnySpec> {
        check_nesting(depth)?;
        let Some(node) = self.nodes.next() else {
            bail!(Format, "expected a node, found the end of the list")
        };
        Ok(AnySpec(match node {
            StoredNode::Tensor(leaf) => read_leaf(Layout::Dense, leaf)?,
            StoredNode::Ragged(mut leaf) => {
                // `read_leaf` refuses a `ragged_rank` that is left on the leaf.
                let ragged_rank = leaf.ragged_rank.take();
                ragged_rank.map(check_rank).transpose()?;
                read_leaf(Layout::Ragged(ragged_rank), leaf)?
            }
            StoredNode::Sparse(leaf) => read_leaf(Layout::Sparse, leaf)?,
            StoredNode::Shape(axes) => SpecNode::Shape(shapes::restore(axes)?),
            StoredNode::Static { r#type, value } => {
                let ty = static_type(&r#type)?;
                let parse = |text: String| {
                    parse_static(ty, &text)
                        .ok_or_else(|| wrong(format_args!("a value of {type}"), &text))
                };
                SpecNode::Static(ty, value.map(parse).transpose()?)
            }
            StoredNode::Struct(position) => self.record(position, None, depth)?,
            StoredNode::Enum { r#type, variants } => self.record(r#type, Some(variants), depth)?,
            StoredNode::Items(count) => SpecNode::Items(
                (0..count)
                    .map(|at| self.child(OwnedSegment::Index(at), depth))
                    .collect::<Result<_>>()?,
            ),
            StoredNode::Repeated {} => {
                SpecNode::Repeated(self.child(OwnedSegment::Every, depth)?.into())
            }
            StoredNode::Map {
                key_type,
                keys,
                optional,
                others,
            } => self.map(static_type(&key_type)?, &keys, &optional, others, depth)?,
            StoredNode::Option {
                none: false,
                some: false,
            } => {
                bail!(Format, "expected `none` or `some`, found neither")
            }
            StoredNode::Option { none, some } => SpecNode::Option {
                none,
                some: some
                    .then(|| self.read(depth + 1))
                    .transpose()?
                    .map(Arc::new),
            },
            StoredNode::Recursive(name) if self.enclosing_types.iter().any(|ty| *ty == name) => {
                SpecNode::Recursive(name.into())
            }
            StoredNode::Recursive(name) => {
                return Err(wrong("the name of an enclosing type", &name));
            }
        }))
    }

    fn child(&mut self, segment: OwnedSegment, depth: usize) -> Result<AnySpec> {
        self.read(depth + 1).map_err(|error| error.under(segment))
    }

    fn record(
        &mut self,
        position: usize,
        names: Option<Vec<String>>,
        depth: usize,
    ) -> Result<SpecNode> {
        let Some(declaration) = self
            .types
            .get(position)
            .filter(|ty| ty.is_enum == names.is_some())
            .cloned()
        else {
            let kind = if names.is_some() {
                "an enum"
            } else {
                "a struct"
            };
            bail!(
                Format,
                "expected the position of {kind} among {} types, found {position}",
                self.types.len()
            );
        };
        let mut record = RecordSpec {
            declaration: Shared::Owned(declaration.clone()),
            variants: Default::default(),
        };
        self.enclosing_types.push(declaration.name.clone());
        for name in names.unwrap_or_else(|| vec![String::new()]) {
            let at = self
                .variants
                .get(&(position, name.as_str().into()))
                .copied();
            let Some(at) = at.filter(|at| record.variants.last().is_none_or(|(last, _)| last < at))
            else {
                return Err(wrong(
                    format_args!("variants of {} in their order", brief(&declaration.name)),
                    &name,
                ));
            };
            let fields = (0..declaration.variants[at].fields.len()).map(|index| {
                self.read(depth + 1)
                    .map_err(|error| declaration.locate(at, index, error))
            });
            record.variants.push((at, fields.collect::<Result<_>>()?));
        }
        self.enclosing_types.pop();
        if record.variants.is_empty() && !declaration.variants.is_empty() {
            bail!(
                Format,
                "expected at least one variant of {}, found none",
                brief(&declaration.name)
            );
        }
        Ok(SpecNode::Record(record))
    }

    fn map(
        &mut self,
        ty: StaticType,
        keys: &[String],
        optional: &[usize],
        others: bool,
        depth: usize,
    ) -> Result<SpecNode> {
        if parse_key(ty, "0").is_none() {
            return Err(wrong("a string or integer key type", ty.name()));
        }
        let mut entries: Vec<SpecEntry> = Vec::new();
        for text in keys {
            let key =
                parse_key(ty, text).filter(|key| entries.last().is_none_or(|last| last.key < *key));
            let key = key.ok_or_else(|| {
                wrong(format_args!("{} keys in ascending order", ty.name()), text)
            })?;
            entries.push(SpecEntry {
                spec: self.child(OwnedSegment::Key(key.clone()), depth)?,
                key,
                optional: false,
            });
        }
        for &at in optional {
            match entries.get_mut(at) {
                Some(entry) => entry.optional = true,
                None => bail!(
                    Format,
                    "expected the position of one of {} keys, found {at}",
                    keys.len()
                ),
            }
        }
        let others = others
            .then(|| self.child(OwnedSegment::Every, depth))
            .transpose()?
            .map(Arc::new);
        Ok(SpecNode::Map(MapSpec::new(ty, entries.into(), others)))
    }
}

fn read_leaf(layout: Layout, leaf: StoredLeaf) -> Result<SpecNode> {
    if let Some(rank) = leaf.ragged_rank {
        bail!(
            Format,
            "expected no `ragged_rank` on this kind of tensor, found {rank}"
        );
    }
    let dtype = (leaf.dtype != "any")
        .then(|| leaf.dtype.parse())
        .transpose()?;
    let spec = TensorSpec::of(dtype, shapes::restore(leaf.shape)?);
    Ok(SpecNode::Leaf(
        layout,
        spec.with_name(leaf.name).with_optional(leaf.optional),
    ))
}

fn static_type(name: &str) -> Result<StaticType> {
    StaticType::from_name(name).ok_or_else(|| wrong("the type of a static value", name))
}

fn parse_key(ty: StaticType, text: &str) -> Option<Key> {
    Static::parse(text, ty).ok()?.to_key()
}

fn parse_static(ty: StaticType, text: &str) -> Option<OwnedStatic> {
    Static::parse(text, ty).ok()?.to_owned_static()
}
