use extype::{
    DType, DynRaggedTensor, DynTensor, Element, ErrorKind, ExtensionType, RaggedTensor,
    SparseTensor, Tensor, tree,
};

use crate::model::{Linear, Remote, composites, fails, model};

#[test]
fn every_leaf_is_seen_whatever_its_type() {
    let value = (
        Tensor::from([true]),
        Remote {
            elements: vec![0.5],
            device: 0,
        },
        composites(),
    );
    let expected: [DynTensor; 4] = [
        Tensor::from([true]).into(),
        Tensor::from([0.5f32]).into(),
        Tensor::from([1i64, 2, 3]).into(),
        Tensor::from([4i64, 5]).into(),
    ];
    assert_eq!(tree::leaves_dyn(&value).unwrap(), expected);

    let zeros = tree::map_dyn(&value, |leaf| {
        DynTensor::zeros(leaf.dtype(), leaf.dims()).unwrap()
    })
    .unwrap();
    assert_eq!(
        (zeros.0.as_slice(), &zeros.1.elements[..]),
        (&[false][..], &[0.0][..])
    );
    assert_eq!(
        zeros.2.0,
        RaggedTensor::from_rows([vec![0, 0], vec![0]]).unwrap()
    );
    assert_eq!(zeros.2.1.indices(), composites().1.indices());
}

#[test]
fn dynamic_fields_change_dtype_and_typed_ones_refuse() {
    let dynamic = (
        DynTensor::from(Tensor::from([1u8])),
        DynRaggedTensor::from(composites().0),
    );
    let cast = tree::try_map_dyn(&dynamic, |_, leaf| leaf.cast(DType::F64)).unwrap();
    assert_eq!(
        (cast.0.dtype(), cast.1.dtype(), cast.1.row_splits()),
        (DType::F64, DType::F64, &[0, 2, 3][..])
    );
    fails(
        tree::try_map_dyn(&model(), |_, leaf| leaf.cast(DType::F32)),
        ErrorKind::DType,
        "Model.steps: expected dtype i64, found f32",
    );
}

#[test]
fn a_leaf_that_cannot_be_read_names_its_path() {
    let value = vec![Remote {
        elements: vec![],
        device: 1,
    }];
    fails(
        tree::leaves_dyn(&value),
        ErrorKind::Backend,
        "[0]: the device is gone",
    );
    fails(
        tree::map_dyn(&value, DynTensor::clone),
        ErrorKind::Backend,
        "[0]: the device is gone",
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Bag<T: Element> {
    dense: Vec<Tensor<T>>,
    ragged: RaggedTensor<T>,
    sparse: Option<SparseTensor<T>>,
    label: String,
}

#[test]
fn convert_changes_the_type() {
    let (ragged, sparse) = composites();
    let bag = Bag::new(vec![Tensor::from([6])], ragged, Some(sparse), "x".into()).unwrap();
    let floats: Bag<f32> = tree::convert(&bag, |_, leaf| leaf.cast(DType::F32)).unwrap();
    assert_eq!(
        floats.ragged().to_tensor().unwrap(),
        Tensor::from([[1.0, 2.0], [3.0, 0.0]])
    );
    assert_eq!(
        tree::convert::<Bag<i64>>(&floats, |_, leaf| leaf.cast(DType::I64)).unwrap(),
        bag
    );

    let moved: Vec<Remote> = tree::convert(floats.dense(), |_, leaf| Ok(leaf.clone())).unwrap();
    assert_eq!(
        moved,
        [Remote {
            elements: vec![6.0],
            device: 0
        }]
    );
}

#[test]
fn convert_refuses_another_structure() {
    fn to<U: extype::Field>(value: &impl extype::Field) -> extype::Result<U> {
        tree::convert(value, |_, leaf| Ok(leaf.clone()))
    }
    let structure = ErrorKind::Structure;
    fails(
        to::<Linear>(&model()),
        structure,
        "Linear: expected Linear { weight, bias }, found Model { layers, steps, extras, head, name, input, window }",
    );
    fails(
        to::<Tensor<i64>>(&composites().0),
        structure,
        "expected a dense tensor, found ragged(1) i64[2, _]",
    );
    fails(
        to::<Option<u8>>(&vec![1u8]),
        structure,
        "expected an option, found a sequence of 1",
    );
    fails(to::<u16>(&1u8), structure, "expected u16, found 1");
    fails(
        to::<[u8; 2]>(&vec![1u8]),
        structure,
        "expected a sequence of 2, found one of 1",
    );
    assert_eq!(to::<(u8,)>(&(1u8, 2u8)).unwrap_err().kind(), structure);
    assert_eq!(
        to::<RaggedTensor<i64>>(&composites().1).unwrap_err().kind(),
        structure
    );
}
