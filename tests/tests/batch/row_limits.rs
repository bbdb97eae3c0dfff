//! Types that limit their rows or leave them in doubt, and buffers that keep a list of writes.

use extype::{
    ErrorKind, ExtensionType, GrowingBuffer, Padder, Result, RingBuffer, SparseTensor, Tensor,
    batch,
};
use extype_tests::alloc::allocations;

#[derive(Clone, Debug, ExtensionType)]
struct Phrase {
    #[extype(shape = [seq @ 2..=5])]
    ids: Tensor<i64>,
    #[extype(len = seq)]
    words: Vec<Tensor<i64>>,
}

fn phrase(ids: std::ops::Range<i64>) -> Phrase {
    let words = ids.clone().map(Tensor::scalar).collect();
    Phrase::new(ids.collect(), words).unwrap()
}

#[test]
fn a_list_of_steps_that_grew_past_its_range_is_truncated() -> Result<()> {
    let mut buffer = GrowingBuffer::along("seq", &phrase(0..2))?;
    buffer.append(&phrase(2..4))?;
    buffer.append(&phrase(4..6))?;
    assert!(buffer.value().is_err());
    assert_eq!(buffer.truncate(7).unwrap_err().kind(), ErrorKind::Index);
    // The last step is cut to one word, which is no `Phrase`.
    buffer.truncate(5)?;
    assert_eq!(buffer.value()?, phrase(0..5));
    Ok(())
}

#[test]
fn a_ring_takes_a_type_that_needs_several_rows() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Contrast(#[extype(shape = [batch @ 2..])] Tensor<i64>);

    let mut in_columns = RingBuffer::new(3)?;
    in_columns.extend(&Contrast::new([1, 2].into())?)?;
    in_columns.extend(&Contrast::new([3, 4].into())?)?;
    assert_eq!(in_columns.gather(&[2, 0])?, Contrast::new([4, 2].into())?);
    assert!(in_columns.gather(&[0]).is_err());

    let mut as_a_list = RingBuffer::new(3)?;
    as_a_list.extend(&phrase(0..2))?;
    as_a_list.extend(&phrase(2..4))?;
    assert_eq!(as_a_list.gather(&[0, 1, 2])?, phrase(1..4));
    assert!(as_a_list.gather(&[0]).is_err());
    Ok(())
}

#[test]
fn a_batch_of_unsorted_sparse_rows_is_written_in_one_piece() -> Result<()> {
    let extend = |rows: i64| {
        let backwards = Tensor::from_rows((0..rows).rev().map(|row| [row, 0]));
        let values: Tensor<i64> = (0..rows).rev().collect();
        let sparse = SparseTensor::new(backwards, values, [rows as usize, 1]).unwrap();
        let mut buffer = RingBuffer::new(rows as usize).unwrap();
        let count = allocations(|| buffer.extend(&sparse).unwrap());
        assert_eq!(buffer.gather(&[7, 3]).unwrap().values().as_slice(), [7, 3]);
        count
    };
    assert!(extend(5000) < extend(50) + 20);
    Ok(())
}

#[test]
fn rows_on_two_axes_or_in_a_shared_size_are_in_doubt() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Similarities(#[extype(shape = [batch, batch])] Tensor<i64>);

    #[derive(Clone, Debug, ExtensionType)]
    struct Bounded {
        #[extype(shape = [batch])]
        ids: Tensor<i64>,
        #[extype(shape = [batch + 1], shared)]
        bounds: Tensor<i64>,
    }

    let square = Similarities::new([[1, 2], [3, 4]].into())?;
    let bounded = Bounded::new([1, 2].into(), [0, 4, 6].into())?;
    let errors = [
        batch::gather(&square, &[1, 0]).unwrap_err(),
        batch::gather(&bounded, &[1, 0]).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Shape));
    Ok(())
}

#[test]
fn the_advice_for_none_beside_some_works() -> Result<()> {
    let items = [Some(Tensor::from([1])), None, Some(Tensor::from([2]))];
    let message = batch::stack(&items).unwrap_err().to_string();
    assert!(message.contains("`Padder::group_key`"), "{message}");
    let key = |item| Padder::new().group_key(item);
    let alike = items.iter().filter(|item| key(*item) == key(&items[0]));
    assert_eq!(batch::stack(alike)?, Some(Tensor::from([[1], [2]])));
    Ok(())
}
