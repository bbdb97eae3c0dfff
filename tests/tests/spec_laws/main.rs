//! The laws of values and specs, each tried on every type in `types`.

mod dice;
mod stored_rules;
mod types;
mod world;

use std::hash::{BuildHasher, RandomState};

use extype::{AnySpec, TypeSpec, batch, tree};
use serde::Serialize;
use serde::de::DeserializeOwned;

use types::Sample;
use world::World;

/// Makes a module of tests from each function.
macro_rules! laws {
    ($($law:ident)*) => {$(
        mod $law {
            laws!(@on $law: pair Pair, block Block, loose Loose, choice Choice, bag Bag, tree Tree, state State);
        }
    )*};
    (@on $law:ident: $($test:ident $ty:ident),*) => {$(
        #[test]
        fn $test() {
            crate::world::holds::<crate::types::$ty>(crate::$law);
        }
    )*};
}
laws! {
    a_value_fits_its_own_spec
    accepts_agrees_with_check
    every_spec_is_a_subtype_of_the_declared_one
    merge_is_commutative_and_idempotent
    merge_is_associative
    joins_are_upper_bounds
    subtype_is_sound_and_implies_compatible
    incompatibility_is_sound
    unflatten_undoes_flatten
    equal_values_look_alike
    a_spec_survives_json
}

mod batched_specs_follow_batched_values {
    laws!(@on batched_specs_follow_batched_values: pair Pair, block Block, choice Choice, bag Bag, state State);
}

fn a_value_fits_its_own_spec<T: Sample>(world: &World<T>) -> usize {
    for value in &world.values {
        assert!(
            value.spec().accepts(value) && T::declared_spec().accepts(value),
            "{value:?}"
        );
        assert_eq!(value.spec(), value.clone().spec());
    }
    world.values.len()
}

fn accepts_agrees_with_check<T: Sample>(world: &World<T>) -> usize {
    let mut refused = 0;
    for (spec, value) in world
        .specs
        .iter()
        .flat_map(|spec| world.values.iter().map(move |value| (spec, value)))
    {
        let accepted = spec.accepts(value);
        assert_eq!(accepted, spec.check(value).is_ok(), "{spec} on {value:?}");
        assert_eq!(
            accepted,
            value.spec().is_subtype_of(spec),
            "{spec} on {value:?}"
        );
        assert!(
            !accepted || spec.is_compatible_with(value),
            "{spec} on {value:?}"
        );
        refused += usize::from(!accepted);
    }
    refused
}

fn every_spec_is_a_subtype_of_the_declared_one<T: Sample>(world: &World<T>) -> usize {
    let declared = T::declared_spec();
    for spec in &world.specs {
        for spec in [Ok(spec.clone()), spec.batched(None), spec.unbatched()]
            .into_iter()
            .flatten()
        {
            assert!(spec.is_subtype_of(&declared), "{spec}");
        }
    }
    world.specs.len()
}

fn merge_is_commutative_and_idempotent<T: Sample>(world: &World<T>) -> usize {
    world
        .specs
        .iter()
        .for_each(|spec| assert_eq!(&spec.merge(spec).unwrap(), spec));
    for (a, b) in world.pairs() {
        for join in [T::Spec::merge, T::Spec::most_specific_compatible_type] {
            assert_eq!(join(a, b).ok(), join(b, a).ok(), "{a} and {b}");
        }
    }
    world
        .pairs()
        .filter(|(a, b)| a != b && a.merge(b).is_ok())
        .count()
}

fn merge_is_associative<T: Sample>(world: &World<T>) -> usize {
    let mut applied = 0;
    for ((a, b), c) in world.pairs().zip(world.specs[1..].iter().cycle()) {
        let (left, right) = (
            a.merge(b).and_then(|ab| ab.merge(c)),
            b.merge(c).and_then(|bc| a.merge(&bc)),
        );
        if let (Ok(left), Ok(right)) = (left, right) {
            assert_eq!(left, right, "{a}, {b} and {c}");
            applied += 1;
        }
    }
    applied
}

fn joins_are_upper_bounds<T: Sample>(world: &World<T>) -> usize {
    let mut applied = 0;
    for (a, b) in world.pairs() {
        for joined in [a.merge(b), a.most_specific_compatible_type(b)]
            .into_iter()
            .flatten()
        {
            assert!(a.is_subtype_of(&joined), "{a} and {b} gave {joined}");
            for value in world.members(a) {
                assert!(
                    joined.accepts(value),
                    "{a} and {b} gave {joined}, without {value:?}"
                );
                applied += usize::from(a != b);
            }
        }
    }
    applied
}

fn subtype_is_sound_and_implies_compatible<T: Sample>(world: &World<T>) -> usize {
    let (declared, mut applied) = (T::declared_spec(), 0);
    for (a, b) in world.pairs().filter(|(a, b)| a.is_subtype_of(b)) {
        assert!(a.is_compatible_with(b), "{a} and {b}");
        for value in world.members(a) {
            assert!(
                b.accepts(value),
                "{a} is called a subtype of {b}, which refuses {value:?}"
            );
            applied += usize::from(a != b && *b != declared);
        }
    }
    applied
}

fn incompatibility_is_sound<T: Sample>(world: &World<T>) -> usize {
    let mut applied = 0;
    for (a, b) in world.pairs().filter(|&(a, b)| !a.is_compatible_with(b)) {
        assert!(!b.is_compatible_with(a), "{a} and {b}");
        for value in world.members(a) {
            assert!(
                !b.accepts(value),
                "{a} and {b} are called incompatible, but share {value:?}"
            );
            applied += 1;
        }
    }
    applied
}

/// Only for types whose patterns have room for a batch axis.
fn batched_specs_follow_batched_values<T: Sample>(world: &World<T>) -> usize {
    let mut applied = 0;
    for spec in &world.specs {
        for value in world.members(spec) {
            let Ok(stacked) = batch::stack([value, value]) else {
                continue;
            };
            let Ok(batched) = spec.batched(Some(2)) else {
                continue;
            };
            assert!(
                batched.accepts(&stacked),
                "{spec} gave {batched}, without {stacked:?}"
            );
            assert!(
                batched.unbatched().unwrap().accepts(value),
                "{batched} lost {value:?}"
            );
            applied += 1;
        }
    }
    applied
}

fn unflatten_undoes_flatten<T: Sample>(world: &World<T>) -> usize {
    for value in &world.values {
        let tensors = tree::flatten(value).unwrap();
        assert_eq!(tensors.len(), value.spec().tensor_specs().len());
        let rebuilt: T = tree::unflatten(&value.spec(), tensors.clone()).unwrap();
        assert_eq!(
            (rebuilt.spec(), tree::flatten(&rebuilt).unwrap()),
            (value.spec(), tensors)
        );
        assert_eq!(rebuilt == *value, !format!("{value:?}").contains("NaN"));
    }
    world.values.len()
}

fn equal_values_look_alike<T: Sample>(world: &World<T>) -> usize {
    let (first, hasher) = (&world.values[0], RandomState::new());
    let look = |value: &T| {
        (
            value.spec(),
            hasher.hash_one(value.spec()),
            tree::flatten(value).unwrap(),
        )
    };
    for other in &world.values[1..] {
        assert_eq!(
            first == other,
            look(first) == look(other) && !format!("{first:?}").contains("NaN")
        );
    }
    world.values[1..]
        .iter()
        .filter(|&other| first == other)
        .count()
}

fn a_spec_survives_json<T: Sample<Spec: Serialize + DeserializeOwned>>(world: &World<T>) -> usize {
    let hasher = RandomState::new();
    for spec in &world.specs {
        let json = serde_json::to_string(spec).unwrap();
        let erased: AnySpec = serde_json::from_str(&json).unwrap();
        assert_eq!(
            (hasher.hash_one(&erased), &erased),
            (hasher.hash_one(spec.erase()), &spec.erase())
        );
        assert!(
            world
                .values
                .iter()
                .all(|value| erased.accepts(value) == spec.accepts(value)),
            "{spec}"
        );
        let typed: T::Spec =
            serde_json::from_str(&json).unwrap_or_else(|error| panic!("{spec}: {error}"));
        assert_eq!(&typed, spec, "{json}");
    }
    world.specs.len()
}

#[test]
fn the_generators_reach_every_kind_of_spec() {
    fn reaches<T: Sample>(texts: &[&str]) {
        let shown = std::cell::RefCell::new(String::new());
        world::holds::<T>(|world| {
            shown
                .borrow_mut()
                .extend(world.specs[1..].iter().map(ToString::to_string));
            1
        });
        texts
            .iter()
            .for_each(|text| assert!(shown.borrow().matches(text).count() >= 10, "{text}"));
    }
    reaches::<types::Pair>(&["[p", "q]", "p = ", "r @ ..", "any["]);
    reaches::<types::Block>(&["batch @ ..", "2 * hidden", "Option<", "; _]"]);
    reaches::<types::Choice>(&[" | ", "NaN", "shape["]);
    reaches::<types::Bag>(&["\"?: ", "_: ", "; _]"]);
    reaches::<types::State>(&["seq @ 1..=2", "float[", "; batch]", "2 * half", "shared "]);
    reaches::<types::Tree>(&["Tree { .. }"]);
}
