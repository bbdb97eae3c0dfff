use std::collections::{BTreeMap, HashMap};

use extype::ErrorKind::{DType, Index, Invalid, Shape, Static, Structure, Validation};
use extype::{DynTensor, ExtensionType, Result, Tensor, TensorShape, TypeSpec, batch, shape};
use ndarray::{ArrayD, array};

use crate::{Tokens, fails, tokens};

fn three() -> Tokens {
    batch::stack(&[tokens(&[1, 2]), tokens(&[3, 4]), tokens(&[5, 6])]).unwrap()
}

#[test]
fn stack_adds_an_axis_and_keeps_statics() {
    let batch = three();
    assert_eq!(batch.ids(), &Tensor::from([[1, 2], [3, 4], [5, 6]]));
    assert_eq!(
        (batch.language().as_str(), batch::len(&batch).unwrap()),
        ("en", 3)
    );
    assert_eq!(
        batch.spec(),
        tokens(&[1, 2]).spec().batched(Some(3)).unwrap()
    );
}

#[test]
fn a_batch_of_one_has_a_batch_axis() {
    assert_eq!(
        batch::stack([&tokens(&[1, 2])]).unwrap().ids().dims(),
        [1, 2]
    );
}

#[test]
fn rows_are_selected() {
    let batch = three();
    assert_eq!(batch::index(&batch, 2).unwrap(), tokens(&[5, 6]));
    assert_eq!(
        batch::slice(&batch, 1..3).unwrap().ids(),
        &Tensor::from([[3, 4], [5, 6]])
    );
    assert_eq!(
        batch::gather(&batch, &[2, 0, 2]).unwrap().ids(),
        &Tensor::from([[5, 6], [1, 2], [5, 6]])
    );
    let parts = batch::split(&batch, &[1, 0, 2]).unwrap();
    assert_eq!(
        parts
            .iter()
            .map(|part| part.ids().dims()[0])
            .collect::<Vec<_>>(),
        [1, 0, 2]
    );
    assert_eq!(batch::concat(&parts).unwrap(), batch);
}

#[test]
fn unstack_goes_both_ways_and_knows_its_length() {
    let batch = three();
    let mut items = batch::unstack(&batch);
    assert_eq!(items.len(), 3);
    assert_eq!(items.next_back().unwrap().unwrap(), tokens(&[5, 6]));
    assert_eq!(items.nth(1).unwrap().unwrap(), tokens(&[3, 4]));
    assert!(items.next().is_none());
}

#[test]
fn zero_rows_are_a_batch_and_no_items_are_not() {
    let empty = batch::gather(&three(), &[]).unwrap();
    assert_eq!(
        (empty.ids().dims(), batch::unstack(&empty).count()),
        (&[0, 2][..], 0)
    );
    assert_eq!(batch::concat([&empty, &three()]).unwrap(), three());
    fails(
        batch::stack::<Tokens>([]),
        Invalid,
        "expected at least one item, found none",
    );
    fails(
        batch::concat::<Tokens>([]),
        Invalid,
        "expected at least one item, found none",
    );
    fails(
        batch::pad_stack::<Tokens>([]),
        Invalid,
        "expected at least one item, found none",
    );
}

#[test]
fn per_item_text_is_a_string_tensor() {
    let texts = ["a", "bc"].map(|text| Tensor::scalar(text.to_string()));
    assert_eq!(batch::stack(&texts).unwrap(), Tensor::from(["a", "bc"]));
}

#[test]
fn statics_must_agree() {
    let french = tokens(&[1]).with_language("fr".into()).unwrap();
    fails(
        batch::stack([&tokens(&[1]), &tokens(&[2]), &french]),
        Static,
        "Tokens.language: item 2 has \"fr\", but item 0 has \"en\"; a static field is shared by a batch; \
         make it a tensor to vary it, or a `Vec` whose `len` is the rows",
    );
    let nan = (f32::NAN, Tensor::scalar(1));
    assert!(batch::stack([&nan, &nan]).unwrap().0.is_nan());
}

#[derive(Clone, Debug, ExtensionType)]
enum Either {
    Left(Tensor<i32>),
    Right(Tensor<i32>),
}

#[test]
fn uneven_items_name_the_path_and_the_item() {
    let one = || Tensor::scalar(1);
    fails(
        batch::stack([&tokens(&[1]), &tokens(&[1, 2])]),
        Shape,
        "Tokens.ids: item 1 has shape [2], but item 0 has [1]; `batch::pad_stack` pads uneven items",
    );
    let mixed: [Vec<DynTensor>; 2] = [vec![one().into()], vec![Tensor::scalar(1u8).into()]];
    fails(
        batch::stack(&mixed),
        DType,
        "[0]: item 1 has dtype u8, but item 0 has i32",
    );
    fails(
        batch::stack([&vec![one()], &vec![]]),
        Structure,
        "item 1 has a sequence of 0, but item 0 has a sequence of 1",
    );
    fails(
        batch::stack([&(Some(one()),), &(None,)]),
        Structure,
        "0: item 1 has None, but item 0 has Some; an `Option` belongs to the whole batch; \
         give every item a value, or batch only items whose `Padder::group_key` is equal",
    );
    fails(
        batch::stack([&Either::Left(one()), &Either::Right(one())]),
        Structure,
        "Either: item 1 has Either::Right, but item 0 has Either::Left",
    );
    let keyed = |key: &str| BTreeMap::from([(key.to_string(), one())]);
    fails(
        batch::stack([&keyed("a"), &keyed("b")]),
        Structure,
        "item 1 has the keys \"b\", but item 0 has the keys \"a\"",
    );
    fails(
        batch::concat([&Tensor::from([[1]]), &Tensor::from([[1, 2]])]),
        Shape,
        "item 1 has shape [1, 2], but item 0 has [1, 1]; only axis 0 may differ",
    );
}

#[test]
fn hash_maps_stack_by_key() {
    let item = |offset| {
        (0..20u8)
            .map(|key| (key, Tensor::scalar(key + offset)))
            .collect::<HashMap<_, _>>()
    };
    let batch = batch::stack(&[item(0), item(100)]).unwrap();
    assert!((0..20).all(|key| batch[&key].as_slice() == [key, key + 100]));
}

#[test]
fn bad_selections_are_refused() {
    let batch = three();
    fails(
        batch::index(&batch, 3),
        Index,
        "expected an index below 3, found 3",
    );
    fails(
        batch::slice(&batch, 2..4),
        Index,
        "expected a range within 0..3, found 2..4",
    );
    fails(
        batch::gather(&batch, &[0, 7]),
        Index,
        "item 1: expected an index below 3, found 7",
    );
    let total = "expected lengths that add up to the 3 rows, found a total of 18446744073709551619";
    fails(batch::split(&batch, &[usize::MAX, 4]), Invalid, total);
}

#[test]
fn a_value_that_is_no_batch_is_refused() {
    let uneven = (Tensor::from([1, 2]), Tensor::from([1]));
    fails(
        batch::len(&uneven),
        Shape,
        "1: expected 2 rows, as in 0, found 1",
    );
    fails(
        batch::concat([&uneven]),
        Shape,
        "item 0: 1: expected 2 rows, as in 0, found 1",
    );
    fails(
        batch::index(&vec![Tensor::scalar(1)], 0),
        Shape,
        "[0]: expected a batch axis, found shape []",
    );
    let message = "expected a batch with a tensor to count its rows by, found no tensors";
    fails(batch::len(&7), Invalid, message);
    let mut items = batch::unstack(&7);
    fails(items.next().unwrap(), Invalid, message);
    assert!(items.next().is_none());
}

#[test]
fn a_pattern_without_room_advises_a_batch_axis() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Closed(#[extype(shape = [n])] Tensor<u8>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Planes(#[extype(shape = [1, ..])] Tensor<u8>);

    let advice = "has no room to gain or lose a batch axis; make the rows a group, as in `[batch @ .., seq]`, or use \
                  batches of one row with `batch::concat` and `batch::slice`";
    let closed = Closed::new([1].into()).unwrap();
    fails(
        batch::stack([&closed]),
        Shape,
        &format!("Closed.0: the declared shape [n] {advice}"),
    );
    fails(
        batch::pad_stack([&closed]),
        Shape,
        &format!("Closed.0: the declared shape [n] {advice}"),
    );
    // One item would fit `[1, ..]` by accident.
    let planes = Planes::new([1].into()).unwrap();
    assert!(
        batch::stack([&planes])
            .unwrap_err()
            .to_string()
            .contains("start its patterns with `batch @ ..`")
    );
}

#[test]
fn results_pass_their_types_checks() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = at_most_two)]
    struct Few(Tensor<u8>);
    fn at_most_two(few: &Few) -> Result<(), &'static str> {
        if few.0.len() <= 2 {
            Ok(())
        } else {
            Err("too many")
        }
    }

    let pair = Few::new([1, 2].into()).unwrap();
    fails(batch::stack([&pair, &pair]), Validation, "Few: too many");
    fails(batch::concat([&pair, &pair]), Validation, "Few: too many");
    fails(
        batch::gather(&pair, &[0, 0, 0]),
        Validation,
        "Few: too many",
    );
}

#[test]
fn a_shape_field_is_batched_like_a_tensor() {
    let item = (Tensor::scalar(1), shape![_, 3]);
    let batch = batch::stack([&item, &item]).unwrap();
    assert_eq!(batch.1, shape![2, _, 3]);
    assert_eq!(batch::concat([&batch, &batch]).unwrap().1, shape![4, _, 3]);
    assert_eq!(batch::slice(&batch, 0..1).unwrap().1, shape![1, _, 3]);
    assert_eq!(batch::index(&batch, 1).unwrap(), item);
    let other = (Tensor::scalar(1), TensorShape::from([2]));
    fails(
        batch::stack([&item, &other]),
        Shape,
        "1: item 1 has shape [2], but item 0 has [_, 3]",
    );
}

#[test]
fn ndarray_leaves_batch_in_any_layout() {
    let items: [ArrayD<i32>; 2] = [
        array![[1, 2], [3, 4]].reversed_axes().into_dyn(),
        array![[5], [6]].into_dyn(),
    ];
    let (batch, padding) = batch::pad_stack(&items).unwrap();
    assert_eq!(batch, array![[[1, 3], [2, 4]], [[5, 0], [6, 0]]].into_dyn());
    assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
    let message = "expected rank 1, the rank of the field's type, but a stack has rank 2; stack items whose rank is free, as that of a \
 `Tensor` or an `ArrayD` is, and `tree::convert` the batch into a type of that rank";
    fails(batch::stack([&array![1, 2]]), Shape, message);
}

#[test]
fn a_sample_that_failed_fails_its_batch_even_if_that_is_left_out() {
    let sample = |number: i32| match number {
        2 | 6 => Err(extype::Error::other(format!("no {number}"))),
        _ => Ok(Tensor::scalar(number)),
    };
    let batches = batch::batches((0..7).map(sample), 2).drop_last();
    let found: Vec<_> = batches
        .map(|batch| batch.map_err(|error| error.to_string()))
        .collect();
    assert_eq!(
        found,
        [
            Ok([0, 1].into()),
            Err("no 2".into()),
            Ok([4, 5].into()),
            Err("no 6".into())
        ]
    );
}

#[test]
fn samples_become_batches() {
    let samples: Vec<_> = (0..5).map(|id| tokens(&[id])).collect();
    let rows = |batch: Result<Tokens>| batch.unwrap().ids().as_slice().to_vec();
    assert_eq!(
        batch::batches(&samples, 2).map(rows).collect::<Vec<_>>(),
        [vec![0, 1], vec![2, 3], vec![4]]
    );
    assert_eq!(
        batch::batches(samples.clone(), 2)
            .drop_last()
            .map(rows)
            .collect::<Vec<_>>(),
        [[0, 1], [2, 3]]
    );
    assert_eq!(
        batch::batches(&samples, usize::MAX)
            .map(rows)
            .collect::<Vec<_>>(),
        [[0, 1, 2, 3, 4]]
    );

    let mut none = batch::batches(&samples, 0);
    fails(
        none.next().unwrap(),
        Invalid,
        "expected a batch size of at least 1, found 0",
    );
    assert!(none.next().is_none());

    let uneven = [tokens(&[1]), tokens(&[1, 2]), tokens(&[3])];
    let outcomes: Vec<_> = batch::batches(&uneven, 2).collect();
    assert!(
        outcomes[0]
            .as_ref()
            .unwrap_err()
            .to_string()
            .starts_with("batch 0: Tokens.ids: item 1")
    );
    assert_eq!(outcomes[1].as_ref().unwrap().ids().dims(), [1, 1]);
}
