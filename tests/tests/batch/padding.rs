use extype::ErrorKind::{DType, Invalid, Limit, Shape, Structure};
use extype::{
    DynTensor, ExtensionType, Pad, Padder, SparseTensor, Tensor, TensorShape, batch, tree,
};

use crate::{Tokens, fails, tokens};

fn all(how: Pad) -> Padder {
    Padder::new().pad_all(how)
}

fn items() -> [Tokens; 3] {
    [tokens(&[7, 8, 9]), tokens(&[5]), tokens(&[])]
}

#[test]
fn padding_uses_the_pad_attribute_and_is_undone() {
    let (batch, padding) = batch::pad_stack(&items()).unwrap();
    assert_eq!(
        batch.ids(),
        &Tensor::from([[7, 8, 9], [5, -100, -100], [-100; 3]])
    );
    assert_eq!(
        batch.mask(),
        &Tensor::from([[true; 3], [true, false, false], [false; 3]])
    );
    assert_eq!(&padding.mask("ids").unwrap(), batch.mask());
    assert_eq!(padding.dims("ids").unwrap(), [[3], [1], [0]]);
    assert_eq!(
        padding.paths().map(ToString::to_string).collect::<Vec<_>>(),
        ["ids", "mask"]
    );
    assert_eq!(batch::unpad(&batch, &padding).unwrap(), items());
    fails(
        padding.mask("id"),
        Invalid,
        "expected a padded path (`ids`, `mask`), found `id`",
    );
}

#[test]
fn the_builder_sets_side_length_and_multiple() {
    let ids = |padder: Padder| {
        let (batch, padding) = padder.stack(&items()).unwrap();
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items());
        assert_eq!(&padding.mask("mask").unwrap(), batch.mask());
        batch.ids().index(1).unwrap().into_vec()
    };
    assert_eq!(ids(all(Pad::left())), [-100, -100, 5]);
    assert_eq!(ids(all(Pad::right().length(4))), [5, -100, -100, -100]);
    assert_eq!(ids(all(Pad::right().multiple_of(2))), [5, -100, -100, -100]);
    assert_eq!(ids(all(Pad::right().length(5).multiple_of(3))).len(), 6);
}

#[test]
fn every_axis_is_padded() {
    let images = [Tensor::from([[1, 2]]), Tensor::from([[3], [4]])];
    assert_eq!(
        batch::pad_stack(&images).unwrap().0,
        Tensor::from([[[1, 2], [0, 0]], [[3, 0], [4, 0]]])
    );
    let (left, padding) = all(Pad::left()).stack(&images).unwrap();
    assert_eq!(left, Tensor::from([[[0, 0], [1, 2]], [[0, 3], [0, 4]]]));
    assert_eq!(padding.mask("").unwrap(), left.map(|&value| value != 0));
}

#[derive(Clone, Debug, ExtensionType)]
struct Speech {
    #[extype(shape = [batch @ .., 2, time], pad = f32::NEG_INFINITY)]
    mel: Tensor<f32>,
    #[extype(shape = [batch @ .., words], pad = "<pad>")]
    text: Vec<Tensor<String>>,
    #[extype(shape = [batch @ ..])]
    speaker: Tensor<u8>,
}

#[test]
fn a_length_goes_on_each_axis_that_the_type_leaves_free_or_on_the_named_ones() {
    let speech = Speech::new(
        [[1.0], [2.0]].into(),
        vec![["hi"].into()],
        Tensor::scalar(3),
    )
    .unwrap();
    let (batch, padding) = all(Pad::right().length(3)).stack([&speech]).unwrap();
    assert_eq!(
        (batch.mel().dims(), batch.speaker().dims()),
        (&[1, 2, 3][..], &[1][..])
    );
    assert_eq!(batch.mel().as_slice()[..2], [1.0, f32::NEG_INFINITY]);
    assert_eq!(batch.text()[0].as_slice(), ["hi", "<pad>", "<pad>"]);
    assert_eq!(
        padding.dims("text[0]").unwrap(),
        padding.dims("text.0").unwrap()
    );

    let (batch, _) = Padder::new()
        .pad("time", Pad::right().length(3))
        .stack([&speech])
        .unwrap();
    assert_eq!(
        (batch.mel().dims(), batch.text()[0].dims()),
        (&[1, 2, 3][..], &[1, 1][..])
    );
    let message = "expected a dim name from a `shape` attribute (batch, time, words), found `seq`";
    fails(
        Padder::new().pad("seq", Pad::right()).stack([&speech]),
        Invalid,
        message,
    );
}

#[test]
fn bad_padding_is_refused() {
    let message = "Tokens.ids: item 0 has 3 on axis 0, but the length to pad to is 2; `batch::slice_along` truncates";
    fails(all(Pad::right().length(2)).stack(&items()), Shape, message);
    let message = "expected a multiple of at least 1 to pad to, found 0";
    fails(
        all(Pad::right().multiple_of(0)).stack(&items()),
        Invalid,
        message,
    );
    let message = "item 1 has shape [], but item 0 has [1]; padding needs one rank";
    fails(
        batch::pad_stack([&Tensor::from([1]), &Tensor::scalar(1)]),
        Shape,
        message,
    );
    let mixed: [DynTensor; 2] = [Tensor::from([1]).into(), Tensor::from([1u8]).into()];
    fails(
        batch::pad_stack(&mixed),
        DType,
        "item 1 has dtype u8, but item 0 has i32",
    );

    assert_eq!(
        all(Pad::right().length(usize::MAX))
            .stack(&items())
            .unwrap_err()
            .kind(),
        Shape
    );
    assert_eq!(
        all(Pad::right().length(1 << 55))
            .stack(&items())
            .unwrap_err()
            .kind(),
        Limit
    );
}

#[test]
fn a_pad_value_must_fit_the_dtype() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Labels(#[extype(pad = -100)] DynTensor);

    let labels = Labels::new(Tensor::from([1u8]).into()).unwrap();
    fails(
        batch::pad_stack([&labels]),
        DType,
        "Labels.0: expected a padding value that fits u8, found -100",
    );
}

#[test]
fn unpad_takes_a_changed_batch_but_not_another_one() {
    let (batch, padding) = batch::pad_stack(&items()).unwrap();
    let doubled = tree::map(&batch, |ids: &Tensor<i64>| ids.map(|id| id * 2)).unwrap();
    assert_eq!(batch::unpad(&doubled, &padding).unwrap()[1], tokens(&[10]));

    let message = "Tokens.ids: expected shape [3, 3], found [2, 3]; that is what it was padded to";
    fails(
        batch::unpad(&batch::slice(&batch, 0..2).unwrap(), &padding),
        Shape,
        message,
    );
    let message = "expected only the tensors that were padded, found this one; `batch::unpad_along` takes any type";
    fails(batch::unpad(batch.ids(), &padding), Structure, message);
    fails(
        batch::unpad(&None::<Tokens>, &padding),
        Structure,
        "expected the padded tensor ids, found none",
    );
}

#[test]
fn sparse_and_shape_fields_get_their_sizes_back() {
    let item = |row: &[i32]| {
        (
            SparseTensor::from_dense(&Tensor::from(row)).unwrap(),
            TensorShape::from([row.len()]),
        )
    };
    let items = [item(&[0, 1]), item(&[2, 0, 3])];
    let (batch, padding) = batch::pad_stack(&items).unwrap();
    assert_eq!(
        (batch.0.dense_shape(), &batch.1),
        (&[2, 3][..], &TensorShape::from([2, 3]))
    );
    assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
}

#[test]
fn samples_become_padded_batches() {
    let batches: Vec<_> = batch::batches(items(), 2)
        .padded(all(Pad::right()))
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        batches
            .iter()
            .map(|(batch, _)| batch.ids().dims())
            .collect::<Vec<_>>(),
        [[2, 3], [1, 0]]
    );
}

#[test]
fn a_vec_of_numbers_is_told_to_be_a_tensor() {
    let error = batch::pad_stack(&[vec![0.5f32], vec![]])
        .unwrap_err()
        .to_string();
    assert!(
        error.ends_with("if each row has a list of its own, make it a tensor"),
        "{error}"
    );
}

#[test]
fn a_sparse_tensor_is_padded_like_the_dense_one_beside_it() {
    let item = |row: &[i32]| {
        (
            Tensor::from(row),
            SparseTensor::from_dense(&Tensor::from(row)).unwrap(),
        )
    };
    let items = [item(&[1, 0, 3]), item(&[9])];
    for padder in [
        all(Pad::left()),
        all(Pad::right().length(4)),
        all(Pad::left().multiple_of(5)),
    ] {
        let (batch, padding) = padder.stack(&items).unwrap();
        assert_eq!(batch.1.to_dense().unwrap(), batch.0);
        assert_eq!(padding.mask("1").unwrap(), padding.mask("0").unwrap());
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
    }
    assert_eq!(
        all(Pad::right().length(2))
            .stack([&items[0].1])
            .unwrap_err()
            .kind(),
        Shape
    );
    assert_eq!(
        all(Pad::right().length(usize::MAX))
            .stack([&items[0].1])
            .unwrap_err()
            .kind(),
        Limit
    );

    let vast = |size| SparseTensor::<u8>::new([[1, 2]], [7], [size, 1 << 40]).unwrap();
    let (batch, _) = all(Pad::left()).stack(&[vast(1 << 40), vast(2)]).unwrap();
    assert_eq!(batch.indices().as_slice(), [0, 1, 2, 1, (1 << 40) - 1, 2]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Mel(#[extype(shape = [batch @ .., mels, frames])] Tensor<u8>);

fn mel(mels: usize, frames: usize) -> Mel {
    Mel::new(Tensor::from_vec(vec![1; mels * frames], [mels, frames]).unwrap()).unwrap()
}

#[test]
fn a_padder_pads_only_what_it_is_told_to() {
    let items = [mel(2, 3), mel(1, 1)];
    let dims = |padder: Padder| {
        padder
            .stack(&items)
            .map(|(batch, _)| batch._0().dims().to_vec())
    };
    let frames = || Padder::new().pad("frames", Pad::right().length(8));
    let message = "Mel.0: item 1 has shape [1, 1], but item 0 has [2, 3]; \
                   to pad axis 0, add `.pad(\"mels\", Pad::right())`";
    fails(dims(Padder::new()), Shape, message);
    fails(dims(frames()), Shape, message);
    assert_eq!(dims(frames().pad_all(Pad::right())).unwrap(), [2, 2, 8]);
    assert_eq!(dims(all(Pad::right().length(4))).unwrap(), [2, 4, 4]);
}

#[test]
fn a_dim_name_gives_lengths_a_mask_and_the_parts_of_an_output() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Request(#[extype(dims(frames = time))] Mel);
    #[derive(Clone, Debug, ExtensionType)]
    struct Output(
        #[extype(shape = [batch @ .., time])] Tensor<i32>,
        Tensor<i32>,
    );

    let items = [mel(2, 3), mel(2, 1)].map(|mel| Request::new(mel).unwrap());
    let output = |rows: Tensor<i32>| Output::new(rows, [10, 20].into()).unwrap();
    let outputs = output([[1, 2, 3], [4, 5, 6]].into());
    for (padder, mask, kept) in [
        (all(Pad::right()), [true, false, false], 4),
        (all(Pad::left()), [false, false, true], 6),
    ] {
        let (_, padding) = padder.stack(&items).unwrap();
        assert_eq!(padding.lengths_along("time").unwrap(), [3, 1]);
        assert_eq!(
            padding.mask_along("time").unwrap(),
            Tensor::from([[true; 3], mask])
        );
        let parts = batch::unpad_along("time", &outputs, &padding).unwrap();
        assert_eq!(parts[0]._0().as_slice(), [1, 2, 3]);
        assert_eq!(
            parts[1],
            Output::new([kept].into(), Tensor::scalar(20)).unwrap()
        );
    }

    let (_, padding) = batch::pad_stack(&items).unwrap();
    let message = "item 0: Output.0: expected `time` to be 3, which it was padded to, found 4";
    fails(
        batch::unpad_along("time", &output([[0; 4]; 2].into()), &padding),
        Shape,
        message,
    );
    let one_row = batch::slice(&outputs, 0..1).unwrap();
    fails(
        batch::unpad_along("time", &one_row, &padding),
        Shape,
        "expected the 2 rows that were padded, found 1",
    );
    let message = "expected a dim name of the padded items (frames, mels, time), found `batch`";
    fails(padding.mask_along("batch"), Invalid, message);

    let (_, padding) = batch::pad_stack([&(mel(2, 3), mel(2, 1))]).unwrap();
    assert_eq!(padding.lengths_along("mels").unwrap(), [2]);
    let message = "expected `frames` to be one size in each item, found two: in 0.0 and in 1.0";
    fails(padding.lengths_along("frames"), Invalid, message);
}

#[test]
fn a_length_goes_on_every_axis_of_its_name_and_may_be_met_exactly() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Mask(
        #[extype(shape = [batch @ .., seq, seq, _], pad = true)] Tensor<bool>,
        Tensor<u8>,
    );

    let mask = Mask::new(
        Tensor::zeros([1, 1, 1]).unwrap(),
        Tensor::zeros([2, 1]).unwrap(),
    )
    .unwrap();
    let padder = Padder::new().pad("seq", Pad::right().length(2));
    let (batch, padding) = padder.stack([&mask]).unwrap();
    assert_eq!(
        (batch._0().as_slice(), batch._1().dims()),
        (&[false, true, true, true][..], &[1, 2, 1][..])
    );
    assert_eq!(padding, padder.stack([&mask]).unwrap().1);
}

#[test]
fn text_and_flags_do_not_pad_numbers() {
    let bytes = Tensor::from([1u8]);
    let message = |found| format!("expected a padding value that fits u8, found {found}");
    fails(
        all(Pad::right()).fill("", "").stack([&bytes]),
        DType,
        &message("\"\""),
    );
    fails(
        all(Pad::right()).fill("", true).stack([&bytes]),
        DType,
        &message("true"),
    );
}

#[test]
fn a_shape_that_is_partly_unknown_is_stacked_and_not_padded() {
    for shape in [extype::shape![_], extype::shape![..]] {
        let items = [
            (Tensor::from([1]), shape.clone()),
            (Tensor::from([2, 3]), shape),
        ];
        let (batch, padding) = batch::pad_stack(&items).unwrap();
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
    }
}

#[test]
fn padding_is_suggested_only_where_it_would_help() {
    let hints = |a: &[usize], b: &[usize]| {
        let items = [a, b].map(|dims| Tensor::<u8>::zeros(dims).unwrap());
        batch::stack(&items)
            .unwrap_err()
            .to_string()
            .contains("pad_stack")
    };
    assert_eq!([hints(&[1], &[2]), hints(&[1], &[1, 1])], [true, false]);
    fails(
        batch::len(&extype::shape![]),
        Shape,
        "expected a batch axis, found shape []",
    );
}
