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
    let message = "expected only the tensors that were padded, found this one";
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
