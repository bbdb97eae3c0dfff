//! Subtyping: does every value of one spec fit another?

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::any::Presence;
use super::{AnySpec, Declaration, Dim, Labels, MapSpec, SpecNode, TensorShape};
use crate::base::text::Name;

impl AnySpec {
    /// Whether every value of `self` fits `other`. It may miss a proof, but never says a wrong yes.
    pub(crate) fn is_subtype(&self, other: &Self) -> bool {
        let proves = |sub: &Self| {
            let mut proof = Proof::default();
            proof.holds(sub, other, false)
                && !(proof.met_recursion && sub.redeclares(&other.declarations()))
        };
        // What the declared patterns imply is worked out only if the leaves alone do not settle it.
        proves(self)
            || self
                .solved(Labels::Unique)
                .is_ok_and(|solved| proves(&solved))
    }

    /// Those of the types within, each once.
    fn declarations(&self) -> Vec<&Declaration> {
        let (mut found, mut pending) = (HashSet::new(), vec![self]);
        while let Some(spec) = pending.pop() {
            if let SpecNode::Record(record) = &spec.0 {
                found.insert(&*record.declaration);
            }
            spec.for_each_child(|_, child| pending.push(child));
        }
        Vec::from_iter(found)
    }
}

#[derive(Default)]
struct Proof<'a> {
    /// For each dim name of the supertype, what the axes of the subtype that stood in its place have in common.
    names: HashMap<&'a Name, Option<TensorShape>>,
    /// Ties go on through a recursion of the supertype, so the subtype must then declare the same dims.
    met_recursion: bool,
}

impl<'a> Proof<'a> {
    /// `many` says that `sub` stands for any number of nodes of a value.
    fn holds(&mut self, sub: &AnySpec, sup: &'a AnySpec, many: bool) -> bool {
        use SpecNode as N;
        self.met_recursion |= matches!(sup.0, N::Recursive(_));
        match (&sub.0, &sup.0) {
            (N::Leaf(a_layout, a), N::Leaf(b_layout, b)) => {
                b_layout.admits(*a_layout)
                    && (b.dtype.is_none() || a.dtype == b.dtype)
                    && a.shape.sizes_within(&b.shape)
                    && (!b.shape.has_names() || self.names_hold(&a.shape, &b.shape, many))
            }
            (N::Shape(a), N::Shape(b)) => a.is_subtype_of(b),
            (N::Static(ty, a), N::Static(other_ty, b)) => ty == other_ty && (b.is_none() || a == b),
            (N::Record(a), N::Record(b)) => {
                let same_rules = a.declaration == b.declaration
                    || (a.declaration.has_layout_of(&b.declaration) && !b.declaration.has_rules);
                same_rules
                    && a.variants.iter().all(|(variant, ours)| {
                        b.fields(*variant)
                            .is_some_and(|theirs| self.all_hold(ours, theirs, many))
                    })
            }
            (N::Record(record), N::Recursive(name)) => record.declaration.name == *name,
            (N::Recursive(a), N::Recursive(b)) => a == b,
            (N::Items(a), N::Items(b)) => a.len() == b.len() && self.all_hold(a, b, many),
            (N::Items(a), N::Repeated(b)) => a.iter().all(|a| self.holds(a, b, many)),
            (N::Repeated(a), N::Repeated(b)) => self.holds(a, b, true),
            (N::Map(a), N::Map(b)) => self.map_holds(a, b, many),
            (
                N::Option {
                    none: a_none,
                    some: a,
                },
                N::Option {
                    none: b_none,
                    some: b,
                },
            ) => {
                let a = Presence::of_option(*a_none, a);
                self.slot_holds(a, Presence::of_option(*b_none, b), many)
            }
            _ => false,
        }
    }

    fn map_holds(&mut self, sub: &MapSpec, sup: &'a MapSpec, many: bool) -> bool {
        if sub.key != sup.key || !self.slot_holds(sub.other_slot(), sup.other_slot(), true) {
            return false;
        }
        let mut key_holds = |key, ours| self.slot_holds(ours, sup.slot(key), many);
        if sub.others.is_some() {
            return sub
                .pair_with(sup)
                .all(|(key, [ours, _])| key_holds(key, ours));
        }
        sub.lists_required_of(sup)
            && sub
                .entries
                .iter()
                .all(|entry| key_holds(&entry.key, entry.slot()))
    }

    fn all_hold(&mut self, subs: &[AnySpec], sups: &'a [AnySpec], many: bool) -> bool {
        subs.iter()
            .zip(sups)
            .all(|(sub, sup)| self.holds(sub, sup, many))
    }

    fn slot_holds(&mut self, sub: Presence<'_>, sup: Presence<'a>, many: bool) -> bool {
        (sup.may_be_absent || !sub.may_be_absent)
            && sub
                .spec
                .is_none_or(|sub| sup.spec.is_some_and(|sup| self.holds(sub, sup, many)))
    }

    fn names_hold(&mut self, sub: &TensorShape, sup: &'a TensorShape, many: bool) -> bool {
        for index in 0..sup.len() {
            let Some(name) = sup.name(index) else {
                continue;
            };
            let position = sub.counterpart(sup.len(), sup.rest(), index);
            let axis = position.map(|at| TensorShape::of_dim(sub.dim(at)));
            if !self.stands_for(name, axis, many) {
                return false;
            }
        }
        let Some(name) = sup.rest_name() else {
            return true;
        };
        let before = sup.rest().unwrap_or(0);
        self.stands_for(name, sub.middle(before, sup.len() - before), many)
    }

    /// Whether `axes` are certainly the same as all others that stood for `name`.
    fn stands_for(&mut self, name: &'a Name, axes: Option<TensorShape>, many: bool) -> bool {
        // A name is the same axes, whether it is on a `..` or on one axis.
        let axes = axes.map(|axes| match axes.rest_name() {
            Some(whole) if axes.len() == 0 => TensorShape::of_dim(Dim {
                size: None,
                name: Some(whole.clone()),
            }),
            _ => axes,
        });
        let common = match self.names.entry(name) {
            Entry::Vacant(vacant) if !many => {
                vacant.insert(axes);
                return true;
            }
            // Among many nodes, an axis with neither a size nor a name may differ from itself.
            Entry::Vacant(vacant) => vacant.insert(axes),
            // Only what all have counts. An `[n = 3]` that may be absent does not prove `[n]` equal to `[3]`.
            Entry::Occupied(occupied) => {
                let common = occupied.into_mut();
                *common = common
                    .take()
                    .zip(axes)
                    .map(|(a, b)| a.most_specific_compatible_shape(&b));
                common
            }
        };
        common.as_ref().is_some_and(has_no_free_axis)
    }
}

fn has_no_free_axis(shape: &TensorShape) -> bool {
    (shape.rest().is_none() || shape.rest_name().is_some())
        && (0..shape.len()).all(|index| shape.dim(index) != Dim::default())
}
