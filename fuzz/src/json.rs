//! Edits that keep JSON well formed, as nearly all edits of its bytes stop in the JSON parser.

use fastrand::Rng;
use serde_json::{Value, json};

const NUMBERS: [u64; 12] = [
    0,
    1,
    2,
    3,
    64,
    65,
    128,
    1 << 32,
    1 << 62,
    (1 << 63) - 1,
    u64::MAX - 1,
    u64::MAX,
];
const WORDS: &str = "* + - / any f32 i64 bool string c128 usize String F32 U8 BOOL rest name size dtype \
    shape dims rename flatten default optional others value tensor ragged ragged_rank sparse items \
    repeated recursive struct Tree n batch {self.heads} own_sizes a.b 0 -1 __metadata__ ";

/// A custom mutator's body: an edit of the JSON in `data[..size]`, or now and then of its bytes.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    mutate_with(data, size, max_size, seed, |input, random| {
        let mut value = serde_json::from_slice(input).ok()?;
        edit(&mut value, random);
        Some(value.to_string().into_bytes())
    })
}

pub fn mutate_with(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    change: impl FnOnce(&[u8], &mut Rng) -> Option<Vec<u8>>,
) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let changed = if random.u8(..4) == 0 {
        None
    } else {
        change(&data[..size], &mut random)
    };
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// Changes one node, with a boundary value or with a copy of another node.
pub fn edit(root: &mut Value, random: &mut Rng) {
    let donor = pick(root, random).clone();
    let word = |random: &mut Rng| {
        random
            .choice(WORDS.split(' ').collect::<Vec<_>>())
            .unwrap()
            .to_owned()
    };
    let number = json!(random.choice(NUMBERS));
    let new = match random.u8(..6) {
        0 => number.clone(),
        1 => json!(word(random)),
        2 => random
            .choice([json!(null), json!(true), json!([]), json!({ "rest": "" })])
            .unwrap(),
        _ => donor,
    };
    match (pick(root, random), random.u8(..4)) {
        (Value::Array(items), 0) if !items.is_empty() => {
            drop(items.remove(random.usize(..items.len())))
        }
        (Value::Array(items), 1) if !items.is_empty() => {
            let copy = items[random.usize(..items.len())].clone();
            items.insert(random.usize(..=items.len()), copy);
        }
        (Value::Array(items), 2) => items.insert(random.usize(..=items.len()), new),
        (Value::Object(map), 0 | 1) if !map.is_empty() => {
            let key = random.choice(map.keys()).unwrap().clone();
            let removed = map.shift_remove(&key).unwrap();
            if random.bool() {
                map.insert(word(random), removed);
            }
        }
        (Value::Object(map), 2) => drop(map.insert(word(random), new)),
        (Value::Bool(flag), _) => *flag = !*flag,
        (node @ Value::Number(_), 0..3) => *node = number,
        (Value::String(text), 0 | 1) => *text = word(random),
        (node, _) => *node = new,
    }
}

fn pick<'a>(root: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    fn count(node: &Value) -> usize {
        1 + match node {
            Value::Array(items) => items.iter().map(count).sum(),
            Value::Object(map) => map.values().map(count).sum(),
            _ => 0,
        }
    }
    let (mut skipped, mut pending) = (random.usize(..count(root)), vec![root]);
    loop {
        match pending.pop().unwrap() {
            node if skipped == 0 => return node,
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => pending.extend(map.values_mut()),
            _ => {}
        }
        skipped -= 1;
    }
}
