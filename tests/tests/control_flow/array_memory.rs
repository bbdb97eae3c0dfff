use extype::{ErrorKind, Result, Tensor, TensorArray};
use extype_tests::alloc::measure;

use crate::{kind, zeros};

type Floats = TensorArray<Tensor<f32>>;

const LARGEST: usize = i32::MAX as usize;

#[test]
fn a_huge_array_costs_nothing_and_does_not_stack() -> Result<()> {
    let (outcome, usage) = measure(|| -> Result<()> {
        for builder in [
            Floats::builder(LARGEST),
            Floats::builder(0).dynamic_size(true),
        ] {
            let array = builder.element_shape([]).build()?;
            array.write(LARGEST - 1, Tensor::scalar(1.0))?;
            assert_eq!(array.size()?, LARGEST);
            assert_eq!(
                [
                    kind(array.stack()),
                    kind(array.concat()),
                    kind(array.pad_stack())
                ],
                [ErrorKind::Limit; 3]
            );
            assert_eq!(array.gather(&[LARGEST - 1, 5])?, Tensor::from([1.0, 0.0]));
        }
        Ok(())
    });
    assert!(usage.peak < 10_000, "{usage:?}");
    outcome
}

#[test]
fn a_result_too_large_for_memory_is_an_error() -> Result<()> {
    let array = Floats::builder(2)
        .element_shape([1 << 30, 1 << 30])
        .build()?;
    assert_eq!(kind(array.stack()), ErrorKind::Limit);
    let rows = zeros(&[1 << 60, 0]);
    assert_eq!(
        kind(Floats::builder(2).build()?.unstack(&rows)),
        ErrorKind::Index
    );
    assert_eq!(
        kind(
            Floats::builder(0)
                .dynamic_size(true)
                .build()?
                .unstack(&rows)
        ),
        ErrorKind::Limit
    );
    Ok(())
}

#[test]
fn writes_in_a_row_share_their_allocations() -> Result<()> {
    let (array, element) = (
        Floats::builder(6400).element_shape([256]).build()?,
        zeros(&[256]),
    );
    let (outcome, usage) =
        measure(|| (0..6400).try_for_each(|index| array.write(index, element.clone())));
    assert!(usage.count < 6400 / 25, "{usage:?}");
    outcome
}

#[test]
fn scattered_writes_take_memory_for_themselves_alone() -> Result<()> {
    let (array, element) = (Floats::builder(LARGEST).build()?, zeros(&[]));
    let (outcome, usage) =
        measure(|| (0..1000).try_for_each(|at| array.write(at << 20, element.clone())));
    assert!(usage.live < 1000 * 300, "{usage:?}");
    outcome
}

#[test]
fn every_way_to_clear_frees_the_values() {
    type Clear = fn(&Floats) -> Result<()>;
    let ways: [(Clear, isize); 5] = [
        (|array| array.stack().map(drop), 0),
        (|array| array.concat().map(drop), 0),
        (
            |array| (1..200).try_for_each(|index| array.read(index).map(drop)),
            1,
        ),
        (
            |array| array.gather(&Vec::from_iter((0..200).step_by(2))).map(drop),
            100,
        ),
        (
            |array| {
                array.close();
                Ok(())
            },
            0,
        ),
    ];
    for (clear, kept) in ways {
        let array = Floats::builder(200).build().unwrap();
        let (outcome, usage) = measure(|| {
            (0..200)
                .try_for_each(|index| array.write(index, zeros(&[2000])))
                .and_then(|()| clear(&array))
        });
        outcome.unwrap();
        assert!(
            usage.live < kept * 8300 + 6000,
            "{kept} are kept: {usage:?}"
        );
    }
}

#[test]
fn a_queue_keeps_a_few_bytes_for_each_cleared_slot() -> Result<()> {
    let (array, element) = (Floats::builder(0).dynamic_size(true).build()?, zeros(&[]));
    let (outcome, usage) = measure(|| {
        (0..100_000).try_for_each(|_| array.read(array.push(element.clone())?).map(drop))
    });
    assert!(usage.live < 100_000 * 3, "{usage:?}");
    outcome
}
