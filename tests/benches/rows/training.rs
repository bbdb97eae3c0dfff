//! The rows of a replay buffer, a rollout and a padded batch.

use divan::{Bencher, black_box};
use extype::{ExtensionType, RingBuffer, Tensor, batch};

use crate::time;
use crate::workloads::floats;

#[derive(Clone, ExtensionType)]
struct Transition {
    #[extype(shape = [batch @ .., features])]
    observation: Tensor<f32>,
    #[extype(shape = [batch @ .., features])]
    next_observation: Tensor<f32>,
    #[extype(shape = [batch @ .., _])]
    action: Tensor<f32>,
    #[extype(shape = [batch @ ..])]
    reward: Tensor<f32>,
    #[extype(shape = [batch @ ..])]
    discount: Tensor<f32>,
}

/// The elements of each field in one row, which come to 4,096 bytes.
const SIZES: [usize; 5] = [500, 500, 22, 1, 1];

fn transitions(batch: &[usize]) -> Transition {
    let vector = |size| floats(&[batch, &[size]].concat());
    Transition::new(
        vector(SIZES[0]),
        vector(SIZES[1]),
        vector(SIZES[2]),
        floats(batch),
        floats(batch),
    )
    .unwrap()
}

fn full_buffer(capacity: usize) -> RingBuffer<Transition> {
    let (item, mut buffer) = (transitions(&[]), RingBuffer::new(capacity).unwrap());
    (0..capacity).for_each(|_| buffer.push(&item).unwrap());
    buffer
}

fn full_columns(capacity: usize) -> [Vec<f32>; 5] {
    SIZES.map(|size| vec![1.0; capacity * size])
}

#[divan::bench_group(sample_size = 1000)]
mod push {
    use super::*;

    fn ours(bencher: Bencher, capacity: usize) {
        let (item, mut buffer) = (transitions(&[]), full_buffer(capacity));
        time(bencher, || buffer.push(black_box(&item)).unwrap());
    }

    fn by_hand(bencher: Bencher, capacity: usize) {
        let (item, mut columns, mut row) = (transitions(&[]), full_columns(capacity), 0);
        time(bencher, || {
            let Transition {
                observation,
                next_observation,
                action,
                reward,
                discount,
            } = black_box(&item);
            let fields = [observation, next_observation, action, reward, discount];
            for ((column, field), size) in columns.iter_mut().zip(fields).zip(SIZES) {
                column[row * size..][..size].copy_from_slice(field.as_slice());
            }
            row = (row + 1) % capacity;
        });
    }

    #[divan::bench]
    fn of_1000(bencher: Bencher) {
        ours(bencher, 1000);
    }

    #[divan::bench]
    fn of_1000_by_hand(bencher: Bencher) {
        by_hand(bencher, 1000);
    }

    #[divan::bench]
    fn of_100000(bencher: Bencher) {
        ours(bencher, 100_000);
    }

    #[divan::bench]
    fn of_100000_by_hand(bencher: Bencher) {
        by_hand(bencher, 100_000);
    }
}

/// Each call takes other rows, as training does, so they are not in the processor's cache.
mod gather {
    use super::*;

    fn draws() -> Vec<Vec<usize>> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..1000)
            .map(|_| (0..256).map(|_| random.usize(..100_000)).collect())
            .collect()
    }

    /// Until a process has freed a larger block, as the peer's has, glibc gives each batch back to the system.
    /// Whichever side ran first would then pay for new pages in every call.
    fn free_a_large_block() {
        drop(black_box(vec![0u8; 8 << 20]));
    }

    #[divan::bench]
    fn of_100000(bencher: Bencher) {
        free_a_large_block();
        let (buffer, draws) = (full_buffer(100_000), draws());
        let mut draws = draws.iter().cycle();
        time(bencher, || buffer.gather(draws.next().unwrap()).unwrap());
    }

    #[divan::bench]
    fn of_100000_by_hand(bencher: Bencher) {
        free_a_large_block();
        let (columns, draws) = (full_columns(100_000), draws());
        let mut draws = draws.iter().cycle();
        time(bencher, || {
            let rows = draws.next().unwrap();
            std::array::from_fn::<_, 5, _>(|field| {
                let size = SIZES[field];
                let mut gathered = Vec::with_capacity(rows.len() * size);
                rows.iter().for_each(|row| {
                    gathered.extend_from_slice(&columns[field][row * size..][..size])
                });
                gathered
            })
        });
    }
}

mod reshape {
    use super::*;

    #[divan::bench(sample_size = 100)]
    fn rollout(bencher: Bencher) {
        let rollout = transitions(&[128, 16]);
        time(bencher, || {
            batch::reshape(black_box(&rollout), [2048]).unwrap()
        });
    }
}

mod pad {
    use super::*;

    #[derive(Clone, ExtensionType)]
    struct Tokens(#[extype(shape = [batch @ .., seq])] Tensor<i64>);

    #[divan::bench(sample_size = 10)]
    fn tokens(bencher: Bencher) {
        let sequence = |row: i64| Tokens::new((0..16 + row * 37 % 113).collect()).unwrap();
        let items: Vec<Tokens> = (0..64).map(sequence).collect();
        time(bencher, || batch::pad_stack(black_box(&items)).unwrap());
    }
}
