//! The laws of relations, on stored specs with any attributes. The values' own types declare none, so only the specs
//! say which of them fit.

use extype::{AnySpec, ExtensionType, Field, Tensor, TypeSpec};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::world::count_applied;

#[derive(Clone, Debug, ExtensionType)]
struct Level<T> {
    below: Vec<T>,
    maybe: Option<Tensor<f32>>,
    always: Tensor<f32>,
    size: usize,
}

const LEVELS: usize = 3;
const SIZES: [usize; 8] = [2, 2, 2, 2, 2, 2, 1, 4];

fn level<T: Field>(dice: &mut Dice, below: impl FnMut(&mut Dice) -> T) -> Level<T> {
    let tensor = |dice: &mut Dice| {
        let dims = [dice.pick(&SIZES), dice.pick(&SIZES)];
        Tensor::zeros(&dims[..1 + dice.roll(16) / 15]).unwrap()
    };
    Level::new(
        dice.several(below),
        dice.maybe(tensor),
        tensor(dice),
        dice.pick(&SIZES),
    )
    .unwrap()
}

fn value(dice: &mut Dice) -> Level<Level<Level<bool>>> {
    level(dice, |dice| level(dice, |dice| level(dice, |_| true)))
}

fn size(dice: &mut Dice) -> Value {
    let sizes = json!([
        "n",
        "n",
        "m",
        "m",
        2,
        [2, "n", "*"],
        ["n", "m", "+"],
        ["m", 2, "/"],
        "{self.size}"
    ]);
    sizes[dice.roll(9)].clone()
}

fn pattern(dice: &mut Dice) -> Value {
    let patterns = json!([
        null, null, [size(dice)], [size(dice)], [size(dice), {"rest": ""}], [{"rest": "n"}],
        [{"name": "n", "min": 2}]
    ]);
    patterns[dice.roll(7)].clone()
}

fn declaration(dice: &mut Dice) -> Value {
    let tie = |name| dice.maybe(|dice| json!([name, size(dice)]));
    let ties = Vec::from_iter(["n", "m"].into_iter().filter_map(tie));
    let fields = json!([
        {"name": "below", "dims": ties, "len": (dice.roll(8) == 7).then(|| size(dice))},
        {"name": "maybe", "shape": pattern(dice)},
        {"name": "always", "shape": pattern(dice)},
        {"name": "size"}
    ]);
    json!({"name": "Level", "fields": fields, "dim_names": ["n", "m"], "own_sizes": ["self.size"]})
}

fn tensor_node(dice: &mut Dice) -> Value {
    let shapes = json!([
        [{"rest": ""}], [{"rest": ""}], [null], [null], [2], ["p"], ["p"], ["q"],
        [{"name": "p", "size": 2}], [{"rest": "p"}]
    ]);
    json!({"tensor": {"dtype": "f32", "shape": shapes[dice.roll(10)]}})
}

fn nodes(dice: &mut Dice, depth: usize) -> Vec<Value> {
    if depth == LEVELS {
        return vec![json!({"static": {"type": "bool"}})];
    }
    let (sequence, count) = match dice.roll(8) {
        count @ 0..3 => (json!({"items": count}), count),
        _ => (json!({"repeated": {}}), 1),
    };
    let mut all = vec![json!({"struct": depth}), sequence];
    all.extend((0..count).flat_map(|_| nodes(dice, depth + 1)));
    all.extend([
        json!({"option": {"none": dice.roll(4) < 3, "some": true}}),
        tensor_node(dice),
        tensor_node(dice),
        json!({"static": {"type": "usize", "value": (dice.roll(4) == 3).then_some("2")}}),
    ]);
    all
}

/// Returns how many values fit a spec that is a subtype of another.
fn try_relations(tape: &[u8]) -> usize {
    let dice = &mut Dice(tape.iter());
    let mut specs = Vec::new();
    for _ in 0..2 {
        let types = [(); LEVELS].map(|()| declaration(dice));
        for _ in 0..4 {
            let stored = json!({"version": 2, "types": types, "nodes": nodes(dice, 0)});
            specs.push(serde_json::from_value::<AnySpec>(stored).unwrap());
        }
        specs.push(
            specs[specs.len() - 1]
                .merge(&specs[specs.len() - 2])
                .unwrap(),
        );
    }
    let values = Vec::from_iter((0..48).map(|_| value(dice)));
    let mut applied = 0;
    for a in &specs {
        let stored = || serde_json::to_string(a).unwrap();
        let members = Vec::from_iter(values.iter().filter(|value| a.accepts(*value)));
        for value in &members {
            assert!(
                a.is_compatible_with(&value.spec().erase()),
                "{} on {value:?}",
                stored()
            );
        }
        for b in &specs {
            let (is_subtype, is_compatible, merged) =
                (a.is_subtype_of(b), a.is_compatible_with(b), a.merge(b));
            for &value in &members {
                let is_sound = if b.accepts(value) {
                    is_compatible
                } else {
                    !is_subtype
                };
                let is_covered = merged.iter().all(|merged| merged.accepts(value));
                assert!(is_sound && is_covered, "{} and {b} on {value:?}", stored());
                applied += usize::from(is_subtype && a != b);
            }
        }
    }
    applied
}

#[test]
fn relations_agree_with_the_values_that_fit() {
    let applied = count_applied(40, vec(any::<u8>(), 2400), |tape| try_relations(tape));
    assert!(applied >= 100, "the law applied only {applied} times");
}
