use extype::ErrorKind::{DType, Index, Shape};
use extype::{
    DynRaggedTensor, DynSparseTensor, ExtensionType, MAX_RANK, RaggedTensor, SparseTensor, Tensor,
    TypeSpec, batch, spec_of,
};

use crate::fails;
use crate::ragged::nested;

fn rows(rows: &[&[i32]]) -> RaggedTensor<i32> {
    RaggedTensor::from_rows(rows.iter().copied()).unwrap()
}

fn sparse(dense: impl Into<Tensor<i32>>) -> SparseTensor<i32> {
    SparseTensor::from_dense(&dense.into()).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct Document {
    #[extype(shape = [batch @ .., _])]
    words: RaggedTensor<i32>,
    #[extype(shape = [batch @ .., _])]
    counts: SparseTensor<i32>,
    #[extype(shape = [batch @ ..])]
    label: Tensor<u8>,
}

fn documents() -> [Document; 3] {
    let document = |words: &[i32], counts, label| {
        Document::new(words.into(), sparse(counts), Tensor::scalar(label)).unwrap()
    };
    [
        document(&[1, 2], [0, 7], 0),
        document(&[], [0, 0], 1),
        document(&[3], [8, 9], 2),
    ]
}

#[test]
fn fields_stack_and_unstack() {
    let items = documents();
    let all = batch::stack(&items).unwrap();
    assert_eq!(
        (all.words().values().as_slice(), all.words().row_splits()),
        (&[1, 2, 3][..], &[0, 2, 2, 3][..])
    );
    assert_eq!(
        all.counts(),
        &SparseTensor::new([[0, 1], [2, 0], [2, 1]], [7, 8, 9], [3, 2]).unwrap()
    );
    assert_eq!(batch::len(&all).unwrap(), 3);
    assert_eq!(
        batch::unstack(&all).collect::<Result<Vec<_>, _>>().unwrap(),
        items
    );
    assert!(items[0].spec().batched(Some(3)).unwrap().accepts(&all));
    assert!(all.spec().unbatched().unwrap().accepts(&items[2]));
}

#[test]
fn fields_slice_gather_and_concat() {
    let all = batch::stack(&documents()).unwrap();
    let tail = batch::slice(&all, 1..3).unwrap();
    assert_eq!(
        (tail.words(), tail.counts()),
        (&rows(&[&[], &[3]]), &sparse([[0, 0], [8, 9]]))
    );
    let picked = batch::gather(&all, &[2, 0, 2]).unwrap();
    assert_eq!(
        (picked.words(), picked.counts()),
        (
            &rows(&[&[3], &[1, 2], &[3]]),
            &sparse([[8, 9], [0, 7], [8, 9]])
        )
    );
    let joined = batch::concat([&tail, &all]).unwrap();
    assert_eq!(joined.words().row_splits(), [0, 0, 1, 3, 3, 4]);
    assert_eq!(
        joined.counts().indices(),
        &Tensor::from([[1, 0], [1, 1], [2, 1], [4, 0], [4, 1]])
    );
    assert_eq!(batch::len(&batch::gather(&all, &[]).unwrap()).unwrap(), 0);
    assert_eq!(batch::gather(&all, &[3]).unwrap_err().kind(), Index);
}

#[test]
fn stacking_adds_a_ragged_axis() {
    let items = [rows(&[&[1], &[2, 3]]), rows(&[]), rows(&[&[4, 5, 6]])];
    assert_eq!(batch::stack(&items).unwrap(), nested());
}

#[test]
fn scalars_stack_to_plain_values() {
    let one = RaggedTensor::from(Tensor::scalar(1));
    let both = batch::stack([&one, &one]).unwrap();
    assert_eq!(both, RaggedTensor::from([1, 1]));
    assert!(spec_of(&one).batched(Some(2)).unwrap().accepts(&both));
}

#[test]
fn an_axis_that_is_ragged_in_one_item_is_so_in_the_result() {
    let square = RaggedTensor::from(Tensor::from([[1, 2], [3, 4]]));
    assert_eq!(
        batch::concat([&square, &rows(&[&[5]])]).unwrap(),
        rows(&[&[1, 2], &[3, 4], &[5]])
    );
}

#[test]
fn sparse_stacking_takes_the_largest_shape() {
    let both = batch::stack([&sparse([[1, 0, 2]]), &sparse([[0], [3]])]).unwrap();
    assert_eq!(
        both.to_dense().unwrap(),
        Tensor::from([[[1, 0, 2], [0; 3]], [[0; 3], [3, 0, 0]]])
    );
}

#[test]
fn unsorted_entries_keep_their_order_within_a_row() {
    let unsorted = SparseTensor::new([[1, 1], [0, 0], [1, 0]], [1, 2, 3], [2, 2]).unwrap();
    assert_eq!(
        unsorted.row(1).unwrap(),
        SparseTensor::new([[1], [0]], [1, 3], [2]).unwrap()
    );
    let swapped = SparseTensor::new([[0, 1], [0, 0], [1, 0]], [1, 3, 2], [2, 2]).unwrap();
    assert_eq!(batch::gather(&unsorted, &[1, 0]).unwrap(), swapped);
}

#[derive(Clone, Debug, ExtensionType)]
struct Features {
    #[extype(shape = [_, _, width])]
    steps: RaggedTensor<i32>,
    #[extype(shape = [_, width])]
    tags: SparseTensor<i32>,
}

#[test]
fn a_named_inner_axis_joins_and_slices() {
    let features = |values: Tensor<i32>, lengths: [i64; 2], tags: Tensor<i32>| {
        Features::new(
            RaggedTensor::from_row_lengths(values, lengths).unwrap(),
            sparse(tags),
        )
        .unwrap()
    };
    let left = features([[1], [2], [3]].into(), [2, 1], [[1], [2]].into());
    let right = features([[4], [5], [6]].into(), [2, 1], [[3], [0]].into());
    let both = batch::concat_along("width", [&left, &right]).unwrap();
    assert_eq!(
        both,
        features(
            [[1, 4], [2, 5], [3, 6]].into(),
            [2, 1],
            [[1, 3], [2, 0]].into()
        )
    );
    assert_eq!(batch::slice_along("width", &both, 1..2).unwrap(), right);
    fails(
        batch::concat_along(
            "width",
            [
                &left,
                &features([[4], [5], [6]].into(), [1, 2], [[3], [0]].into()),
            ],
        ),
        Shape,
        "Features.steps: item 1 has other row lengths on axis 1 than item 0; only axis 2 may differ",
    );
}

#[test]
fn errors_name_the_item() {
    let (flat, bytes) = (
        DynRaggedTensor::from(rows(&[&[1]])),
        DynRaggedTensor::from_rows([Tensor::from([1u8])]).unwrap(),
    );
    fails(
        batch::stack([&flat, &flat, &bytes]),
        DType,
        "item 2 has dtype u8, but item 0 has i32",
    );
    fails(
        batch::concat([&rows(&[&[1]]), &nested()]),
        Shape,
        "item 1 has shape [3, _, _], but item 0 has [1, _]; ranks and inner dims must agree",
    );
    let (vector, matrix) = (sparse([1]), sparse([[1, 2]]));
    fails(
        batch::stack([&vector, &matrix]),
        Shape,
        "item 1 has shape [1, 2], but item 0 has [1]; ranks must agree",
    );
    fails(
        batch::concat([&matrix, &sparse([[1]])]),
        Shape,
        "item 1 has shape [1, 1], but item 0 has [1, 2]; only axis 0 may differ",
    );
    let bytes = DynSparseTensor::new([[0]], Tensor::from([1u8]), [1]).unwrap();
    fails(
        batch::stack([&vector.into(), &bytes]),
        DType,
        "item 1 has dtype u8, but item 0 has i32",
    );
}

/// The expected values are what `tf.ragged.stack` and `tf.concat` give.
#[test]
fn a_uniform_axis_becomes_ragged_if_it_is_so_in_another_item() -> extype::Result<()> {
    let uniform =
        RaggedTensor::<i32>::from_row_lengths(Tensor::from([[7, 8, 9], [10, 11, 12]]), [0, 2])?;
    let values = Vec::from_iter(1..=12);
    let inner = vec![0, 1, 3, 6, 9, 12];
    let joined = RaggedTensor::from_nested_row_splits(
        values.clone(),
        [vec![0, 2, 2, 3, 3, 5], inner.clone()],
    )?;
    assert_eq!(batch::concat([&nested(), &uniform])?, joined);
    let stacked = RaggedTensor::from_nested_row_splits(
        values,
        [vec![0, 3, 5], vec![0, 2, 2, 3, 3, 5], inner],
    )?;
    assert_eq!(batch::stack([&nested(), &uniform])?, stacked);

    let narrower = RaggedTensor::<i32>::from_row_lengths(Tensor::from([[1], [2]]), [0, 2])?;
    let message =
        "item 1 has shape [2, _, 1], but item 0 has [2, _, 3]; ranks and inner dims must agree";
    fails(
        RaggedTensor::concat([&uniform, &narrower], 0),
        Shape,
        message,
    );
    assert_eq!(
        RaggedTensor::concat([&uniform, &narrower], 2)?
            .values()
            .dims(),
        [2, 4]
    );
    Ok(())
}

#[test]
fn a_composite_stops_at_the_largest_rank() -> extype::Result<()> {
    let ones = |rank: usize| Tensor::from_vec(vec![1], vec![1; rank]);
    let is_refused = |error: extype::Error| error.kind() == extype::ErrorKind::Limit;
    let ragged = |rank: usize| RaggedTensor::<i32>::from_row_lengths(ones(rank - 1)?, [1]);
    let sparse = |rank: usize| SparseTensor::from_dense(&ones(rank)?);
    assert_eq!(batch::stack([&ragged(MAX_RANK - 1)?])?.rank(), MAX_RANK);
    assert!(ragged(MAX_RANK + 1).is_err_and(is_refused));
    assert!(batch::stack([&ragged(MAX_RANK)?]).is_err_and(is_refused));
    assert_eq!(batch::stack([&sparse(MAX_RANK - 1)?])?, sparse(MAX_RANK)?);
    assert!(batch::stack([&sparse(MAX_RANK)?]).is_err_and(is_refused));
    Ok(())
}
