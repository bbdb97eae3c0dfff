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

/// Holds a buffer along `seq` to the calls on whole values, over a seeded run of every method. `step` gets a
/// number of its own, the first beam that each row comes from, and a length.
pub fn check_windows_and_beams<T: Field + PartialEq + Debug>(
    step: impl Fn(i64, &[usize], usize) -> extype::Result<T>,
) -> extype::Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut beams, mut len) = (vec![0, 1, 2], 0);
    let mut expected = step(0, &beams, len)?;
    let mut buffer = GrowingBuffer::along("seq", &expected)?;
    let mut handed_out = Vec::new();
    for number in 1..200 {
        let count = random.usize(..=len);
        match random.u8(..8) {
            0 | 1 => {
                assert!(buffer.drop_front(len + 1).is_err());
                buffer.drop_front(count)?;
                expected = batch::slice_along("seq", &expected, count..)?;
                len -= count;
            }
            2 => {
                assert!(buffer.gather(&[beams.len()]).is_err());
                let rows = Vec::from_iter((0..2 + count % 3).map(|_| random.usize(..beams.len())));
                buffer.gather(&rows)?;
                expected = batch::gather(&expected, &rows)?;
                beams = rows.iter().map(|&row| beams[row]).collect();
            }
            3 if number % 2 == 0 => buffer.reserve(count)?,
            3 => {
                buffer.truncate(count)?;
                expected = batch::slice_along("seq", &expected, ..count)?;
                len = count;
            }
            _ => {
                let added = random.usize(..4);
                let step = step(number, &beams, added)?;
                buffer.append(&step)?;
                expected = batch::concat_along("seq", [&expected, &step])?;
                len += added;
            }
        }
        assert_eq!(buffer.len(), len);
        handed_out.push((buffer.value()?, expected.clone()));
    }
    for (value, expected) in handed_out {
        assert_eq!(value, expected);
    }
    Ok(())
}
