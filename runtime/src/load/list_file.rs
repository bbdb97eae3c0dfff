//! The list of a file: its entries, set into the stored spec if it has one.

use foldhash::HashMap;

use super::entry::{Content, Entry};
use super::list::{Holding, KeyList, Keyed};
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::spec::{AnySpec, Layout, SpecNode};

/// By key, the position of each entry.
type EntryPositions<'a> = HashMap<&'a str, usize>;

impl<'a> KeyList<'a> {
    /// The stored spec, if there is one, must be of one value with just these tensors.
    pub(crate) fn of_file(entries: &'a [Entry], saved: Option<&'a AnySpec>) -> Result<Self> {
        let mut positions = EntryPositions::default();
        if saved.is_some() || entries.iter().any(|entry| entry.tied_to.is_some()) {
            positions.extend(entries.iter().map(|entry| &*entry.key).zip(0..));
        }
        if let Some(saved) = saved {
            return Self::of_value(saved).with_entries(entries, &positions);
        }
        let mut items = Vec::with_capacity(entries.len());
        for (position, entry) in entries.iter().enumerate() {
            items.push(Keyed {
                is_optional: entry.is_metadata || entry.content.is_optional(),
                ..Keyed::unsaved(&entry.key, holding(entries, position, &positions)?)
            });
        }
        Ok(Self { items })
    }

    /// Puts each entry in place of the value's tensor that has its key.
    fn with_entries(
        mut self,
        entries: &'a [Entry],
        positions: &EntryPositions<'_>,
    ) -> Result<Self> {
        let mut is_paired = vec![false; entries.len()];
        for index in 0..self.items.len() {
            let item = &self.items[index];
            let position = positions.get(&*item.key).filter(|&&at| !is_paired[at]);
            let entry = position.map(|&at| &entries[at]);
            check_saved(item, entry).map_err(|error| self.locate(index, error))?;
            if let (Holding::Tensor(..), Some(&position)) = (item.holds, position) {
                is_paired[position] = true;
                self.items[index].holds = holding(entries, position, positions)?;
            }
        }
        if let Some(position) = is_paired.iter().position(|is_paired| !is_paired) {
            let key = brief(&entries[position].key);
            bail!(Format, "expected a leaf for the tensor `{key}`, found none");
        }
        Ok(self)
    }
}

/// A tied entry is read from the position of its source.
fn holding<'a>(
    entries: &'a [Entry],
    position: usize,
    positions: &EntryPositions<'_>,
) -> Result<Holding<'a>> {
    let entry = &entries[position];
    let Some(source) = &entry.tied_to else {
        return Ok(Holding::Entry(entry, position));
    };
    match positions.get(&**source) {
        Some(&at) if entries[at].content == entry.content => Ok(Holding::Entry(entry, at)),
        _ => {
            let [source, key] = [source, &entry.key].map(brief);
            bail!(
                Invalid,
                "expected an entry `{source}` like `{key}`, found none"
            )
        }
    }
}

/// Holds an item of a stored spec to describing one value, and a tensor to the entry under its key.
fn check_saved(item: &Keyed<'_>, entry: Option<&Entry>) -> Result<()> {
    let expected = match item.holds {
        Holding::Part(spec) if !is_of_one_value(spec) => {
            bail!(
                Format,
                "expected the spec of one value, found {}",
                spec.title()
            )
        }
        Holding::Tensor(Layout::Dense, whole, _) if whole.dtype.is_none() || whole.is_dynamic() => {
            bail!(
                Format,
                "expected the spec of one value, found {}",
                brief(whole)
            )
        }
        Holding::Tensor(Layout::Dense, whole, _) => whole,
        Holding::Tensor(layout, whole, position) => &layout.parts(whole).swap_remove(position).1,
        _ => return Ok(()),
    };
    let Some(Entry { content, .. }) = entry else {
        bail!(
            Format,
            "expected a tensor `{}`, found none",
            brief(&item.key)
        );
    };
    let fits = |(dtype, dims)| expected.dtype == Some(dtype) && expected.shape.admits(dims);
    // The header of a shard that is absent is not known.
    if matches!(content, Content::Unreadable(_)) || content.layout().is_some_and(fits) {
        return Ok(());
    }
    let expected = brief(expected.clone().with_name(""));
    bail!(Format, "expected {expected}, found {content}")
}

fn is_of_one_value(spec: &AnySpec) -> bool {
    match &spec.0 {
        SpecNode::Leaf(Layout::Ragged(None), _)
        | SpecNode::Repeated(_)
        | SpecNode::Recursive(_) => false,
        SpecNode::Leaf(_, whole) => whole.dtype.is_some() && whole.shape.rank().is_some(),
        SpecNode::Static(_, value) => value.is_some(),
        SpecNode::Record(record) => record.variants.len() == 1,
        SpecNode::Map(map) => map.has_fixed_keys(),
        SpecNode::Option { none, some } => *none == some.is_none(),
        SpecNode::Shape(_) | SpecNode::Items(_) => true,
    }
}
