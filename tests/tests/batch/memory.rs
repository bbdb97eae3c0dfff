use extype::{Tensor, batch};
use extype_tests::alloc::{allocations, measure};

use crate::tokens;

#[test]
fn stacking_allocates_the_output_once_whatever_the_item_count() {
    let usage = |count: usize| {
        let items = vec![
            (
                Tensor::<f32>::zeros([1000]).unwrap(),
                Tensor::<u8>::zeros([1000]).unwrap()
            );
            count
        ];
        measure(|| batch::stack(&items).unwrap()).1
    };
    let (_first, few, many) = (usage(1), usage(4), usage(400));
    // Two scratch lists, and for each tensor its buffer and the buffer's reference count.
    assert_eq!((few.count, many.count), (6, 6));
    let output = 400 * 5000;
    assert!(many.peak < output + output / 20, "{many:?}");
}

#[test]
fn padding_makes_no_padded_copy_of_each_item() {
    let items: Vec<_> = (0..100)
        .map(|length| Tensor::<f64>::zeros([1000 + length]).unwrap())
        .collect();
    let (_, usage) = measure(|| batch::pad_stack(&items).unwrap());
    let output = 100 * 1099 * 8;
    assert!(usage.bytes < output + output / 20, "{usage:?}");
}

#[test]
fn rows_share_the_batchs_memory() {
    let batch = batch::stack(&[tokens(&[1, 2]), tokens(&[3, 4])]).unwrap();
    let second = batch.ids().as_slice()[2..].as_ptr();
    assert_eq!(
        batch::unstack(&batch)
            .nth(1)
            .unwrap()
            .unwrap()
            .ids()
            .as_slice()
            .as_ptr(),
        second
    );
    assert_eq!(
        batch::slice(&batch, 1..2)
            .unwrap()
            .ids()
            .as_slice()
            .as_ptr(),
        second
    );

    let tensors = (batch.ids().clone(), batch.mask().clone());
    // The first call on a type works out where its rows are.
    batch::len(&tensors).unwrap();
    assert_eq!(
        allocations(|| batch::unstack(&tensors).for_each(|item| drop(item.unwrap()))),
        0
    );
}

#[test]
fn a_large_batch_is_copied_whole() {
    let items: Vec<Tensor<u32>> = (0..7)
        .map(|item| (0..300_001).map(|at| at * 7 + item).collect())
        .collect();
    let batch = batch::stack(&items).unwrap();
    assert!(
        batch::unstack(&batch)
            .zip(&items)
            .all(|(row, item)| row.unwrap() == *item)
    );
}

#[test]
fn empty_tensors_with_huge_axes_answer_at_once() {
    let hollow = Tensor::<u8>::zeros([1 << 40, 0]).unwrap();
    assert_eq!(
        batch::pad_stack([&hollow, &hollow]).unwrap().0.dims(),
        [2, 1 << 40, 0]
    );
    assert_eq!(
        batch::unstack(&hollow)
            .nth(1 << 39)
            .unwrap()
            .unwrap()
            .dims(),
        [0]
    );
}

#[test]
fn a_stacker_recycles_only_what_was_dropped() {
    let items = |value: u8| vec![Tensor::from(vec![value; 100_000]); 4];
    let (ones, twos, mut stacker) = (items(1), items(2), extype::Stacker::new());
    let row = stacker.stack(&ones).unwrap().index(3).unwrap();
    let (second, usage) = measure(|| stacker.stack(&twos).unwrap());
    assert!(
        usage.bytes > 400_000 && row == ones[3],
        "a row keeps its buffer from being reused"
    );

    drop(second);
    let (third, usage) = measure(|| stacker.stack(&ones).unwrap());
    assert!(usage.bytes < 10_000, "{usage:?}");
    assert_eq!(third, batch::stack(&ones).unwrap());
}

#[test]
fn a_stacker_holds_only_its_last_batches() {
    let (items, mut stacker) = ([Tensor::from(vec![0u8; 100_000])], extype::Stacker::new());
    let (_, usage) = measure(|| {
        drop(
            (0..50)
                .map(|_| stacker.stack(&items).unwrap())
                .collect::<Vec<_>>(),
        )
    });
    assert!((400_000..410_000).contains(&usage.live), "{usage:?}");
}

#[test]
fn rows_of_every_small_size_are_copied_whole() {
    for size in 0..=130u8 {
        let items: [Tensor<u8>; 2] = [(0..size).collect(), (0..size).rev().collect()];
        assert!(
            batch::stack(&items)
                .unwrap()
                .as_slice()
                .iter()
                .copied()
                .eq((0..size).chain((0..size).rev()))
        );
    }
}
