//! The rows that move the data of 256 values, or of a TensorArray.

use divan::{Bencher, black_box};
use extype::{Element, Stacker, Tensor, TensorArray, batch};

use crate::time;
use crate::workloads::{BATCH, Sample, floats, samples, smalls};

fn join<'a, I, T: Element>(items: &'a [I], field: impl Fn(&'a I) -> &'a Tensor<T>) -> Vec<T> {
    let mut joined = Vec::with_capacity(items.len() * field(&items[0]).len());
    items
        .iter()
        .for_each(|item| joined.extend_from_slice(field(item).as_slice()));
    joined
}

fn join_samples(items: &[Sample]) -> impl Sized + use<> {
    (
        join(items, Sample::image),
        join(items, Sample::tokens),
        join(items, Sample::mask),
        join(items, Sample::label),
    )
}

mod stack {
    use super::*;
    use crate::workloads::Small;

    #[divan::bench(sample_size = 10)]
    fn small(bencher: Bencher) {
        let items = smalls();
        time(bencher, || batch::stack(black_box(&items)).unwrap());
    }

    #[divan::bench(sample_size = 10)]
    fn small_by_hand(bencher: Bencher) {
        let items = smalls();
        time(bencher, || {
            let items = black_box(&items);
            (
                join(items, Small::obs),
                join(items, Small::action),
                join(items, Small::reward),
                join(items, Small::done),
            )
        });
    }

    #[divan::bench]
    fn sample(bencher: Bencher) {
        let items = samples();
        time(bencher, || batch::stack(black_box(&items)).unwrap());
    }

    #[divan::bench]
    fn sample_by_hand(bencher: Bencher) {
        let items = samples();
        time(bencher, || join_samples(black_box(&items)));
    }
}

mod stack_recycled {
    use super::*;

    #[divan::bench]
    fn sample(bencher: Bencher) {
        let (items, mut stacker) = (samples(), Stacker::new());
        time(bencher, || stacker.stack(black_box(&items)).unwrap());
    }
}

/// Results stay alive, so each call pays for new pages. As in `peers.py`, the last 20 calls of 40 are timed.
mod stack_fresh {
    use super::*;

    /// Those of all threads. They show that the pages were fresh, as `peers.py` shows for its side.
    fn page_faults() -> u64 {
        let status = std::fs::read_to_string("/proc/self/stat").expect("this row needs Linux");
        let after_name = status.rsplit_once(") ").unwrap().1;
        after_name.split(' ').nth(7).unwrap().parse().unwrap()
    }

    fn keeping<R>(name: &str, bencher: Bencher, mut run: impl FnMut() -> R) {
        // Memory that a virtual machine has never touched is far slower, so touch some. One large block
        // goes back to the system, where many small ones could stay warm in the allocator.
        drop(black_box(vec![1u8; 1 << 30]));
        let mut kept: Vec<R> = (0..20).map(|_| run()).collect();
        let before = page_faults();
        bencher.bench_local(|| kept.push(run()));
        println!(
            "\npage faults of {name}: {}",
            (page_faults() - before) / (kept.len() as u64 - 20).max(1)
        );
    }

    #[divan::bench(sample_count = 20, sample_size = 1)]
    fn sample(bencher: Bencher) {
        let items = samples();
        keeping("sample", bencher, || batch::stack(&items).unwrap());
    }

    #[divan::bench(sample_count = 20, sample_size = 1)]
    fn sample_by_hand(bencher: Bencher) {
        let items = samples();
        keeping("sample_by_hand", bencher, || join_samples(&items));
    }
}

mod unstack {
    use super::*;

    #[divan::bench(sample_size = 10)]
    fn small(bencher: Bencher) {
        let batch = batch::stack(&smalls()).unwrap();
        time(bencher, || {
            batch::unstack(black_box(&batch))
                .map(Result::unwrap)
                .collect::<Vec<_>>()
        });
    }

    #[divan::bench(sample_size = 10)]
    fn small_by_hand(bencher: Bencher) {
        let batch = batch::stack(&smalls()).unwrap();
        time(bencher, || {
            let batch = black_box(&batch);
            let floats = |row| {
                [batch.obs(), batch.action(), batch.reward()].map(|field| field.index(row).unwrap())
            };
            (0..BATCH)
                .map(|row| (floats(row), batch.done().index(row).unwrap()))
                .collect::<Vec<_>>()
        });
    }
}

mod eq_large {
    use super::*;

    fn twins() -> [Tensor<f32>; 2] {
        [(); 2].map(|()| floats(&[BATCH, 3, 64, 64]))
    }

    #[divan::bench]
    fn floats_13mb(bencher: Bencher) {
        let [a, b] = twins();
        time(bencher, || assert!(black_box(&a) == black_box(&b)));
    }

    /// `memcmp`.
    #[divan::bench]
    fn floats_13mb_by_hand(bencher: Bencher) {
        let [a, b] = twins();
        time(bencher, || {
            assert!(black_box(&a).as_dyn().as_bytes() == black_box(&b).as_dyn().as_bytes())
        });
    }
}

mod tensor_array {
    use super::*;

    fn elements() -> Vec<Tensor<f32>> {
        (0..1000).map(|_| floats(&[256])).collect()
    }

    #[divan::bench(sample_size = 10)]
    fn writes_1000(bencher: Bencher) {
        let elements = elements();
        time(bencher, || {
            let array = TensorArray::<Tensor<f32>>::builder(elements.len())
                .element_shape([256])
                .build()
                .unwrap();
            for (index, element) in black_box(&elements).iter().enumerate() {
                array.write(index, element.clone()).unwrap();
            }
            array.stack().unwrap()
        });
    }

    #[divan::bench(sample_size = 10)]
    fn writes_1000_by_hand(bencher: Bencher) {
        let elements = elements();
        time(bencher, || {
            join(&black_box(&elements).clone(), |element| element)
        });
    }
}
