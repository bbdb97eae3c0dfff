use std::collections::BTreeMap;

use extype::{
    DType, DynTensor, Error, ErrorKind, ExtensionType, Tensor, TensorShape, TensorSpec, TypeSpec,
    tree,
};
use extype_tests::alloc::measure;

use crate::{TokensSpec, fails, floats};

#[test]
fn an_error_is_one_word_and_crosses_threads() {
    fn shareable<T: Send + Sync + 'static>() -> usize {
        size_of::<T>()
    }
    assert_eq!(
        [shareable::<Error>(), shareable::<extype::Result<()>>()],
        [size_of::<usize>(); 2]
    );
    shareable::<(TokensSpec, DynTensor)>();
}

#[test]
fn a_zero_hides_no_overflow() {
    const BIG: usize = 1 << 32;
    for dims in [
        &[BIG, BIG][..],
        &[0, BIG, BIG],
        &[BIG, 0, BIG],
        &[BIG, BIG, 0],
        &[usize::MAX, 0],
    ] {
        let errors = [
            Tensor::<f32>::zeros(dims).err(),
            Tensor::<String>::zeros(dims).err(),
            Tensor::<u8>::from_vec(vec![], dims).err(),
            floats(&[0]).reshape(dims).err(),
            DynTensor::from_bytes(DType::U8, dims, &[]).err(),
            TensorShape::try_from(dims).unwrap().num_elements().err(),
        ];
        assert!(
            errors
                .into_iter()
                .all(|error| error.unwrap().to_string().contains("overflows")),
            "{dims:?}"
        );
    }
}

#[test]
fn memory_that_cannot_be_had_is_an_error() {
    for &dtype in DType::ALL {
        assert_eq!(
            DynTensor::zeros(dtype, [1 << 62]).unwrap_err().kind(),
            ErrorKind::Limit
        );
    }
}

#[test]
fn rank_is_at_most_64() {
    let spec = TensorSpec::from_dims(DType::F32, &[-1; 64]).unwrap();
    assert!(spec.accepts(&floats(&[1; 64])));
    let message = "expected at most 64 axes, found 65";
    fails(Tensor::<f32>::zeros([1; 65]), ErrorKind::Limit, message);
    fails(spec.batched(None), ErrorKind::Limit, message);
    fails(
        TensorShape::try_from(&[1; 99][..]),
        ErrorKind::Limit,
        "expected at most 64 axes, found 99",
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Table {
    #[extype(shape = [rows])]
    columns: BTreeMap<u32, Tensor<f32>>,
}

#[test]
fn each_of_100_000_leaves_is_checked_in_linear_memory() {
    const COUNT: u32 = 100_000;
    let column = floats(&[2]);
    let mut columns: BTreeMap<_, _> = (0..COUNT).map(|key| (key, column.clone())).collect();
    let table = Table::new(columns.clone()).unwrap();
    let ((), usage) = measure(|| {
        let (spec, empty) = (table.spec(), Table::new(BTreeMap::new()).unwrap());
        let merged = spec.merge(&empty.spec()).unwrap();
        assert!(merged.accepts(&table) && spec.is_subtype_of(&merged));
        assert_eq!(
            tree::unflatten::<Table>(&spec, tree::flatten(&table).unwrap()).unwrap(),
            table
        );
        let message = "Table.columns: expected the keys 0, 1, 2, 3, 4 and 99995 more, found a map without them";
        fails(spec.check(&empty), ErrorKind::Structure, message);
    });
    assert!(usage.bytes < 4000 * COUNT as usize, "{usage:?}");
    columns.insert(77_777, floats(&[3]));
    let message = "Table.columns[77777]: axis 0 is 3, but `rows` is 2 (from Table.columns[0], axis 0); declared [rows]";
    fails(Table::new(columns), ErrorKind::Shape, message);
}

#[test]
fn messages_stay_short() {
    let map = |text: &str| BTreeMap::from([("k".repeat(100_000), text.repeat(100_000))]);
    assert!(
        extype::spec_of(&map("a"))
            .check(&map("b"))
            .unwrap_err()
            .to_string()
            .len()
            < 400
    );
}

#[test]
fn merging_maps_with_different_keys_is_not_quadratic() {
    let bytes = |count: u32| {
        let maps = Vec::from_iter((0..count).map(|key| BTreeMap::from([(key, ())])));
        measure(|| extype::infer_spec([&maps, &vec![]]).unwrap())
            .1
            .bytes
    };
    assert!(bytes(4000) < 6 * bytes(1000));
}
