use extype::{
    DType, DynRaggedTensor, DynSparseTensor, DynTensor, ErrorKind, ExtensionType, RaggedSpec,
    RaggedTensor, SparseSpec, SparseTensor, Tensor, TypeSpec, shape, spec_of, tree,
};

use crate::fails;

#[derive(Clone, Debug, ExtensionType)]
struct Documents {
    #[extype(shape = [n, _])]
    words: RaggedTensor<i32>,
    #[extype(shape = [n, 4], dtype = f32)]
    topics: DynSparseTensor,
}

fn documents() -> Documents {
    let words = RaggedTensor::from_rows([vec![1, 2], vec![3]]).unwrap();
    let topics = SparseTensor::new([[0, 3], [1, 1]], Tensor::from([0.5f32, 1.0]), [2, 4]).unwrap();
    Documents::new(words, topics.into()).unwrap()
}

#[test]
fn each_has_its_own_spec() {
    let spec = documents().spec();
    assert!(
        spec.words()
            .is_subtype_of(&RaggedSpec::new(DType::I32, shape![2, _], 1))
    );
    assert!(
        !spec
            .words()
            .is_compatible_with(&RaggedSpec::new(DType::I32, shape![3, _], 1))
    );
    assert_eq!(
        spec_of(documents().topics()),
        SparseSpec::new(DType::F32, [2, 4])
    );
    assert!(Documents::declared_spec().accepts(&documents()));
}

#[test]
fn patterns_and_dtypes_are_checked() {
    let one_row = RaggedTensor::from_rows([vec![1]]).unwrap();
    assert_eq!(
        documents().with_words(one_row).unwrap_err().kind(),
        ErrorKind::Shape
    );
    let counts = documents()
        .topics()
        .with_values(DynTensor::from(Tensor::from([1, 2])))
        .unwrap();
    assert_eq!(
        documents().with_topics(counts).unwrap_err().kind(),
        ErrorKind::DType
    );
}

#[test]
fn they_flatten_to_their_parts_and_back() {
    let value = documents();
    let tensors = tree::flatten(&value).unwrap();
    let expected: [DynTensor; 5] = [
        Tensor::from([1, 2, 3]).into(),
        Tensor::from([0i64, 2, 3]).into(),
        Tensor::from([[0i64, 3], [1, 1]]).into(),
        Tensor::from([0.5f32, 1.0]).into(),
        Tensor::from([2i64, 4]).into(),
    ];
    assert_eq!(tensors, expected);
    assert_eq!(
        tree::unflatten::<Documents>(&value.spec(), tensors).unwrap(),
        value
    );
}

#[test]
fn parts_are_validated() {
    let with = |position: usize, part: DynTensor| {
        let mut tensors = tree::flatten(&documents()).unwrap();
        tensors[position] = part;
        tree::unflatten::<Documents>(&documents().spec(), tensors)
    };
    fails(
        with(0, Tensor::from([1f32, 2.0, 3.0]).into()),
        ErrorKind::DType,
        "Documents.words: expected dtype i32, found f32",
    );
    fails(
        with(1, Tensor::from([0i64, 4, 3]).into()),
        ErrorKind::Invalid,
        "row splits 0: Documents.words: expected row splits that never fall, found 3 after 4 at position 2",
    );
    fails(
        with(1, Tensor::from([[0i64, 2, 3]]).into()),
        ErrorKind::Invalid,
        "row splits 0: Documents.words: expected row splits with one axis, found shape [1, 3]",
    );
    fails(
        with(2, Tensor::from([[0, 3], [1, 1]]).into()),
        ErrorKind::DType,
        "indices: Documents.topics: expected dtype i64, found i32",
    );
    fails(
        with(2, Tensor::from([[0i64, 4], [1, 1]]).into()),
        ErrorKind::Index,
        "Documents.topics: expected coordinates within [2, 4], found [0, 4] at entry 0",
    );
    fails(
        with(4, Tensor::from([2i64, -4]).into()),
        ErrorKind::Invalid,
        "Documents.topics: expected a dense shape without negative sizes, found [2, -4]",
    );
}

#[test]
fn typed_and_dynamic_convert() {
    let erased = DynRaggedTensor::from(documents().words().clone());
    assert_eq!(erased.dtype(), DType::I32);
    fails(
        RaggedTensor::<f32>::try_from(erased.clone()),
        ErrorKind::DType,
        "expected dtype f32, found i32",
    );
    assert_eq!(
        &RaggedTensor::try_from(erased).unwrap(),
        documents().words()
    );
}
