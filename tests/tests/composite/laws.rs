//! Batching against plain models: nested `Vec`s for ragged tensors, and dense tensors for sparse ones.

use extype::{RaggedTensor, SparseTensor, Tensor, batch};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Lists = Vec<Vec<Vec<u8>>>;

/// Made from lengths, so that it owes nothing to stacking.
fn ragged(lists: &[Vec<Vec<u8>>]) -> RaggedTensor<u8> {
    let lengths = lists
        .iter()
        .flatten()
        .map(|inner| inner.len() as i64)
        .collect::<Vec<_>>();
    let inner = RaggedTensor::from_row_lengths(lists.concat().concat(), lengths).unwrap();
    RaggedTensor::from_row_lengths(
        inner,
        lists.iter().map(|row| row.len() as i64).collect::<Vec<_>>(),
    )
    .unwrap()
}

fn lists() -> impl Strategy<Value = Lists> {
    vec(vec(vec(any::<u8>(), 0..3), 0..3), 1..5)
}

fn backwards(sparse: &SparseTensor<u8>) -> SparseTensor<u8> {
    let order: Vec<usize> = (0..sparse.nnz()).rev().collect();
    let (indices, values) =
        batch::gather(&(sparse.indices().clone(), sparse.values().clone()), &order).unwrap();
    SparseTensor::new(indices, values, sparse.dense_shape()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn ragged_batches_like_lists(a in lists(), b in lists(), picks in vec(0..60usize, 0..6), cut in 0..60usize) {
        let (value, cut) = (ragged(&a), cut % (a.len() + 1));
        let picks: Vec<usize> = picks.iter().map(|pick| pick % a.len()).collect();
        let picked: Lists = picks.iter().map(|&pick| a[pick].clone()).collect();
        prop_assert_eq!(batch::gather(&value, &picks)?, ragged(&picked));
        prop_assert_eq!(batch::slice(&value, cut..a.len())?, ragged(&a[cut..]));
        prop_assert_eq!(batch::concat([&value, &ragged(&b)])?, ragged(&[a, b].concat()));
        prop_assert_eq!(batch::stack(&batch::unstack(&value).collect::<Result<Vec<_>, _>>()?)?, value);
    }

    #[test]
    fn sparse_batches_like_dense(cells in vec(0..3u8, 24), picks in vec(0..4usize, 0..6), cut in 0..4usize, sorted: bool) {
        let dense = Tensor::from_vec(cells, [4, 2, 3])?;
        let value = SparseTensor::from_dense(&dense)?;
        let value = if sorted { value } else { backwards(&value) };
        let densely = |sparse: SparseTensor<u8>| if sorted { sparse.to_dense() } else { sparse.reorder()?.to_dense() };
        prop_assert_eq!(densely(batch::gather(&value, &picks)?)?, batch::gather(&dense, &picks)?);
        prop_assert_eq!(densely(batch::slice(&value, cut..4)?)?, dense.slice(cut..4)?);
        let halves = [value.slice_axis(2, 0..cut)?, value.slice_axis(2, cut..3)?];
        prop_assert_eq!(SparseTensor::concat(&halves, 2)?.to_dense()?, dense.clone());
        prop_assert_eq!(densely(batch::index(&value, cut)?)?, dense.index(cut)?);
        prop_assert_eq!(densely(batch::concat([&value, &value])?)?, batch::concat([&dense, &dense])?);
        prop_assert_eq!(densely(batch::stack([&value, &value])?)?, batch::stack([&dense, &dense])?);
    }
}
