//! What the conformance cases do not reach: whole values, and the state after an error.

use extype::ErrorKind::{self, Cleared, Closed, Index, Invalid, Occupied, Shape, UnknownShape};
use extype::{
    CustomBatch, DType, DynTensor, ExtensionType, Padder, RaggedSpec, RaggedTensor, Result,
    SparseSpec, SparseTensor, Tensor, TensorArray, TensorSpec, batch, shape,
};
use ndarray::{Array1, ArrayD, arr1, arr2};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Tokens, failure, kind, tokens, zeros};

type Floats = TensorArray<Tensor<f32>>;

#[test]
fn structs_stack_concat_and_split() -> Result<()> {
    let array = TensorArray::builder(2).clear_after_read(false).build()?;
    let both = batch::stack(&[tokens(&[1, 2]), tokens(&[3, 4])])?;
    array.scatter(&[1, 0], &both)?;
    assert_eq!(array.read(0)?, tokens(&[3, 4]));
    assert_eq!(array.gather(&[1, 0])?, both);

    let parts = TensorArray::builder(2).build()?;
    parts.split(&both, &[0, 2])?;
    assert_eq!(parts.concat()?, (both, vec![0, 2]));
    Ok(())
}

#[test]
fn uneven_elements_pad() -> Result<()> {
    let array = TensorArray::builder(0).dynamic_size(true).build()?;
    assert_eq!(kind(array.pad_stack()), Invalid);
    assert_eq!(
        (array.push(tokens(&[1]))?, array.push(tokens(&[2, 3]))?),
        (0, 1)
    );
    assert_eq!(kind(array.stack()), Shape);
    let (padded, padding) = array.pad_stack_with(&Padder::new().pad_all(extype::Pad::left()))?;
    assert_eq!(padded.ids(), &Tensor::from([[-1, 1], [2, 3]]));
    assert_eq!(
        batch::unpad(&padded, &padding)?,
        [tokens(&[1]), tokens(&[2, 3])]
    );
    assert_eq!(kind(array.read(0)), Cleared);
    Ok(())
}

#[test]
fn push_follows_the_highest_used_slot() -> Result<()> {
    let array = Floats::builder(5).element_shape([]).build()?;
    assert_eq!(array.push(zeros(&[]))?, 0);
    array.write(2, zeros(&[]))?;
    array.read(3)?;
    assert_eq!(array.push(zeros(&[]))?, 4);
    assert_eq!(kind(array.push(zeros(&[]))), Index);
    Ok(())
}

#[test]
fn a_struct_is_held_to_its_spec_and_its_zeros_come_from_it() -> Result<()> {
    let given = TensorArray::<Tokens>::builder(2).element_spec(tokens(&[1, 2]).spec());
    let learned = TensorArray::<Tokens>::builder(2).identical_element_shapes(true);
    for builder in [given, learned] {
        let array = builder.name("words").build()?;
        array.write(0, tokens(&[1, 2]))?;
        assert_eq!(array.element_spec()?, tokens(&[1, 2]).spec());
        assert_eq!(
            failure(array.write(1, tokens(&[1]))),
            (
                Shape,
                "words: slot 1: Tokens.ids: expected shape [2], found [1]".into()
            )
        );
        assert_eq!(
            kind(array.write(1, tokens(&[1, 2]).with_language("fr".into())?)),
            ErrorKind::Static
        );
        assert_eq!(array.gather(&[])?.ids().dims(), [0, 2]);
        assert_eq!(
            array.read(1)?,
            tokens(&[0, 0]).with_mask([false; 2].into())?
        );
    }
    Ok(())
}

#[test]
fn zeros_need_a_spec_that_leaves_nothing_open() -> Result<()> {
    assert_eq!(
        kind(TensorArray::<Tokens>::builder(1).build()?.read(0)),
        UnknownShape
    );
    assert_eq!(
        kind(TensorArray::<Vec<Tensor<f32>>>::builder(1).build()?.read(0)),
        UnknownShape
    );
    assert_eq!(
        kind(
            TensorArray::<DynTensor>::builder(1)
                .element_shape([2])
                .build()?
                .read(0)
        ),
        UnknownShape
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Point(#[extype(shape = [2])] Tensor<f32>);
    assert_eq!(
        TensorArray::<Point>::builder(1).build()?.read(0)?,
        Point::new(zeros(&[2]))?
    );
    Ok(())
}

#[test]
fn zeros_pass_the_checks_of_their_type() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = positive)]
    struct Scale(Tensor<f32>);
    fn positive(scale: &Scale) -> Result<(), &'static str> {
        scale
            .0
            .as_slice()
            .iter()
            .all(|&x| x > 0.0)
            .then_some(())
            .ok_or("not positive")
    }
    let one = Scale::new(Tensor::scalar(1.0))?;
    let array = TensorArray::builder(1).element_spec(one.spec()).build()?;
    assert_eq!(kind(array.read(0)), ErrorKind::Validation);
    assert_eq!(array.gather(&[])?, Scale::new(zeros(&[0]))?);
    array.write(0, one)
}

#[test]
fn an_element_spec_keeps_the_earlier_options_that_it_leaves_out() -> Result<()> {
    let builder = TensorArray::<DynTensor>::builder(1)
        .dtype(DType::F32)
        .element_shape([2]);
    let specs = [
        (
            TensorSpec::any().with_dtype(DType::I64),
            TensorSpec::new(DType::I64, [2]),
        ),
        (
            TensorSpec::any().with_shape(shape![_]),
            TensorSpec::new(DType::F32, shape![_]),
        ),
        (
            TensorSpec::new(DType::I64, [3]),
            TensorSpec::new(DType::I64, [3]),
        ),
    ];
    for (later, expected) in specs {
        let array = builder.clone().element_spec(later).build()?;
        assert_eq!(array.element_spec()?, expected);
        assert!(array.write(0, Tensor::from([1i64; 4]).into()).is_err());
    }
    Ok(())
}

#[test]
fn dim_names_hold_within_an_element() -> Result<()> {
    let array = Floats::builder(3).element_shape(shape![n, n]).build()?;
    array.write(0, zeros(&[1, 1]))?;
    array.write(1, zeros(&[2, 2]))?;
    assert_eq!(kind(array.write(2, zeros(&[1, 2]))), Shape);
    Ok(())
}

#[test]
fn ragged_sparse_and_foreign_elements() -> Result<()> {
    let rows = RaggedTensor::<i32>::from_row_lengths(Tensor::from([1, 2, 3]), [2, 1])?;
    let spec = RaggedSpec::new(DType::I32, shape![2, _], 1);
    let ragged = TensorArray::<RaggedTensor<i32>>::builder(2)
        .element_spec(spec)
        .build()?;
    let none = ragged.gather(&[])?;
    assert_eq!((none.nrows(), none.ragged_rank()), (0, 2));
    ragged.write(0, rows.clone())?;
    assert_eq!(kind(ragged.stack()), UnknownShape);
    assert_eq!(ragged.gather(&[0])?, batch::stack([&rows])?);

    let spec = SparseSpec::new(DType::F32, [3]);
    let sparse = TensorArray::<SparseTensor<f32>>::builder(2)
        .element_spec(spec)
        .build()?;
    sparse.write(1, SparseTensor::from_dense(&Tensor::from([0.0, 5.0, 0.0]))?)?;
    assert_eq!(
        sparse.stack()?.to_dense()?,
        Tensor::from([[0.0; 3], [0.0, 5.0, 0.0]])
    );

    let foreign = TensorArray::<ArrayD<i32>>::builder(2)
        .element_shape([2])
        .build()?;
    foreign.write(0, arr1(&[1, 2]).into_dyn())?;
    assert_eq!(foreign.stack()?, arr2(&[[1, 2], [0, 0]]).into_dyn());
    Ok(())
}

#[test]
fn a_type_with_its_own_batching_has_an_empty_stack() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(custom_batch)]
    struct Flat(Tensor<f32>);
    impl CustomBatch for Flat {
        fn stack(items: &[&Self]) -> Result<Self> {
            Self::new(
                items
                    .iter()
                    .flat_map(|item| item.0.as_slice())
                    .copied()
                    .collect(),
            )
        }
        fn len(batch: &Self) -> Result<usize> {
            Ok(batch.0.len() / 2)
        }
        fn index(batch: &Self, index: usize) -> Result<Self> {
            Self::new(batch.0.slice(2 * index..2 * index + 2)?)
        }
    }
    let array = TensorArray::<Flat>::builder(0)
        .element_spec(Flat::new(zeros(&[2]))?.spec())
        .build()?;
    assert_eq!(array.stack()?, Flat::new(zeros(&[0]))?);
    Ok(())
}

#[test]
fn options_that_no_element_could_fit_are_refused() {
    assert_eq!(
        kind(Floats::builder(1).dtype(DType::I32).build()),
        ErrorKind::DType
    );
    assert_eq!(
        kind(
            TensorArray::<Array1<f32>>::builder(1)
                .element_shape([2, 2])
                .build()
        ),
        Shape
    );
}

#[test]
fn names_are_unique_and_messages_say_where() -> Result<()> {
    assert_ne!(
        Floats::builder(0).build()?.name(),
        Floats::builder(0).build()?.name()
    );
    let array = Floats::builder(2)
        .element_spec(TensorSpec::any())
        .name("a")
        .build()?;
    array.write(0, zeros(&[]))?;
    let message = |outcome: Result<Tensor<f32>>| failure(outcome).1;
    assert_eq!(
        failure(array.write(0, zeros(&[]))).1,
        "a: slot 0: expected an unwritten slot, found one that was written before"
    );
    assert_eq!(
        message(array.read(2)),
        "a: expected an index below 2, found 2"
    );
    assert_eq!(
        message(array.read(1)),
        "a: slot 1 is unwritten: expected a known dtype and a full shape, found f32[..]"
    );
    array.close();
    assert_eq!(
        message(array.read(9)),
        "a: expected an open array, found a closed one"
    );
    assert_eq!(kind(array.scatter(&[7, 7], &zeros(&[]))), Closed);
    assert_eq!(kind(array.split(&zeros(&[]), &[7])), Closed);
    Ok(())
}

#[test]
fn a_failed_write_neither_grows_the_array_nor_fixes_its_shape() -> Result<()> {
    let array = Floats::builder(0)
        .dynamic_size(true)
        .identical_element_shapes(true)
        .build()?;
    assert_eq!(kind(array.scatter(&[4, 9, 4], &zeros(&[3, 2]))), Occupied);
    assert_eq!(kind(array.split(&zeros(&[3]), &[1, 2])), Shape);
    assert_eq!(kind(array.write(usize::MAX, zeros(&[]))), Index);
    assert_eq!(array.size()?, 0);
    array.write(4, zeros(&[7]))
}

#[test]
fn a_failed_stack_clears_nothing() -> Result<()> {
    let array = Floats::builder(2).build()?;
    array.write(0, zeros(&[1]))?;
    array.write(1, zeros(&[1, 1]))?;
    assert_eq!(
        [
            kind(array.stack()),
            kind(array.concat()),
            kind(array.pad_stack())
        ],
        [Shape; 3]
    );
    assert_eq!(
        (array.read(0)?, array.read(1)?),
        (zeros(&[1]), zeros(&[1, 1]))
    );
    Ok(())
}

/// The rules on a plain list. A call runs on a copy, which is kept only if the call succeeds.
#[derive(Clone)]
struct Reference {
    /// `Some(None)` is a cleared slot.
    slots: Vec<Option<Option<i32>>>,
    clear: bool,
}

impl Reference {
    fn scatter(&mut self, indices: &[usize], values: &[i32]) -> Result<Vec<i32>, ErrorKind> {
        if indices.iter().any(|&index| index >= self.slots.len()) {
            return Err(Index);
        }
        let mut taken = indices
            .iter()
            .zip(values)
            .map(|(&index, &value)| self.slots[index].replace(Some(value)));
        if taken.any(|before| before.is_some()) {
            Err(Occupied)
        } else {
            Ok(Vec::new())
        }
    }

    fn gather(&mut self, indices: &[usize]) -> Result<Vec<i32>, ErrorKind> {
        let read = |&index: &usize| {
            let slot = self
                .slots
                .get_mut(index)
                .ok_or(Index)?
                .get_or_insert(Some(0));
            if self.clear { slot.take() } else { *slot }.ok_or(Cleared)
        };
        indices.iter().map(read).collect()
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_calls_agree_with_a_plain_list(
        clear: bool,
        calls in prop::collection::vec((0..4, prop::collection::vec(0..203usize, 1..6), 0..70usize), 0..60),
    ) {
        let array = TensorArray::<Tensor<i32>>::builder(200).element_shape([]).clear_after_read(clear).build()?;
        let mut reference = Reference { slots: vec![None; 200], clear };
        let sweep = (0..200).map(|index| (3, vec![index], 0));
        for (number, (op, mut indices, run)) in (1..).zip(calls.into_iter().chain(sweep)) {
            match op {
                2.. => indices.truncate(1),
                _ if run % 2 == 1 => indices = (indices[0]..indices[0] + run).collect(),
                _ => {}
            }
            let values: Vec<i32> = (100 * number..).take(indices.len()).collect();
            let found = match op {
                0 => array.scatter(&indices, &values[..].into()).map(|()| Vec::new()),
                1 => array.gather(&indices).map(Tensor::into_vec),
                2 => array.write(indices[0], Tensor::scalar(values[0])).map(|()| Vec::new()),
                _ => array.read(indices[0]).map(Tensor::into_vec),
            };
            let mut trial = reference.clone();
            let expected = if op % 2 == 0 { trial.scatter(&indices, &values) } else { trial.gather(&indices) };
            if expected.is_ok() {
                reference = trial;
            }
            prop_assert_eq!(found.map_err(|error| error.kind()), expected);
        }
    }
}

#[test]
fn a_split_fills_the_array_exactly_unless_it_grows() -> Result<()> {
    assert_eq!(
        kind(Floats::builder(1).build()?.split(&zeros(&[2]), &[1, 1])),
        Invalid
    );
    let growing = Floats::builder(1).dynamic_size(true).build()?;
    growing.split(&zeros(&[3]), &[1, 2])?;
    assert_eq!(growing.read(1)?, zeros(&[2]));
    Ok(())
}

#[test]
fn a_batch_of_no_rows_must_have_the_elements_dtype() -> Result<()> {
    let element = TensorSpec::new(DType::F32, shape![2]);
    let array = TensorArray::<DynTensor>::builder(0)
        .element_spec(element)
        .build()?;
    array.scatter(&[], &DynTensor::zeros(DType::F32, [0, 2])?)?;
    assert_eq!(
        kind(array.scatter(&[], &DynTensor::zeros(DType::I8, [0, 2])?)),
        ErrorKind::DType
    );
    Ok(())
}

#[test]
fn the_limit_on_zeros_counts_unwritten_slots_only() -> Result<()> {
    let array = Floats::builder(1 << 30).build()?;
    (0..3).try_for_each(|index| array.write(index, zeros(&[])))?;
    let (kind, message) = failure(array.stack());
    assert_eq!(kind, ErrorKind::Limit);
    assert!(
        message.contains(&format!("found {};", (1 << 30) - 3)),
        "{message}"
    );
    Ok(())
}
