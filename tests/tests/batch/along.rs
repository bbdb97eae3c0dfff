use extype::ErrorKind::{Index, Invalid, Shape, Unsupported};
use extype::{ExtensionType, RaggedTensor, SparseTensor, Tensor, batch};

use crate::{fails, tokens};

#[derive(Clone, Debug, ExtensionType)]
struct Layer {
    #[extype(shape = [heads, time])]
    keys: Tensor<i32>,
    scale: Tensor<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Cache {
    #[extype(dims(time = seq))]
    layers: Vec<Layer>,
    #[extype(shape = [seq])]
    positions: Tensor<i64>,
}

fn layer(keys: Tensor<i32>) -> Layer {
    Layer::new(keys, Tensor::scalar(f32::NAN)).unwrap()
}

fn cache(keys: Tensor<i32>, positions: &[i64]) -> Cache {
    Cache::new(vec![layer(keys)], positions.into()).unwrap()
}

#[test]
fn a_cache_grows_from_length_zero_through_a_tie() {
    let mut grown = cache(Tensor::zeros([2, 0]).unwrap(), &[]);
    for step in 0..3 {
        let new = cache([[step], [10 + step]].into(), &[step.into()]);
        grown = batch::concat_along("seq", [&grown, &new]).unwrap();
    }
    assert_eq!(
        grown.layers()[0].keys(),
        &Tensor::from([[0, 1, 2], [10, 11, 12]])
    );
    assert_eq!(grown.positions().as_slice(), [0, 1, 2]);

    let recent = batch::slice_along("seq", &grown, 1..3).unwrap();
    assert_eq!(recent.layers()[0].keys(), &Tensor::from([[1, 2], [11, 12]]));
    assert_eq!(recent.positions().as_slice(), [1, 2]);
}

#[test]
fn a_name_is_found_in_nested_types_that_nothing_above_declares() {
    let layers = vec![layer([[1], [2]].into())];
    let joined = batch::concat_along("heads", [&layers, &layers]).unwrap();
    assert_eq!(joined[0].keys().dims(), [4, 1]);
}

#[test]
fn a_nested_name_that_is_not_tied_is_another_dim() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Decoder {
        #[extype(shape = [time])]
        ids: Tensor<i32>,
        #[extype(dims(time = _))]
        encoder: Layer,
    }

    let decoder = Decoder::new([1, 2].into(), layer([[1, 2, 3]].into())).unwrap();
    let cut = batch::slice_along("time", &decoder, 0..1).unwrap();
    assert_eq!(
        (cut.ids().dims(), cut.encoder().keys().dims()),
        (&[1][..], &[1, 3][..])
    );
}

#[test]
fn a_batch_is_truncated_and_a_group_of_one_axis_has_a_name() {
    let batch = batch::stack(&[tokens(&[1, 2, 3]), tokens(&[4, 5, 6])]).unwrap();
    assert_eq!(
        batch::slice_along("seq", &batch, 0..2).unwrap().ids(),
        &Tensor::from([[1, 2], [4, 5]])
    );
    assert_eq!(
        batch::slice_along("batch", &batch, 1..2).unwrap(),
        batch::slice(&batch, 1..2).unwrap()
    );
    let message = "Tokens.ids: expected `batch @ ..` to cover one axis, found 0";
    fails(
        batch::slice_along("batch", &tokens(&[1]), 0..1),
        Shape,
        message,
    );
}

#[test]
fn a_name_on_two_axes_slices_both_and_does_not_join() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Square(#[extype(shape = [n, n])] Tensor<i32>);

    let square = Square::new([[1, 2], [3, 4]].into()).unwrap();
    assert_eq!(
        batch::slice_along("n", &square, 1..2).unwrap().0,
        Tensor::from([[4]])
    );
    let message = "Square.0: expected one axis to join along, found `n` on 2";
    fails(
        batch::concat_along("n", [&square, &square]),
        Unsupported,
        message,
    );
}

#[test]
fn mistakes_are_named() {
    let one = layer([[1]].into());
    let scaled = one.with_scale(Tensor::scalar(2.0)).unwrap();
    let message = "Layer.scale: item 1 (f32[]) differs from item 0 (f32[]), but a tensor without `time` must be equal";
    fails(
        batch::concat_along("time", [&one, &scaled]),
        Invalid,
        message,
    );
    let message =
        "Layer.keys: item 1 has shape [2, 1], but item 0 has [1, 1]; only axis 1 may differ";
    fails(
        batch::concat_along("time", [&one, &layer([[1], [2]].into())]),
        Shape,
        message,
    );
    let message = "expected a dim name from a `shape` attribute (heads, time), found `seq`";
    fails(batch::slice_along("seq", &one, 0..1), Invalid, message);
    let message = "Layer.keys: expected a range within 0..1, found 0..128; the axis is `time`";
    fails(batch::slice_along("time", &one, 0..128), Index, message);
}

#[test]
fn gathering_reorders_and_repeats_through_a_tie() {
    let all = cache([[0, 1, 2], [10, 11, 12]].into(), &[5, 6, 7]);
    let some = batch::gather_along("seq", &all, &[2, 0, 2]).unwrap();
    assert_eq!(
        some.layers()[0].keys(),
        &Tensor::from([[2, 0, 2], [12, 10, 12]])
    );
    assert_eq!(some.positions().as_slice(), [7, 5, 7]);
    assert_eq!(
        batch::gather_along("seq", &all, &[]).unwrap().layers()[0]
            .keys()
            .dims(),
        [2, 0]
    );
    fails(
        batch::gather_along("seq", &all, &[0, 3]),
        Index,
        "item 1: Cache.layers[0].keys: expected an index below 3, found 3; the axis is `seq`",
    );
}

#[test]
fn every_kind_of_leaf_gathers_on_each_axis_with_the_name() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Overlaps {
        #[extype(shape = [n, n])]
        foreign: ndarray::Array2<i32>,
        #[extype(shape = [n, n])]
        ours: Tensor<i32>,
        #[extype(shape = [n, n])]
        sparse: extype::SparseTensor<i32>,
    }
    let overlaps = |n: usize, elements: &[i32]| {
        let ours = Tensor::from_vec(elements.to_vec(), [n, n]).unwrap();
        let sparse = extype::SparseTensor::from_dense(&ours).unwrap();
        Overlaps::new(
            ndarray::Array2::from_shape_vec((n, n), elements.to_vec()).unwrap(),
            ours,
            sparse,
        )
        .unwrap()
    };
    let all = overlaps(3, &[1, 2, 0, 4, 0, 6, 7, 8, 9]);
    let gather = |indices| batch::gather_along("n", &all, indices);
    assert_eq!(
        gather(&[1, 2, 0]).unwrap(),
        overlaps(3, &[0, 6, 4, 8, 9, 7, 2, 0, 1])
    );
    assert_eq!(gather(&[2, 2]).unwrap(), overlaps(2, &[9; 4]));
    assert_eq!(gather(&[]).unwrap(), overlaps(0, &[]));
    assert_eq!(gather(&[usize::MAX, 0]).unwrap_err().kind(), Index);
}

#[test]
fn what_has_no_such_dim_is_kept_only_if_all_items_agree_on_it() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Cache<V>(#[extype(shape = [seq])] Tensor<u8>, V);

    fn joins<V: extype::Field>(a: impl Into<V>, b: impl Into<V>) -> bool {
        let items = [a.into(), b.into()].map(|kept| Cache([1].into(), kept));
        batch::concat_along("seq", &items).is_ok()
    }
    type Shape = extype::TensorShape;
    assert!(joins::<Shape>([2], [2]) && !joins::<Shape>([2], [3]));
    assert!(joins::<Tensor<String>>(["a"], ["a"]) && !joins::<Tensor<String>>(["a"], ["b"]));
    assert!(joins::<Tensor<f32>>([0.0], [-0.0]) && !joins::<Tensor<u8>>([[1, 2]], [[1], [2]]));
    assert!(!joins::<extype::DynTensor>(
        Tensor::from([1u8]),
        Tensor::from([1i8])
    ));
    assert!(joins::<ndarray::Array1<f32>>(
        vec![f32::NAN],
        vec![f32::NAN]
    ));
    assert!(!joins::<ndarray::Array1<f32>>(vec![1.0], vec![2.0]));

    let cache = Cache(Tensor::from([1]), Shape::from([2]));
    assert_eq!(batch::concat_along("seq", [&cache]).unwrap(), cache);
    assert_eq!(batch::slice_along("seq", &cache, 0..1).unwrap(), cache);
    assert_eq!(batch::gather_along("seq", &cache, &[0]).unwrap(), cache);
}

#[test]
fn every_form_of_range_slices() -> extype::Result<()> {
    let whole = cache([[0, 1, 2]].into(), &[0, 1, 2]);
    let (head, tail) = (
        cache([[0, 1]].into(), &[0, 1]),
        cache([[1, 2]].into(), &[1, 2]),
    );
    let positions = |cache: Cache| (cache.layers()[0].keys().clone(), cache.positions().clone());
    assert_eq!(
        positions(batch::slice_along("seq", &whole, ..2)?),
        positions(head)
    );
    assert_eq!(
        positions(batch::slice_along("seq", &whole, 1..)?),
        positions(tail)
    );

    let dense = Tensor::from([[1, 2], [3, 0], [5, 6]]);
    assert_eq!(batch::slice(&dense, ..)?, dense);
    assert_eq!(batch::slice(&dense, 1..=1)?, Tensor::from([[3, 0]]));
    assert_eq!(dense.slice(3..)?.dims(), [0, 2]);
    let after_first = (std::ops::Bound::Excluded(0), std::ops::Bound::Unbounded);
    assert_eq!(
        dense.slice_axis(1, after_first)?,
        Tensor::from([[2], [0], [6]])
    );
    assert_eq!(
        SparseTensor::from_dense(&dense)?
            .slice_axis(1, 1..)?
            .values()
            .as_slice(),
        [2, 6]
    );
    assert_eq!(dense.slice(4..).unwrap_err().kind(), Index);
    assert_eq!(dense.slice(..=usize::MAX).unwrap_err().kind(), Index);
    Ok(())
}

#[test]
fn an_open_range_takes_the_rest_of_each_ragged_row() -> extype::Result<()> {
    let ragged = |rows: &[&[i32]]| RaggedTensor::<i32>::from_rows(rows.iter().copied());
    let (words, rest) = (
        ragged(&[&[1, 2, 3], &[], &[4, 5]])?,
        ragged(&[&[2, 3], &[], &[5]])?,
    );
    assert_eq!(words.slice_axis(1, 1..)?, rest);
    assert_eq!(words.slice(2..)?, ragged(&[&[4, 5]])?);
    Ok(())
}
