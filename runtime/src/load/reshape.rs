//! The reshape step: `split`, `join` and `transpose` replace entries of a file's list by others.
//!
//! It sees only headers. Each new entry gets a position past the file's, and a [`Recipe`].

use std::collections::HashMap;

use super::entry::{Content, Entry};
use super::list::{Holding, KeyList, Keyed};
use super::loader::{KeyReshape, ReshapeKind};
use super::recipes::{Recipe, Recipes};
use super::report::{quoted, wider_pattern};
use crate::base::dotted;
use crate::base::dtype::DType;
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DimVec, concat_dims};

/// A tensor of the file, or one that an option has made.
struct ReshapeSlot {
    entry: Entry,
    position: usize,
    /// The item of the list that has its key.
    item: Option<usize>,
    is_replaced: bool,
}

/// The file's tensors after the options. A list borrows its entries, so this outlives the list.
#[derive(Default)]
pub(super) struct Reshaped {
    slots: Vec<ReshapeSlot>,
    /// The slots that are not replaced.
    by_key: HashMap<String, usize>,
    pub(super) recipes: Recipes,
    /// What is wrong with the options.
    pub(super) faults: Vec<String>,
}

impl Reshaped {
    pub(super) fn new(list: &KeyList<'_>, options: &[KeyReshape]) -> Self {
        let mut reshaped = Self::default();
        if options.is_empty() {
            return reshaped;
        }
        for (index, item) in list.items.iter().enumerate() {
            if let Holding::Entry(entry, position) = item.holds {
                let entry = Entry {
                    key: item.key.to_string(),
                    ..entry.clone()
                };
                reshaped.add(entry, position, Some(index));
            }
        }
        let positions = reshaped.slots.iter().map(|slot| slot.position + 1);
        reshaped.recipes = Recipes::after(positions.max().unwrap_or(0));
        for option in options {
            if let Err(fault) = reshaped.apply(option) {
                let title = option.title();
                reshaped.faults.push(format!("{title} {fault}"));
            }
        }
        reshaped
    }

    fn add(&mut self, entry: Entry, position: usize, item: Option<usize>) {
        self.by_key.insert(entry.key.clone(), self.slots.len());
        self.slots.push(ReshapeSlot {
            entry,
            position,
            item,
            is_replaced: false,
        });
    }

    fn apply(&mut self, option: &KeyReshape) -> Result<(), String> {
        let (Some(first), false) = (option.from.first(), option.to.is_empty()) else {
            return Err("needs at least one part".into());
        };
        let differs = |other: &&String| !dotted::wildcards(other).eq(dotted::wildcards(first));
        if let Some(other) = option.from.iter().chain(&option.to).find(differs) {
            return Err(format!("needs the same `*` and `**` in {other:?}"));
        }
        let present = self.slots.iter().filter(|slot| !slot.is_replaced);
        let keys = present.map(|slot| &*slot.entry.key);
        let matched: Vec<Vec<String>> = keys
            .clone()
            .filter_map(|key| dotted::captures(first, key))
            .collect();
        if matched.is_empty() {
            return Err(format!("matches no key{}", wider_pattern(first, keys)));
        }
        let outcomes = matched.iter().map(|captures| {
            let keys = |patterns: &[String]| {
                Vec::from_iter(patterns.iter().map(|key| dotted::fill(key, captures)))
            };
            self.replace(&keys(&option.from), keys(&option.to), &option.kind)
        });
        // The keys after a faulty one are still replaced, or the report would list them too.
        outcomes.fold(Ok(()), Result::and)
    }

    fn replace(
        &mut self,
        from: &[String],
        to: Vec<String>,
        kind: &ReshapeKind,
    ) -> Result<(), String> {
        let find = |key: &String| {
            let slot = self.by_key.get(key).copied();
            slot.ok_or_else(|| format!("finds no tensor {}", quoted(key)))
        };
        let sources = from.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        for (index, key) in to.iter().enumerate() {
            if to[..index].contains(key) || (self.by_key.contains_key(key) && !from.contains(key)) {
                return Err(format!("makes {}, which is taken", quoted(key)));
            }
        }
        let made = kind.make(&Vec::from_iter(sources.iter().map(|&at| &self.slots[at])))?;
        for &source in &sources {
            self.slots[source].is_replaced = true;
            self.by_key.remove(&self.slots[source].entry.key);
        }
        for (key, (content, recipe)) in to.into_iter().zip(made) {
            // A key that stays keeps its place in a saved value.
            let same_key = from.iter().position(|old| *old == key);
            let item = same_key.and_then(|at| self.slots[sources[at]].item);
            let position = self.recipes.push(recipe);
            self.add(Entry::new(key, content), position, item);
        }
        Ok(())
    }
}

impl KeyReshape {
    fn title(&self) -> String {
        let first = self.from.first().map_or("", String::as_str);
        match self.kind {
            ReshapeKind::Split { .. } => format!("`split({first:?}, ..)`"),
            ReshapeKind::Join { .. } => format!("`join([{first:?}, ..], ..)`"),
            ReshapeKind::Transpose => format!("`transpose({first:?})`"),
        }
    }
}

impl ReshapeKind {
    /// What becomes of one or more tensors.
    fn make(&self, sources: &[&ReshapeSlot]) -> Result<Vec<(Content, Recipe)>, String> {
        let recipes = self.recipes(sources);
        let mut contents = sources.iter().map(|slot| &slot.entry.content);
        // A tensor in an absent shard is a fault only if the type takes what is made of it.
        let contents = match contents.find(|content| matches!(content, Content::Unreadable(_))) {
            Some(unreadable) => vec![unreadable.clone(); recipes.len()],
            None => self.contents(sources)?,
        };
        Ok(contents.into_iter().zip(recipes).collect())
    }

    fn recipes(&self, sources: &[&ReshapeSlot]) -> Vec<Recipe> {
        let first = sources[0].position;
        match *self {
            Self::Split { axis, ref sizes } => {
                let parts = sizes.iter().scan(0, |end: &mut usize, &size| {
                    let start = std::mem::replace(end, end.saturating_add(size));
                    Some(Recipe::Part(first, axis, start..*end))
                });
                parts.collect()
            }
            Self::Join { axis } => {
                let positions = sources.iter().map(|slot| slot.position);
                vec![Recipe::Joined(positions.collect(), axis)]
            }
            Self::Transpose => vec![Recipe::Transposed(first)],
        }
    }

    fn contents(&self, sources: &[&ReshapeSlot]) -> Result<Vec<Content>, String> {
        let refusal = |expected: &str, found: &[&ReshapeSlot]| {
            let show = |slot: &&ReshapeSlot| {
                format!("{} ({})", quoted(&slot.entry.key), slot.entry.content)
            };
            let found = Vec::from_iter(found.iter().map(show)).join(", ");
            format!("expected {expected}, found {found}")
        };
        let mut layouts = Vec::new();
        for &slot in sources {
            let layout = slot.entry.content.layout();
            layouts.push(layout.ok_or_else(|| {
                refusal("a tensor that is neither packed nor quantised", &[slot])
            })?);
        }
        let (dtype, dims): (DType, &[usize]) = layouts[0];
        let tensor =
            |dims: &[usize]| Content::Tensor(TensorSpec::new(dtype, TensorShape::of_dims(dims)));
        match (self, dims) {
            (&Self::Split { axis, ref sizes }, _) => {
                let total: u128 = sizes.iter().map(|&size| size as u128).sum();
                if dims.get(axis).is_none_or(|&size| size as u128 != total) {
                    let expected = format!("the size {total}, that of all parts, on axis {axis}");
                    return Err(refusal(&expected, sources));
                }
                let part = |&size: &usize| tensor(&DimVec::replace(dims, axis, size));
                Ok(sizes.iter().map(part).collect())
            }
            (&Self::Join { axis }, _) => match concat_dims(layouts.iter().copied(), axis) {
                Ok(dims) => Ok(vec![tensor(&dims)]),
                Err(_) => {
                    let expected = format!("tensors that have axis {axis} and differ only there");
                    Err(refusal(&expected, sources))
                }
            },
            (Self::Transpose, &[rows, columns]) => Ok(vec![tensor(&[columns, rows])]),
            (Self::Transpose, _) => Err(refusal("a tensor of rank 2", sources)),
        }
    }
}

impl<'a> KeyList<'a> {
    pub(super) fn reshape(&mut self, reshaped: &'a Reshaped) {
        if reshaped.recipes.is_empty() {
            return;
        }
        for slot in &reshaped.slots {
            let holds = Holding::Entry(&slot.entry, slot.position);
            match (slot.item, slot.is_replaced) {
                (Some(item), true) => self.items[item].holds = Holding::Nothing,
                (Some(item), false) => self.items[item].holds = holds,
                (None, false) => self.items.push(Keyed::unsaved(&slot.entry.key, holds)),
                (None, true) => {}
            }
        }
        // A saved part goes if all that it held has gone.
        self.remove(|_| false);
    }
}
