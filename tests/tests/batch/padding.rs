use extype::ErrorKind::{DType, Invalid, Limit, Shape, Structure};
use extype::{DynTensor, ExtensionType, Padder, SparseTensor, Tensor, TensorShape, batch, tree};

use crate::{Tokens, fails, tokens};

fn items() -> [Tokens; 3] {
    [tokens(&[7, 8, 9]), tokens(&[5]), tokens(&[])]
}

#[test]
fn padding_uses_the_pad_attribute_and_is_undone() {
    let (batch, padding) = batch::pad_stack(&items()).unwrap();
    assert_eq!(batch.ids(), &Tensor::from([[7, 8, 9], [5, -100, -100], [-100; 3]]));
    assert_eq!(batch.mask(), &Tensor::from([[true; 3], [true, false, false], [false; 3]]));
    assert_eq!(&padding.mask("ids").unwrap(), batch.mask());
    assert_eq!(padding.dims("ids").unwrap(), [[3], [1], [0]]);
    assert_eq!(padding.paths().map(ToString::to_string).collect::<Vec<_>>(), ["ids", "mask"]);
    assert_eq!(batch::unpad(&batch, &padding).unwrap(), items());
    fails(padding.mask("id"), Invalid, "expected a padded path (`ids`, `mask`), found `id`");
}

#[test]
fn the_builder_sets_side_length_and_multiple() {
    let ids = |padder: Padder| {
        let (batch, padding) = padder.stack(&items()).unwrap();
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items());
        assert_eq!(&padding.mask("mask").unwrap(), batch.mask());
        batch.ids().index(1).unwrap().into_vec()
    };
    assert_eq!(ids(Padder::new().left()), [-100, -100, 5]);
    assert_eq!(ids(Padder::new().length(4)), [5, -100, -100, -100]);
    assert_eq!(ids(Padder::new().multiple_of(2).left().right()), [5, -100, -100, -100]);
    assert_eq!(ids(Padder::new().length(5).multiple_of(3)).len(), 6);
}

#[test]
fn every_axis_is_padded() {
    let images = [Tensor::from([[1, 2]]), Tensor::from([[3], [4]])];
    assert_eq!(batch::pad_stack(&images).unwrap().0, Tensor::from([[[1, 2], [0, 0]], [[3, 0], [4, 0]]]));
    let (left, padding) = Padder::new().left().stack(&images).unwrap();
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
fn a_length_goes_on_the_first_free_axis_or_the_named_ones() {
    let speech = Speech::new([[1.0], [2.0]].into(), vec![["hi"].into()], Tensor::scalar(3)).unwrap();
    let (batch, padding) = Padder::new().length(3).stack([&speech]).unwrap();
    assert_eq!((batch.mel().dims(), batch.speaker().dims()), (&[1, 2, 3][..], &[1][..]));
    assert_eq!(batch.mel().as_slice()[..2], [1.0, f32::NEG_INFINITY]);
    assert_eq!(batch.text()[0].as_slice(), ["hi", "<pad>", "<pad>"]);
    assert_eq!(padding.dims("text[0]").unwrap(), padding.dims("text.0").unwrap());

    let (batch, _) = Padder::new().length(3).along("time").stack([&speech]).unwrap();
    assert_eq!((batch.mel().dims(), batch.text()[0].dims()), (&[1, 2, 3][..], &[1, 1][..]));
    let message = "expected a dim name from a `shape` attribute (batch, time, words), found `seq`";
    fails(Padder::new().along("seq").stack([&speech]), Invalid, message);
}

#[test]
fn bad_padding_is_refused() {
    let message =
        "Tokens.ids: item 0 has 3 on axis 0, but the length to pad to is 2; `batch::slice_along` truncates";
    fails(Padder::new().length(2).stack(&items()), Shape, message);
    let message = "expected a multiple of at least 1 to pad to, found 0";
    fails(Padder::new().multiple_of(0).stack(&items()), Invalid, message);
    let message = "item 1 has shape [], but item 0 has [1]; padding needs one rank";
    fails(batch::pad_stack([&Tensor::from([1]), &Tensor::scalar(1)]), Shape, message);
    let mixed: [DynTensor; 2] = [Tensor::from([1]).into(), Tensor::from([1u8]).into()];
    fails(batch::pad_stack(&mixed), DType, "item 1 has dtype u8, but item 0 has i32");

    assert_eq!(Padder::new().length(usize::MAX).stack(&items()).unwrap_err().kind(), Shape);
    assert_eq!(Padder::new().length(1 << 55).stack(&items()).unwrap_err().kind(), Limit);
}

#[test]
fn a_pad_value_must_fit_the_dtype() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Labels(#[extype(pad = -100)] DynTensor);

    let labels = Labels::new(Tensor::from([1u8]).into()).unwrap();
    fails(batch::pad_stack([&labels]), DType, "Labels.0: expected a padding value that fits u8, found -100");
}

#[test]
fn unpad_takes_a_changed_batch_but_not_another_one() {
    let (batch, padding) = batch::pad_stack(&items()).unwrap();
    let doubled = tree::map(&batch, |ids: &Tensor<i64>| ids.map(|id| id * 2)).unwrap();
    assert_eq!(batch::unpad(&doubled, &padding).unwrap()[1], tokens(&[10]));

    let message = "Tokens.ids: expected shape [3, 3], found [2, 3]; that is what it was padded to";
    fails(batch::unpad(&batch::slice(&batch, 0..2).unwrap(), &padding), Shape, message);
    let message =
        "expected only the tensors that were padded, found this one; `batch::unpad_along` takes any type";
    fails(batch::unpad(batch.ids(), &padding), Structure, message);
    fails(batch::unpad(&None::<Tokens>, &padding), Structure, "expected the padded tensor ids, found none");
}

#[test]
fn sparse_and_shape_fields_get_their_sizes_back() {
    let item =
        |row: &[i32]| (SparseTensor::from_dense(&Tensor::from(row)).unwrap(), TensorShape::from([row.len()]));
    let items = [item(&[0, 1]), item(&[2, 0, 3])];
    let (batch, padding) = batch::pad_stack(&items).unwrap();
    assert_eq!((batch.0.dense_shape(), &batch.1), (&[2, 3][..], &TensorShape::from([2, 3])));
    assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
}

#[test]
fn samples_become_padded_batches() {
    let batches: Vec<_> = batch::batches(items(), 2).padded(Padder::new()).map(Result::unwrap).collect();
    assert_eq!(batches.iter().map(|(batch, _)| batch.ids().dims()).collect::<Vec<_>>(), [[2, 3], [1, 0]]);
}

#[test]
fn a_vec_of_numbers_is_told_to_be_a_tensor() {
    fails(
        batch::pad_stack(&[vec![0.5f32], vec![]]),
        extype::ErrorKind::Structure,
        "item 1 has a sequence of 0, but item 0 has a sequence of 1; \
         a `Vec` of static values is shared by a batch; make it a tensor to vary it",
    );
}

#[test]
fn a_sparse_tensor_is_padded_like_the_dense_one_beside_it() {
    let item = |row: &[i32]| (Tensor::from(row), SparseTensor::from_dense(&Tensor::from(row)).unwrap());
    let items = [item(&[1, 0, 3]), item(&[9])];
    for padder in [Padder::new().left(), Padder::new().length(4), Padder::new().left().multiple_of(5)] {
        let (batch, padding) = padder.stack(&items).unwrap();
        assert_eq!(batch.1.to_dense().unwrap(), batch.0);
        assert_eq!(padding.mask("1").unwrap(), padding.mask("0").unwrap());
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
    }
    assert_eq!(Padder::new().length(2).stack([&items[0].1]).unwrap_err().kind(), Shape);
    assert_eq!(Padder::new().length(usize::MAX).stack([&items[0].1]).unwrap_err().kind(), Limit);

    let vast = |size| SparseTensor::<u8>::new([[1, 2]], [7], [size, 1 << 40]).unwrap();
    let (batch, _) = Padder::new().left().stack(&[vast(1 << 40), vast(2)]).unwrap();
    assert_eq!(batch.indices().as_slice(), [0, 1, 2, 1, (1 << 40) - 1, 2]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Mel(#[extype(shape = [batch @ .., mels, frames])] Tensor<u8>);

fn mel(mels: usize, frames: usize) -> Mel {
    Mel::new(Tensor::from_vec(vec![1; mels * frames], [mels, frames]).unwrap()).unwrap()
}

#[test]
fn a_length_that_would_land_on_the_wrong_axis_is_refused() {
    let items = [mel(2, 3), mel(2, 1)];
    let dims = |padder: Padder| padder.stack(&items).map(|(batch, _)| batch._0().dims().to_vec());
    let message = "Mel.0: the length would go on axis 0, but the items differ on `frames`; \
                   name the axis with `Padder::along`";
    fails(dims(Padder::new().length(8)), Invalid, message);
    assert_eq!(dims(Padder::new().length(8).along("frames")).unwrap(), [2, 2, 8]);
    assert_eq!(dims(Padder::new().along("frames").length(4).length(8)).unwrap(), [2, 2, 8]);
    assert_eq!(dims(Padder::new().along("mels").length(8).along("frames").length(8)).unwrap(), [2, 8, 8]);

    let message = "expected one length and one multiple for all the names given to `along`, found two";
    fails(dims(Padder::new().along("mels").length(16).along("frames").length(4)), Invalid, message);
    fails(dims(Padder::new().along("mels").multiple_of(2).along("frames").multiple_of(4)), Invalid, message);
    fails(dims(Padder::new().length(16).along("mels").length(4).along("frames")), Invalid, message);
}

#[test]
fn a_dim_name_gives_lengths_a_mask_and_the_parts_of_an_output() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Request(#[extype(dims(frames = time))] Mel);
    #[derive(Clone, Debug, ExtensionType)]
    struct Output(#[extype(shape = [batch @ .., time])] Tensor<i32>, Tensor<i32>);

    let items = [mel(2, 3), mel(2, 1)].map(|mel| Request::new(mel).unwrap());
    let output = |rows: Tensor<i32>| Output::new(rows, [10, 20].into()).unwrap();
    let outputs = output([[1, 2, 3], [4, 5, 6]].into());
    for (padder, mask, kept) in
        [(Padder::new(), [true, false, false], 4), (Padder::new().left(), [false, false, true], 6)]
    {
        let (_, padding) = padder.stack(&items).unwrap();
        assert_eq!(padding.lengths_along("time").unwrap(), [3, 1]);
        assert_eq!(padding.mask_along("time").unwrap(), Tensor::from([[true; 3], mask]));
        let parts = batch::unpad_along("time", &outputs, &padding).unwrap();
        assert_eq!(parts[0]._0().as_slice(), [1, 2, 3]);
        assert_eq!(parts[1], Output::new([kept].into(), Tensor::scalar(20)).unwrap());
    }

    let (_, padding) = batch::pad_stack(&items).unwrap();
    let message = "item 0: Output.0: expected `time` to be 3, which it was padded to, found 4";
    fails(batch::unpad_along("time", &output([[0; 4]; 2].into()), &padding), Shape, message);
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
    struct Mask(#[extype(shape = [batch @ .., seq, seq, _], pad = true)] Tensor<bool>, Tensor<u8>);

    let mask = Mask::new(Tensor::zeros([1, 1, 1]).unwrap(), Tensor::zeros([2, 1]).unwrap()).unwrap();
    let (batch, padding) = Padder::new().length(2).stack([&mask]).unwrap();
    assert_eq!((batch._0().as_slice(), batch._1().dims()), (&[false, true, true, true][..], &[1, 2, 1][..]));
    assert_eq!(padding, Padder::new().length(2).stack([&mask]).unwrap().1);
}

#[test]
fn text_and_flags_do_not_pad_numbers() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Text(#[extype(pad = "")] Tensor<u8>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Flag(#[extype(pad = true)] Tensor<u8>);

    fails(
        batch::pad_stack([&Text([1].into())]),
        DType,
        r#"Text.0: expected a padding value that fits u8, found """#,
    );
    fails(
        batch::pad_stack([&Flag([1].into())]),
        DType,
        "Flag.0: expected a padding value that fits u8, found true",
    );
}

#[test]
fn a_shape_that_is_partly_unknown_is_stacked_and_not_padded() {
    for shape in [extype::shape![_], extype::shape![..]] {
        let items = [(Tensor::from([1]), shape.clone()), (Tensor::from([2, 3]), shape)];
        let (batch, padding) = batch::pad_stack(&items).unwrap();
        assert_eq!(batch::unpad(&batch, &padding).unwrap(), items);
    }
}

#[test]
fn a_length_goes_on_the_first_free_axis_when_the_others_are_even() {
    let (batch, _) = Padder::new().length(4).stack(&[mel(1, 3), mel(2, 3)]).unwrap();
    assert_eq!(batch._0().dims(), [2, 4, 3]);
}

#[test]
fn padding_is_suggested_only_where_it_would_help() {
    let hints = |a: &[usize], b: &[usize]| {
        let items = [a, b].map(|dims| Tensor::<u8>::zeros(dims).unwrap());
        batch::stack(&items).unwrap_err().to_string().contains("pad_stack")
    };
    assert_eq!([hints(&[1], &[2]), hints(&[1], &[1, 1])], [true, false]);
    fails(batch::len(&extype::shape![]), Shape, "expected a batch axis, found shape []");
}

#[test]
fn a_side_is_not_dropped() -> extype::Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Example {
        #[extype(shape = [batch @ .., p])]
        prompt: Tensor<i64>,
        #[extype(shape = [batch @ .., a])]
        answer: Tensor<i64>,
    }
    let items = [Example::new([1, 2].into(), [3].into())?, Example::new([5].into(), [6, 7].into())?];
    let message = "expected one side for all the names given to `along`, found left and right";
    fails(Padder::new().along("p").left().along("a").right().stack(&items), Invalid, message);
    fails(Padder::new().along("p").right().along("a").left().stack(&items), Invalid, message);

    let both_left = Example::new([[1, 2], [0, 5]].into(), [[0, 3], [6, 7]].into())?;
    assert_eq!(Padder::new().along("p").left().along("a").left().stack(&items)?.0, both_left);
    assert_eq!(Padder::new().along("p").along("a").right().left().stack(&items)?.0, both_left);
    assert_eq!(Padder::new().right().along("p").left().stack(&items)?.0, both_left);
    assert_eq!(Padder::new().left().right(), Padder::new());
    assert_eq!(Padder::new().left().along("p"), Padder::new().along("p").left());
    Ok(())
}
