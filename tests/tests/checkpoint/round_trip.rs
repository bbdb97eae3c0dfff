use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use extype::{
    DType, DynRaggedTensor, DynSparseTensor, DynTensor, ErrorKind, ExtensionType, Tensor,
    safetensors, shape,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Linear, Scratch, T, assert_round_trip, keys, linear, one, sample, split};

#[test]
fn every_dtype_dense_ragged_and_sparse() {
    for &dtype in DType::ALL {
        let odd_dims = [&[][..], &[0], &[3, 0, 2], &[1; 64]]
            .map(|dims| DynTensor::zeros(dtype, dims).unwrap());
        assert_round_trip(&(sample(dtype), odd_dims));
        let inner = DynRaggedTensor::from_row_splits(sample(dtype), [0i64, 0, 2]).unwrap();
        let bytes =
            assert_round_trip(&DynRaggedTensor::from_row_splits(inner, [0i64, 2, 2]).unwrap());
        assert_eq!(keys(&bytes), ["row_splits.0", "row_splits.1", "values"]);
        assert_round_trip(&DynRaggedTensor::from(sample(dtype)));
        let bytes = assert_round_trip(&DynSparseTensor::from_dense(&sample(dtype)).unwrap());
        assert_eq!(keys(&bytes), ["dense_shape", "indices", "values"]);
    }
}

#[test]
fn statics() {
    assert_round_trip(&(
        u128::MAX,
        i128::MIN,
        '\0',
        "\"\u{1f980}\n".to_string(),
        true,
        DType::BF16,
    ));
    assert_round_trip(&(
        (),
        PhantomData::<u8>,
        shape![batch, 3, _],
        f64::MIN_POSITIVE,
        f32::NEG_INFINITY,
    ));
    let bytes = safetensors::to_bytes(&(f32::NAN, -0.0f64, -0.0f32, f64::NAN)).unwrap();
    let (a, b, c, d): (f32, f64, f32, f64) = safetensors::from_bytes(&bytes).unwrap();
    assert!(a.is_nan() && d.is_nan());
    assert_eq!(
        (b.to_bits(), c.to_bits()),
        ((-0.0f64).to_bits(), (-0.0f32).to_bits())
    );
}

#[test]
fn kinds_of_nothing_stay_apart() {
    type Nothing = Option<Option<Vec<Option<T>>>>;
    let values: [Nothing; 4] = [None, Some(None), Some(Some(vec![])), Some(Some(vec![None]))];
    for value in values {
        assert!(keys(&assert_round_trip(&value)).is_empty());
    }
}

#[test]
fn keys_are_dotted_paths_unless_they_clash() {
    let map = |keys: &[&str]| {
        keys.iter()
            .zip(0u8..)
            .map(|(key, at)| (key.to_string(), one(at.into())))
            .collect()
    };
    let flat: BTreeMap<String, T> = map(&["", ".", "__metadata__", "a.b"]);
    assert_eq!(
        keys(&assert_round_trip(&flat)),
        ["", ".", "__metadata__#2", "a.b"]
    );
    let nested = BTreeMap::from([
        ("a".to_string(), map(&["b.c"])),
        ("a.b".into(), map(&["c", "c#2"])),
    ]);
    assert_eq!(
        keys(&assert_round_trip(&nested)),
        ["a.b.c", "a.b.c#2", "a.b.c#3"]
    );
    assert_eq!(
        keys(&assert_round_trip(&HashMap::from([(-1i8, linear(0.0))]))),
        ["-1.weight"]
    );
}

#[test]
fn bytes_do_not_depend_on_insertion_order() {
    let entry = |at: u8| (at.to_string(), linear(at.into()));
    let forward: HashMap<String, Linear> = (0..50).map(entry).collect();
    let backward: HashMap<String, Linear> = (0..50).rev().map(entry).collect();
    let scratch = Scratch::new();
    safetensors::save(&backward, &scratch.path).unwrap();
    assert_eq!(
        safetensors::to_bytes(&forward).unwrap(),
        std::fs::read(&scratch.path).unwrap()
    );
}

#[test]
fn every_tensor_is_aligned_in_the_file() {
    let tensors: Vec<_> = DType::ALL
        .iter()
        .map(|&dtype| DynTensor::zeros(dtype, [3]).unwrap())
        .collect();
    let bytes = assert_round_trip(&tensors);
    let (header, data) = split(&bytes);
    for (index, tensor) in tensors.iter().enumerate() {
        let offset = bytes.len() - data.len()
            + header[index.to_string()]["data_offsets"][0]
                .as_u64()
                .unwrap() as usize;
        assert_eq!(
            offset % tensor.dtype().size_in_bytes().unwrap_or(1).min(8),
            0,
            "{}",
            tensor.dtype()
        );
    }
}

#[test]
fn foreign_leaves() {
    let transposed = ndarray::arr2(&[[1i32, 2, 3], [4, 5, 6]]).reversed_axes();
    let bytes = assert_round_trip(&(transposed, ndarray::arr1(&["text".to_string()])));
    let (tensor, _): (Tensor<i32>, Tensor<String>) = safetensors::from_bytes(&bytes).unwrap();
    assert_eq!(tensor, Tensor::from([[1, 4], [2, 5], [3, 6]]));
}

#[test]
fn an_opaque_field_must_equal_its_default() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Cached {
        #[extype(opaque, default)]
        folder: std::path::PathBuf,
    }
    let cached = Cached::new().unwrap();
    let scratch = Scratch::holding(&assert_round_trip(&cached));
    let error =
        safetensors::save(&cached.with_folder("a".into()).unwrap(), &scratch.path).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string()),
        (ErrorKind::Unsupported, "folder".into())
    );
    assert_eq!(safetensors::load::<Cached>(&scratch.path).unwrap(), cached);
}

#[derive(Clone, Debug, ExtensionType)]
enum Tree {
    Empty,
    Number(i64),
    Leaf(DynTensor),
    Ragged(DynRaggedTensor),
    Maybe(Option<Box<Tree>>),
    List(Vec<Tree>),
    Map(HashMap<String, Tree>),
    Pair { a: Box<Tree>, values: Box<Tree> },
}

#[test]
fn whatever_saves_loads_up_to_the_nesting_limit() {
    let nested = |depth| {
        (0..depth).fold(Tree::Empty, |tree, _| Tree::Pair {
            a: tree.into(),
            values: Tree::Empty.into(),
        })
    };
    assert_round_trip(&nested(127));
    assert_eq!(
        safetensors::to_bytes(&nested(128)).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

fn trees() -> impl Strategy<Value = Tree> {
    let dtype = || prop::sample::select(DType::ALL);
    let end = prop_oneof![
        Just(Tree::Empty),
        any::<i64>().prop_map(Tree::Number),
        dtype().prop_map(|dtype| Tree::Leaf(sample(dtype))),
        dtype().prop_map(|dtype| Tree::Ragged(
            DynRaggedTensor::from_row_splits(sample(dtype), [0i64, 2]).unwrap()
        )),
    ];
    let keys = [
        "",
        ".",
        "a",
        "a.a",
        "a.values",
        "a.a#2",
        "a.0",
        "0",
        "values",
        "__metadata__",
    ];
    end.prop_recursive(4, 40, 6, move |tree| {
        let key = prop::sample::select(keys.map(String::from).to_vec());
        prop_oneof![
            prop::option::of(tree.clone().prop_map(Box::new)).prop_map(Tree::Maybe),
            prop::collection::vec(tree.clone(), 0..3).prop_map(Tree::List),
            prop::collection::hash_map(key, tree.clone(), 0..8).prop_map(Tree::Map),
            (tree.clone(), tree).prop_map(|(a, b)| Tree::Pair {
                a: a.into(),
                values: b.into()
            }),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_tree_round_trips(tree in trees()) {
        assert_round_trip(&tree);
    }

    #[test]
    fn any_tree_round_trips_in_shards(tree in trees()) {
        let scratch = Scratch::new();
        safetensors::Saver::new().max_shard_bytes(400).save(&tree, scratch.index()).unwrap();
        prop_assert_eq!(safetensors::load::<Tree>(scratch.index()).unwrap(), tree);
    }

    #[test]
    fn a_damaged_header_never_panics(tree in trees(), at: prop::sample::Index, byte in "[0-9a-z\",:\\[\\]{}.-]") {
        let mut bytes = safetensors::to_bytes(&tree).unwrap();
        let at = at.index(bytes.len());
        bytes[at] = byte.as_bytes()[0];
        if let Err(error) = safetensors::from_bytes::<Tree>(&bytes) {
            prop_assert!(error.to_string().len() < 2000, "{error}");
        }
    }
}
