//! A spec's JSON, and then every operation on the spec.

#![no_main]

use extype::{AnySpec, ExtensionType, TypeSpec, tree};
use extype_fuzz::dice::Dice;
use extype_fuzz::laws::{self, outcome};
use extype_fuzz::types::Sample;
use extype_fuzz::{State, each_sample, json, samples, seed, tape};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fn specs<T: Sample>() -> Vec<AnySpec> {
    let values = samples::<T>();
    let written = values
        .iter()
        .filter_map(|value| value.spec_like(&mut Dice(tape(9).iter())).ok());
    let others = [
        Some(T::declared_spec()),
        Some(values[0].spec()),
        extype::infer_spec(&values).ok(),
    ];
    written
        .chain(others.into_iter().flatten())
        .map(|spec| spec.erase())
        .collect()
}

fn seeds() -> Vec<String> {
    let specs = each_sample!(specs())
        .concat()
        .into_iter()
        .chain([State::declared_spec().erase()]);
    let fixture = include_str!("../../tests/tests/tensors_and_specs/spec_v1.json").to_owned();
    specs
        .map(|spec| serde_json::to_string(&spec).unwrap())
        .chain([fixture])
        .collect()
}

type Check = Box<dyn Fn(&AnySpec)>;

thread_local! {
    static CHECKS: [Check; 6] = each_sample!(check());
}

fn check<T: Sample>() -> Check {
    let (name, values, others) = (
        T::declared_spec().value_type(),
        samples::<T>(),
        specs::<T>(),
    );
    Box::new(move |spec| {
        if spec.value_type() == name {
            against(spec, &values, &others);
        }
    })
}

fn against<T: Sample>(spec: &AnySpec, values: &[T], others: &[AnySpec]) {
    if let Some(typed) = outcome(spec.downcast::<T>()) {
        assert!(typed.is_subtype_of(&T::declared_spec()), "{spec}");
    }
    for value in values {
        let accepted = spec.accepts(value);
        assert_eq!(
            accepted,
            outcome(spec.check(value)).is_some(),
            "{spec} on {value:?}"
        );
        assert!(
            !accepted || spec.is_compatible_with(value),
            "{spec} on {value:?}"
        );
        outcome(tree::unflatten::<T>(spec, tree::flatten(value).unwrap()));
    }
    for other in others {
        let (merged, compatible) = (outcome(spec.merge(other)), spec.is_compatible_with(other));
        let (below, above) = (spec.is_subtype_of(other), other.is_subtype_of(spec));
        outcome(spec.most_specific_compatible_type(other));
        for value in values {
            let (ours, theirs) = (spec.accepts(value), other.accepts(value));
            let sound = match (ours, theirs) {
                (true, true) => compatible,
                (true, false) => !below,
                (false, true) => !above,
                (false, false) => continue,
            };
            let covered = merged.as_ref().is_none_or(|merged| merged.accepts(value));
            assert!(sound && covered, "{spec} and {other} on {value:?}");
        }
    }
}

fuzz_target!(init: seed("spec_json", seeds()), |json: &[u8]| {
    let Ok(spec) = serde_json::from_slice::<AnySpec>(json) else { return };
    laws::spec(&spec);
    outcome(spec.downcast::<State>());
    CHECKS.with(|checks| checks.iter().for_each(|check| check(&spec)));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate(data, size, max_size, seed)
});
