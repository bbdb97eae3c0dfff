//! `RingBuffer` and `GrowingBuffer`.

use std::collections::BTreeMap;

use extype::ErrorKind::{DType, Index, Invalid, Limit, Shape, Static, Structure};
use extype::{
    DynTensor, ExtensionType, Field, GrowingBuffer, RaggedTensor, Result, RingBuffer, Tensor, batch,
};
use extype_tests::alloc::{allocations, measure_capped};
use extype_tests::buffers::{check_growing, check_ring};
use ndarray::{ArcArray, Array2, ArrayD, IxDyn};

use crate::custom::Letters;
use crate::{fails, tokens};

/// Elements that differ from each other, and from those of every other number.
fn numbered(number: usize, dims: &[usize]) -> Tensor<i64> {
    let elements = (0..dims.iter().product::<usize>()).map(|at| (100 * number + at) as i64);
    Tensor::from_vec(elements.collect(), dims).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Recurrent {
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor<i64>,
    #[extype(shape = [batch @ ..])]
    done: Tensor<bool>,
    #[extype(shape = [hidden], shared)]
    mean: Tensor<i64>,
}

fn recurrent(number: usize) -> Recurrent {
    Recurrent::new(
        numbered(number, &[2, 3]),
        Tensor::scalar(number % 3 == 1),
        numbered(0, &[3]),
    )
    .unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Request {
    #[extype(shape = [batch @ .., 2])]
    ids: Tensor<i64>,
    #[extype(len = batch)]
    names: Vec<Option<String>>,
}

#[test]
fn a_ring_buffer_is_a_vec_of_its_newest_items() {
    check_ring(|n| {
        (
            numbered(n, &[]),
            numbered(n, &[2, 0]),
            Some(numbered(n, &[3])),
            "label".to_string(),
        )
    });
    check_ring(|n| {
        BTreeMap::from([
            (1, vec![numbered(n, &[2]); 2]),
            (2, vec![numbered(n + 1, &[1])]),
        ])
    });
    check_ring(recurrent);
    check_ring(|n| {
        ArrayD::try_from(numbered(n, &[2, 3]))
            .unwrap()
            .reversed_axes()
    });
    check_ring(|n| ArcArray::<i64, IxDyn>::from(ArrayD::try_from(numbered(n, &[2])).unwrap()));
}

#[test]
fn a_ring_buffer_takes_rows_that_are_not_in_dense_numbers() {
    check_ring(|n| {
        Request::new(numbered(n, &[2]), vec![(n % 2 == 0).then(|| n.to_string())]).unwrap()
    });
    check_ring(|n| (Tensor::scalar(n.to_string()), numbered(n, &[2])));
    check_ring(|n| {
        (RaggedTensor::from_row_lengths(numbered(n, &[n % 3 + 1]), [1, n as i64 % 3]).unwrap(),)
    });
    check_ring(|n| {
        (
            Letters::new(char::from(b'a' + n as u8 % 26).into()).unwrap(),
            numbered(n, &[]),
        )
    });
}

#[derive(Clone, Debug, ExtensionType)]
struct Cache {
    #[extype(shape = [heads, seq, size])]
    keys: Tensor<i64>,
    #[extype(shape = [seq, size])]
    values: Tensor<i64>,
    #[extype(shape = [size])]
    scale: Tensor<i64>,
}

fn cache(number: usize, seq: usize) -> Cache {
    Cache::new(
        numbered(number, &[2, seq, 3]),
        numbered(number + 1, &[seq, 3]),
        numbered(0, &[3]),
    )
    .unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Columns(#[extype(shape = [_, seq])] Array2<i64>);

#[derive(Clone, Debug, ExtensionType)]
struct Words(
    #[extype(shape = [seq])] Tensor<i64>,
    #[extype(len = seq)] Vec<String>,
);

#[test]
fn a_growing_buffer_is_the_concat_of_its_steps() {
    check_growing("seq", |n| cache(n, 1));
    check_growing("seq", |n| vec![cache(n, 1), cache(n + 7, 1)]);
    check_growing("seq", |n| {
        Columns::new(numbered(n, &[2, 1]).try_into().unwrap()).unwrap()
    });
    check_growing("seq", |n| {
        Words::new(numbered(n, &[1]), vec![n.to_string()]).unwrap()
    });
}

#[test]
fn dims_that_are_not_tied_grow_apart() -> Result<()> {
    let (start, step) = ((cache(1, 1), cache(2, 3)), (cache(3, 2), cache(4, 0)));
    let mut buffer = GrowingBuffer::along("seq", &start)?;
    buffer.append(&step)?;
    buffer.append(&start)?;
    assert_eq!(
        buffer.value()?,
        batch::concat_along("seq", [&start, &step, &start])?
    );
    fails(
        buffer.truncate(5),
        Index,
        "expected a length of at most 4, the size of `seq`, found 5",
    );
    Ok(())
}

type Mixed = (
    Tensor<i64>,
    DynTensor,
    Option<Tensor<i64>>,
    BTreeMap<u8, Tensor<i64>>,
    u8,
);

fn mixed(number: usize) -> Mixed {
    let row = numbered(number, &[2]);
    (
        row.clone(),
        row.clone().into(),
        Some(row.clone()),
        [(1, row)].into(),
        7,
    )
}

#[test]
fn a_wrong_item_changes_nothing() -> Result<()> {
    let mut buffer = RingBuffer::new(2)?;
    buffer.extend(&batch::stack(&[mixed(1), mixed(2)])?)?;
    let changed = |change: fn(&mut Mixed)| {
        let mut item = mixed(3);
        change(&mut item);
        item
    };
    let cases = [
        (
            changed(|item| item.1 = numbered(0, &[3]).into()),
            Shape,
            "1: expected shape [2], as in the buffer, found [3]",
        ),
        (
            changed(|item| item.1 = numbered(0, &[1, 2]).into()),
            Shape,
            "1: expected shape [2], as in the buffer, found [1, 2]",
        ),
        (
            changed(|item| item.1 = Tensor::from([1u8, 2]).into()),
            DType,
            "1: expected dtype i64, found u8; that is the dtype in the buffer",
        ),
        (
            changed(|item| item.2 = None),
            Structure,
            "2: expected Some, as in the buffer, found None",
        ),
        (
            changed(|item| item.3 = [(2, numbered(0, &[2]))].into()),
            Structure,
            "3: expected the same keys, but only the first value has 1, and only the second value has 2; the first is the buffer's",
        ),
        (
            changed(|item| item.4 = 8),
            Static,
            "4: expected 7, as in the buffer, found 8",
        ),
    ];
    // The first item after a batch takes another way than later ones.
    for _ in 0..2 {
        for (item, kind, message) in &cases {
            fails(buffer.push(item), *kind, message);
            fails(buffer.set(0, item), *kind, message);
            assert_eq!(
                buffer.extend(&batch::stack([item])?).unwrap_err().kind(),
                *kind
            );
            assert_eq!(
                buffer.gather(&[0, 1])?,
                batch::stack(&[mixed(1), mixed(2)])?
            );
        }
        buffer.set(1, &mixed(2))?;
    }
    fails(
        buffer.set(2, &mixed(3)),
        Index,
        "expected an index below 2, found 2",
    );
    fails(
        buffer.gather(&[0, 2]),
        Index,
        "item 1: expected an index below 2, found 2",
    );
    Ok(())
}

#[test]
fn a_shared_field_and_the_rows_of_a_vec_must_match() -> Result<()> {
    let mut buffer = RingBuffer::new(2)?;
    buffer.push(&recurrent(1))?;
    let message = "Recurrent.mean: expected the tensor that the buffer holds (i64[3]), as it is kept whole, found another (i64[3])";
    fails(
        buffer.push(&recurrent(2).with_mean(numbered(1, &[3]))?),
        Invalid,
        message,
    );
    assert_eq!(buffer.len(), 1);

    let mut buffer = RingBuffer::new(1)?;
    buffer.push(&(Tensor::scalar("a".to_string()), numbered(1, &[2])))?;
    assert_eq!(
        buffer
            .push(&(Tensor::scalar("b".to_string()), numbered(2, &[3])))
            .unwrap_err()
            .kind(),
        Shape
    );
    assert_eq!(buffer.gather(&[0])?.1, numbered(1, &[1, 2]));
    Ok(())
}

#[test]
fn a_type_without_room_for_single_rows_takes_batches_alone() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = n)]
    struct Fixed(#[extype(shape = [2, n])] Array2<i64>);

    let rows = Fixed::new(numbered(0, &[2, 3]).try_into()?)?;
    let mut buffer = RingBuffer::new(2)?;
    assert_eq!(buffer.push(&rows).unwrap_err().kind(), Shape);
    buffer.extend(&rows)?;
    assert_eq!(buffer.push(&rows).unwrap_err().kind(), Shape);
    assert_eq!(buffer.gather(&[1, 0])?, batch::gather(&rows, &[2, 1])?);
    Ok(())
}

#[test]
fn a_capacity_of_nothing_or_beyond_memory_is_refused() -> Result<()> {
    fails(
        RingBuffer::<Tensor<f32>>::new(0),
        Invalid,
        "expected a capacity of at least 1, found 0",
    );
    let empty = "expected a row to take the batch's shapes from, found an empty buffer";
    fails(
        RingBuffer::<Tensor<f32>>::new(1)?.gather(&[]),
        Invalid,
        empty,
    );

    fn refuses<T: Field>(capacity: usize, item: &T) {
        let mut buffer = RingBuffer::new(capacity).unwrap();
        let error = measure_capped(1 << 29, || buffer.push(item)).0.unwrap_err();
        assert!(
            matches!(error.kind(), Limit | Shape) && buffer.is_empty(),
            "{error}"
        );
    }
    for capacity in [1 << 40, usize::MAX] {
        refuses(capacity, &tokens(&[1, 2]));
        refuses(capacity, &ArrayD::<f32>::zeros(vec![4]));
        refuses(capacity, &Tensor::scalar("text".to_string()));
    }
    // Each column would fit alone.
    refuses(1 << 20, &vec![numbered(0, &[16]); 8]);
    refuses(1 << 20, &vec![ArrayD::<i64>::zeros(vec![16]); 8]);
    Ok(())
}

#[test]
fn a_wrong_step_changes_nothing() -> Result<()> {
    let mut buffer = GrowingBuffer::along("seq", &cache(1, 2))?;
    let wider = cache(2, 1).with_keys(numbered(0, &[3, 1, 3]))?;
    fails(
        buffer.append(&wider),
        Shape,
        "Cache.keys: expected shape [2, _, 3], as in the buffer, found [3, 1, 3]",
    );
    assert_eq!(
        buffer
            .append(&cache(2, 1).with_scale(numbered(1, &[3]))?)
            .unwrap_err()
            .kind(),
        Invalid
    );
    assert_eq!(buffer.truncate(3).unwrap_err().kind(), Index);
    let long = cache(3, 1 << 14);
    assert_eq!(
        measure_capped(1 << 19, || buffer.append(&long))
            .0
            .unwrap_err()
            .kind(),
        Limit
    );
    assert_eq!(buffer.value()?, cache(1, 2));
    assert_eq!(
        GrowingBuffer::along("time", &cache(1, 2))
            .unwrap_err()
            .kind(),
        Invalid
    );
    Ok(())
}

#[test]
fn a_step_that_fails_after_its_first_tensor_changes_nothing() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Two(
        #[extype(shape = [seq])] Tensor<i64>,
        #[extype(shape = [seq, _])] Tensor<i64>,
    );

    let two = |number, seq| Two::new(numbered(number, &[seq]), numbered(number, &[seq, 1 << 10]));
    let mut buffer = GrowingBuffer::along("seq", &two(1, 2)?)?;
    let long = two(2, 100)?;
    assert_eq!(
        measure_capped(1 << 19, || buffer.append(&long))
            .0
            .unwrap_err()
            .kind(),
        Limit
    );
    let before = buffer.value()?;
    buffer.append(&two(3, 1)?)?;
    assert_eq!(
        buffer.value()?,
        batch::concat_along("seq", [&two(1, 2)?, &two(3, 1)?])?
    );
    assert_eq!(before, two(1, 2)?);
    Ok(())
}

#[test]
fn a_value_past_its_range_is_not_handed_out() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Short(#[extype(shape = [seq @ ..=2])] Tensor<i64>);

    let start = Short::new([1, 2].into())?;
    let mut buffer = GrowingBuffer::along("seq", &start)?;
    buffer.append(&start)?;
    assert_eq!(buffer.value().unwrap_err().kind(), Shape);
    buffer.truncate(2)?;
    assert_eq!(buffer.value()?, start);
    Ok(())
}

#[test]
fn writes_cost_what_is_written() -> Result<()> {
    let (item, mut ring) = (recurrent(1), RingBuffer::new(3)?);
    ring.push(&item)?;
    assert_eq!(
        allocations(|| (0..10).try_for_each(|_| ring.push(&item)).unwrap()),
        0
    );

    let (step, mut growing) = (cache(1, 1), GrowingBuffer::along("seq", &cache(0, 0))?);
    assert!(allocations(|| (0..1000).try_for_each(|_| growing.append(&step)).unwrap()) < 100);
    let (first, second) = (growing.value()?, growing.value()?);
    assert_eq!(
        first.values().as_slice().as_ptr(),
        second.values().as_slice().as_ptr()
    );
    Ok(())
}

#[test]
fn buffers_go_to_other_threads() -> Result<()> {
    let mut buffer = GrowingBuffer::along("seq", &cache(1, 1))?;
    let early = buffer.value()?;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..20)
                .try_for_each(|number| buffer.append(&cache(number, 1)))
                .unwrap()
        });
        scope.spawn(|| assert_eq!(early, cache(1, 1)));
    });
    assert_eq!(buffer.value()?.values().dims(), [21, 3]);
    Ok(())
}

#[test]
fn tensors_in_a_vec_or_an_option_are_held_to_their_columns() -> Result<()> {
    let item = |in_vec, in_option| {
        (
            vec![numbered(0, &[in_vec])],
            Some(numbered(1, &[in_option])),
        )
    };
    let mut buffer = RingBuffer::new(4)?;
    buffer.push(&item(2, 3))?;
    for (wrong, path) in [(item(1, 3), "0[0]"), (item(2, 1), "1")] {
        let error = buffer.push(&wrong).unwrap_err();
        assert_eq!(
            (error.kind(), error.path().to_string().as_str()),
            (Shape, path)
        );
    }
    assert!(!buffer.is_empty());
    assert_eq!(
        format!("{buffer:?}"),
        "RingBuffer { len: 1, capacity: 4, .. }"
    );
    Ok(())
}

#[test]
fn memory_is_judged_by_the_bytes_of_a_row() -> Result<()> {
    let mut small_rows = RingBuffer::new(1 << 20)?;
    measure_capped(1 << 29, || small_rows.push(&Tensor::scalar(1u8))).0?;

    // These rows are not held in columns, so nothing large is allocated at the first write.
    let mut large_rows = RingBuffer::new(1 << 16)?;
    let row = RaggedTensor::from_rows([vec![0u8; 1 << 16]])?;
    assert_eq!(
        measure_capped(1 << 29, || large_rows.extend(&row))
            .0
            .unwrap_err()
            .kind(),
        Limit
    );
    Ok(())
}
