use std::collections::HashMap;

use super::nodes::{LATEST_VERSION, StoredLeaf, StoredNode, StoredSpec, check_nesting};
use super::shapes;
use super::types::StoredType;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::scalar::{Static, StaticRef};
use crate::base::text::brief;
use crate::spec::{AnySpec, Declaration, Layout, Shared, SpecNode};

struct SpecWriter<'a> {
    stored: StoredSpec,
    positions: HashMap<&'a Shared<Declaration>, usize>,
}

impl StoredSpec {
    pub(crate) fn from_spec(spec: &AnySpec) -> Result<Self> {
        let stored = Self {
            version: LATEST_VERSION,
            types: Vec::new(),
            nodes: Vec::new(),
        };
        let mut writer = SpecWriter {
            stored,
            positions: HashMap::new(),
        };
        writer.write(spec, 0)?;
        writer
            .stored
            .types
            .iter()
            .try_for_each(StoredType::check_limits)?;
        Ok(writer.stored)
    }
}

impl<'a> SpecWriter<'a> {
    fn write(&mut self, spec: &'a AnySpec, depth: usize) -> Result<()> {
        check_nesting(depth)?;
        let node = self.node(spec)?;
        self.stored.nodes.push(node);
        spec.try_children(|_, child| self.write(child, depth + 1))
    }

    /// The position of a type among the stored ones. A new type is added.
    fn position_of(&mut self, declaration: &'a Shared<Declaration>) -> usize {
        let next = self.stored.types.len();
        let position = *self.positions.entry(declaration).or_insert(next);
        if position == next {
            self.stored.types.push(StoredType::store(declaration));
        }
        position
    }

    fn node(&mut self, spec: &'a AnySpec) -> Result<StoredNode> {
        Ok(match &spec.0 {
            SpecNode::Leaf(layout, spec) => {
                let leaf = StoredLeaf {
                    dtype: spec.dtype.map_or("any", DType::name).into(),
                    shape: shapes::store(&spec.shape)?,
                    ragged_rank: None,
                    name: spec.name.to_string(),
                    optional: spec.optional,
                };
                match *layout {
                    Layout::Dense => StoredNode::Tensor(leaf),
                    Layout::Ragged(ragged_rank) => StoredNode::Ragged(StoredLeaf {
                        ragged_rank,
                        ..leaf
                    }),
                    Layout::Sparse => StoredNode::Sparse(leaf),
                }
            }
            SpecNode::Shape(shape) => StoredNode::Shape(shapes::store(shape)?),
            SpecNode::Static(ty, value) => StoredNode::Static {
                r#type: ty.name().into(),
                value: value
                    .as_ref()
                    .map(|value| static_text(value.as_ref()))
                    .transpose()?,
            },
            SpecNode::Record(record) => {
                let declaration = &record.declaration;
                let position = self.position_of(declaration);
                if !declaration.is_enum {
                    return Ok(StoredNode::Struct(position));
                }
                let variants = record
                    .variants
                    .iter()
                    .map(|(at, _)| declaration.variants[*at].name.to_string());
                StoredNode::Enum {
                    r#type: position,
                    variants: variants.collect(),
                }
            }
            SpecNode::Items(items) => StoredNode::Items(items.len()),
            SpecNode::Repeated(_) => StoredNode::Repeated {},
            SpecNode::Map(map) => StoredNode::Map {
                key_type: map.key.name().into(),
                keys: map
                    .entries
                    .iter()
                    .map(|entry| Static::of_key(entry.key.as_ref()).to_string())
                    .collect(),
                optional: (0..map.entries.len())
                    .filter(|&at| map.entries[at].optional)
                    .collect(),
                others: map.others.is_some(),
            },
            SpecNode::Option { none, some } => StoredNode::Option {
                none: *none,
                some: some.is_some(),
            },
            SpecNode::Recursive(name) => StoredNode::Recursive(name.to_string()),
        })
    }
}

/// Values are text, because JSON's numbers hold neither NaN nor 128 bits.
fn static_text(value: StaticRef<'_>) -> Result<String> {
    if matches!(value, StaticRef::Opaque(..)) {
        bail!(
            Unsupported,
            "expected an opaque field to equal its `default` when stored, found {}",
            brief(value)
        );
    }
    Ok(Static::of(value).to_string())
}
