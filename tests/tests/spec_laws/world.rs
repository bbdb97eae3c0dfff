//! A few values of one type that are nearly alike, and specs of every origin around them.

use std::fmt;

use extype::TypeSpec;
use extype_tests::strategies::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::dice::Dice;
use crate::types::Sample;

pub struct World<T: Sample> {
    pub values: Vec<T>,
    pub specs: Vec<T::Spec>,
}

impl<T: Sample> fmt::Debug for World<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)
    }
}

impl<T: Sample> World<T> {
    fn new(base: &[u8], edits: &[Vec<(usize, u8)>], spec_tape: &[u8]) -> Self {
        let sample = |edits: &Vec<(usize, u8)>| {
            let mut tape = base.to_vec();
            edits.iter().for_each(|&(at, byte)| tape[at] = byte);
            T::sample(&mut Dice(tape.iter()))
        };
        let values: Vec<T> = edits.iter().map(sample).collect();
        let mut dice = Dice(spec_tape.iter());
        let mut specs = vec![T::declared_spec(), values[0].spec()];
        specs.extend(
            [0, 0, 0, 1, 2]
                .iter()
                .filter_map(|&at| values[at].spec_like(&mut dice).ok()),
        );
        specs.extend(extype::infer_spec(&values[..3]).ok());
        specs.extend(dice.pick(&specs[1..]).merge(&dice.pick(&specs[1..])).ok());
        Self { values, specs }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&T::Spec, &T::Spec)> {
        self.specs
            .iter()
            .flat_map(|a| self.specs.iter().map(move |b| (a, b)))
    }

    /// The values that a spec accepts.
    pub fn members<'a>(&'a self, spec: &'a T::Spec) -> impl Iterator<Item = &'a T> {
        self.values.iter().filter(|&value| spec.accepts(value))
    }
}

/// Tries a law, which returns how many times its premise held. A law that never applies fails.
pub fn holds<T: Sample>(law: impl Fn(&World<T>) -> usize) {
    let edits = vec(
        vec((prop_oneof![0..4usize, 0..16usize], any::<u8>()), 0..4),
        8,
    );
    let worlds = (vec(any::<u8>(), 48), edits, vec(any::<u8>(), 160))
        .prop_map(|(base, edits, spec_tape)| World::<T>::new(&base, &edits, &spec_tape));
    let applied = count_applied(64, worlds, law);
    assert!(applied >= 10, "the law applied only {applied} times");
}

/// Tries a law on seeded cases, and adds up what it returns.
pub fn count_applied<S: Strategy>(
    cases: u32,
    inputs: S,
    law: impl Fn(&S::Value) -> usize,
) -> usize {
    let applied = std::cell::Cell::new(0);
    let config = ProptestConfig {
        max_shrink_iters: 200,
        ..seeded(cases)
    };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        applied.set(applied.get() + law(&input));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    applied.get()
}
