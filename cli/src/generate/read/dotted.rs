//! The structure that dotted keys imply.

use std::collections::{BTreeMap, HashSet};

use crate::generate::types::{Container, Field, Ranks, Type};
use crate::keys::{self, Tree};

/// Up to this many numbered parts, which have little in common, read better as fields.
const FEW_PARTS: usize = 4;

/// From this many on, parts with the same keys are a `Vec` even if their ranks differ, as an optimiser's states do.
const MANY_PARTS: usize = 32;

pub struct KeyReader {
    /// Whether the items of a `Vec` must have the same sizes, so that each can be written as a number.
    pub exact: bool,
}

impl KeyReader {
    pub fn checkpoint<'a>(&self, leaves: impl Iterator<Item = (&'a str, Type)>) -> Type {
        match self.type_of(Tree::of(leaves)) {
            layers @ Type::Container(..) => {
                Type::structure(vec![Field::flattened("layers", layers)], true)
            }
            root => root,
        }
    }

    /// A struct, even if every key is a number.
    pub fn structure<'a>(&self, leaves: impl Iterator<Item = (&'a str, Type)>) -> Type {
        match Tree::of(leaves) {
            Tree::Branch(children) => self.fields(self.children(children)),
            Tree::Leaf(leaf) => leaf,
        }
    }

    fn type_of(&self, tree: Tree<'_, Type>) -> Type {
        match tree {
            Tree::Leaf(leaf) => leaf,
            Tree::Branch(children) => {
                let children = self.children(children);
                self.layers(&children)
                    .unwrap_or_else(|| self.fields(children))
            }
        }
    }

    fn children<'a>(&self, children: Vec<(&'a str, Tree<'_, Type>)>) -> Vec<(&'a str, Type)> {
        children
            .into_iter()
            .map(|(step, child)| (step, self.type_of(child)))
            .collect()
    }

    /// A `Vec`, or a map if the numbers have gaps, where all the children are numbered and alike.
    fn layers(&self, children: &[(&str, Type)]) -> Option<Type> {
        let numbered = children
            .iter()
            .map(|(step, ty)| Some((keys::index(step)?, ty)));
        let numbered: BTreeMap<usize, &Type> = numbered.collect::<Option<_>>()?;
        let container = match *numbered.keys().next_back()? {
            last if last == numbered.len() - 1 => {
                Container::Vec(self.exact.then_some(numbered.len()))
            }
            _ if numbered.len() == 1 => return None,
            _ => Container::NUMBERED,
        };
        if numbered.len() <= FEW_PARTS && !are_alike(numbered.values().copied()) {
            return None;
        }
        let has_first_keys = |ty: &&Type| leaf_paths(ty) == leaf_paths(&children[0].1);
        let is_long = numbered.len() >= MANY_PARTS && !self.exact;
        let ranks = if is_long && numbered.values().all(has_first_keys) {
            Ranks::MayDiffer
        } else {
            Ranks::MustAgree
        };
        let mut layers =
            Type::of_items(container, numbered.into_values().cloned().collect(), ranks)?;
        let mut varies = false;
        layers.visit_axes(&mut |axis| varies |= axis.iter().any(|(_, size)| *size != axis[0].1));
        (!self.exact || !varies).then_some(layers)
    }

    fn fields(&self, mut children: Vec<(&str, Type)>) -> Type {
        if !self.exact {
            share_among_stages(&mut children);
        }
        children.sort_by_key(|(step, _)| {
            let usual = ["weight", "gamma", "bias", "beta"];
            (
                keys::index(step),
                usual
                    .iter()
                    .position(|name| name == step)
                    .unwrap_or(usual.len()),
            )
        });
        let field = |(step, ty)| match step {
            // No `rename` can spell the empty key, but it is the root's own.
            "" => Field::flattened("value", ty),
            _ => Field::keyed(step, ty),
        };
        Type::structure(children.into_iter().map(field).collect(), true)
    }
}

/// Whether each type shares at least half of its leaves with those before it, or they half of theirs with it.
fn are_alike<'a>(mut types: impl Iterator<Item = &'a Type>) -> bool {
    let mut seen = HashSet::new();
    types.all(|ty| {
        let own = leaf_paths(ty);
        let is_alike = 2 * own.intersection(&seen).count() >= own.len().min(seen.len());
        seen.extend(own);
        is_alike
    })
}

fn leaf_paths(ty: &Type) -> HashSet<String> {
    match ty {
        Type::Record(record) => {
            let below = record.fields.iter().flat_map(|field| {
                let key = field.id.key.as_deref().unwrap_or_default();
                leaf_paths(&field.ty)
                    .into_iter()
                    .map(move |path| format!("{key}.{path}"))
            });
            below.collect()
        }
        Type::Container(_, inner) => leaf_paths(inner),
        Type::Unknown => HashSet::new(),
        _ => HashSet::from([String::new()]),
    }
}

/// Gives lists such as `layer1` to `layer4` one item type, though a part may be missing from all of one list.
fn share_among_stages(children: &mut [(&str, Type)]) {
    let mut stages = BTreeMap::<&str, Vec<&mut Type>>::new();
    for (step, ty) in children {
        if matches!(ty, Type::Container(Container::Vec(_), _)) {
            stages
                .entry(step.trim_end_matches(|last: char| last.is_ascii_digit()))
                .or_default()
                .push(ty);
        }
    }
    for lists in stages.into_values().filter(|lists| lists.len() > 1) {
        let common = lists.iter().try_fold(Type::Unknown, |all, list| {
            all.merge(Type::clone(list), Ranks::MustAgree)
        });
        let Some(mut common) = common.filter(|_| are_alike(lists.iter().map(|list| &**list)))
        else {
            continue;
        };
        common.visit_axes(&mut Vec::clear);
        for list in lists {
            if let Some(widened) = common.clone().merge(list.clone(), Ranks::MustAgree) {
                *list = widened;
            }
        }
    }
}
