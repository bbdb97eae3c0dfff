//! Holds the buffers to a plain `Vec` of items, under seeded sequences of calls.

use std::fmt::Debug;

use extype::{Field, GrowingBuffer, RingBuffer, batch};
use fastrand::Rng;

/// `item` makes a different item for each number.
///
/// # Panics
///
/// If the buffer and the `Vec` disagree, or a batch changes after it was handed out.
pub fn check_ring<T: Field + Debug + PartialEq>(item: impl Fn(usize) -> T) {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let capacity = random.usize(1..6);
        let mut buffer = RingBuffer::new(capacity).unwrap();
        let mut plain: Vec<T> = Vec::new();
        let mut handed_out = Vec::new();
        let mut items = (0..).map(&item);
        for _ in 0..20 {
            match random.usize(..3) {
                0 if !plain.is_empty() => {
                    let index = random.usize(..plain.len());
                    plain[index] = items.next().unwrap();
                    buffer.set(index, &plain[index]).unwrap();
                }
                1 => {
                    let count = random.usize(..8);
                    let rows: Vec<T> = items.by_ref().take(count + 1).collect();
                    buffer
                        .extend(&batch::slice(&batch::stack(&rows).unwrap(), ..count).unwrap())
                        .unwrap();
                    plain.extend_from_slice(&rows[..count]);
                }
                _ => {
                    plain.extend(items.next());
                    buffer.push(&plain[plain.len() - 1]).unwrap();
                }
            }
            plain.drain(..plain.len().saturating_sub(capacity));
            assert_eq!(buffer.len(), plain.len());
            if plain.is_empty() {
                continue;
            }
            let some = (0..random.usize(1..4))
                .map(|_| random.usize(..plain.len()))
                .collect();
            for indices in [some, Vec::from_iter(0..plain.len())] {
                let expected = batch::stack(indices.iter().map(|&index| &plain[index])).unwrap();
                handed_out.push((buffer.gather(&indices).unwrap(), expected));
            }
            assert_eq!(batch::len(&buffer.gather(&[]).unwrap()).unwrap(), 0);
        }
        drop(buffer);
        handed_out
            .iter()
            .for_each(|(found, expected)| assert_eq!(found, expected, "seed {seed}"));
    }
}

/// `step` makes a different value for each number, with the size 1 on the dim `name`.
///
/// # Panics
///
/// If the buffer and the `Vec` disagree, or a value changes after it was handed out.
pub fn check_growing<T: Field + Debug + PartialEq>(name: &str, step: impl Fn(usize) -> T) {
    let none = batch::slice_along(name, &step(0), ..0).unwrap();
    let joined = |steps: &[T]| batch::concat_along(name, [&none].into_iter().chain(steps)).unwrap();
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        let mut steps = (0..).map(&step);
        let mut plain: Vec<T> = steps.by_ref().take(random.usize(..3)).collect();
        let mut buffer = GrowingBuffer::along(name, &joined(&plain)).unwrap();
        let mut handed_out = Vec::new();
        for _ in 0..14 {
            match random.usize(..6) {
                0 => {
                    plain.truncate(random.usize(..=plain.len()));
                    buffer.truncate(plain.len()).unwrap();
                }
                1 if plain.len() < 20 => {
                    buffer.append(&buffer.value().unwrap()).unwrap();
                    plain.extend_from_within(..);
                }
                _ => {
                    let more: Vec<T> = steps.by_ref().take(random.usize(..9)).collect();
                    buffer.append(&joined(&more)).unwrap();
                    plain.extend(more);
                }
            }
            handed_out.push((buffer.value().unwrap(), joined(&plain)));
        }
        drop(buffer);
        handed_out
            .iter()
            .for_each(|(found, expected)| assert_eq!(found, expected, "seed {seed}"));
    }
}
