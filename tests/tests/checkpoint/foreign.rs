//! Files that hold nothing but keys and tensors.

use std::collections::BTreeMap;

use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, RaggedTensor, SparseTensor, Tensor, TypeSpec, tree,
};
use extype::{Loader, safetensors};

use crate::{Linear, Scratch, T, file, foreign_file, linear, load_all, one, sample};

#[derive(Clone, Debug, ExtensionType)]
struct Model {
    #[extype(rename = "h")]
    layers: Vec<Linear>,
    head: Linear,
}

fn model_file() -> Vec<u8> {
    let layers = (0..11u8).map(|at| (format!("transformer.h.{at}.weight"), one(at.into())));
    let others = ["transformer.head.weight", "transformer.h.0.mask", "lm_head"]
        .map(|key| (key.into(), one(0.0)));
    foreign_file(layers.chain(others))
}

#[test]
fn a_prefix_and_unused_tensors() {
    let loader = Loader::new().prefix("transformer.");
    let error = loader.from_bytes::<Model>(&model_file()).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("Model: 1 unused: `transformer.h.0.mask`; "),
        "{error}"
    );
    let model: Model = loader
        .ignore_unused()
        .load(&Scratch::holding(&model_file()).path)
        .unwrap();
    assert_eq!(
        model.layers(),
        &(0..11u8).map(|at| linear(at.into())).collect::<Vec<_>>()
    );
}

#[test]
fn a_wrong_prefix_gets_the_likely_one() {
    for (prefix, bytes, hint) in [
        (
            "",
            model_file(),
            "the names seem to have the prefix `transformer`",
        ),
        (
            "bert",
            model_file(),
            "no name starts with the prefix `bert`; the names seem to have the prefix `transformer`",
        ),
        (
            "bert",
            foreign_file([("head.weight", one(0.0))]),
            "the names seem to have no prefix",
        ),
    ] {
        let error = Loader::new()
            .prefix(prefix)
            .ignore_unused()
            .from_bytes::<Model>(&bytes)
            .unwrap_err();
        assert!(error.to_string().contains(hint), "{error}");
    }
}

#[test]
fn misaligned_tensors_of_mixed_widths_load() {
    let dtypes = [
        DType::U8,
        DType::F64,
        DType::Bool,
        DType::F16,
        DType::I8,
        DType::C64,
        DType::I32,
    ];
    let tensors = dtypes.map(sample);
    for loaded in load_all::<[DynTensor; 7]>(&foreign_file(tensors.iter().cloned().enumerate())) {
        for (loaded, tensor) in loaded.unwrap().iter().zip(&tensors) {
            assert_eq!(loaded, tensor);
            let alignment = tensor.dtype().size_in_bytes().unwrap().min(4);
            assert_eq!(loaded.as_bytes().unwrap().as_ptr().addr() % alignment, 0);
        }
    }
}

#[test]
fn only_floats_are_cast_and_only_on_request() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Declared {
        #[extype(dtype = f64)]
        a: DynTensor,
        b: DynTensor,
    }
    let bytes = foreign_file([("a", sample(DType::BF16)), ("b", sample(DType::F16))]);
    assert_eq!(
        safetensors::from_bytes::<Declared>(&bytes)
            .unwrap_err()
            .kind(),
        ErrorKind::DType
    );
    let cast: Declared = Loader::new()
        .cast_floats()
        .load(&Scratch::holding(&bytes).path)
        .unwrap();
    assert_eq!(
        cast,
        Declared::new(sample(DType::F64), sample(DType::F16)).unwrap()
    );
    let integers = foreign_file([("0", sample(DType::I64))]);
    assert_eq!(
        Loader::new()
            .cast_floats()
            .from_bytes::<(T,)>(&integers)
            .unwrap_err()
            .kind(),
        ErrorKind::DType
    );
}

#[test]
fn a_template_lends_statics_and_variants() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Layer {
        Dense(Linear),
        Transposed(Linear),
        Dropout { rate: f32 },
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Network {
        layers: Vec<Layer>,
        labels: BTreeMap<u8, String>,
        #[extype(default)]
        window: Option<usize>,
    }
    let network = |weight: f32| {
        let dropout = Layer::Dropout { rate: 0.1 };
        let layers = vec![
            Layer::Dense(linear(weight)),
            dropout.clone(),
            Layer::Transposed(linear(weight)),
            dropout,
        ];
        Network::new(layers, [(3, "cat".into())].into())
            .unwrap()
            .with_window(Some(4))
            .unwrap()
    };
    let bytes = foreign_file(tree::to_named(&network(5.0)).unwrap());
    assert_eq!(
        Loader::new()
            .template(&network(0.0))
            .from_bytes::<Network>(&bytes)
            .unwrap(),
        network(5.0)
    );
    let error = safetensors::from_bytes::<Network>(&bytes)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("`layers.0` (which Layer of Dense, Transposed)"),
        "{error}"
    );
}

#[test]
fn ragged_and_sparse_tensors_load_from_their_parts() {
    let inner =
        RaggedTensor::<f32>::from_row_splits(Tensor::from([1.0, 2.0]), [0i64, 0, 2]).unwrap();
    let ragged = RaggedTensor::from_row_splits(inner, [0i64, 2]).unwrap();
    let value = (ragged, SparseTensor::from_dense(&one(3.0)).unwrap());
    assert_eq!(
        value,
        safetensors::from_bytes(&foreign_file(tree::to_named(&value).unwrap())).unwrap()
    );
}

#[test]
fn a_dtype_that_we_lack_can_be_passed_over() {
    let header = r#"{"0":{"dtype":"U8","shape":[],"data_offsets":[0,1]},"1":{"dtype":"F4","shape":[2],"data_offsets":[1,2]}}"#;
    let bytes = file(header, &[7, 0]);
    assert_eq!(
        Loader::new()
            .ignore_unused()
            .from_bytes::<(Tensor<u8>,)>(&bytes)
            .unwrap()
            .0,
        Tensor::scalar(7)
    );
    let error = safetensors::from_bytes::<Vec<DynTensor>>(&bytes).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("expected a dtype that extype has, found F4"),
        "{error}"
    );
    assert_eq!(
        (error.kind(), error.key()),
        (ErrorKind::Unsupported, "1".into())
    );
}

#[test]
fn read_spec_makes_a_tree_of_the_keys() {
    let spec = |keys: &[&str]| {
        let bytes = foreign_file(keys.iter().map(|key| (key, Tensor::scalar(0u8))));
        let spec = safetensors::read_spec(&Scratch::holding(&bytes).path).unwrap();
        let mut names: Vec<_> = spec
            .tensor_specs()
            .iter()
            .map(|tensor| tensor.name().to_owned())
            .collect();
        names.sort();
        assert_eq!(names, keys);
        spec
    };
    assert_eq!(
        spec(&["a", "a.b", "gaps.3", "h.0.w", "h.1.w"]).to_string(),
        r#"{"a": u8[], "a.b": u8[], "gaps": {3: u8[]}, "h": [{"w": u8[]}, {"w": u8[]}]}"#
    );
    assert_eq!(spec(&[]).to_string(), "{}");
    spec(&["", ".", "..", "01.x"]);
    assert!(serde_json::to_string(&spec(&[&"a.".repeat(10_000)])).is_ok());
}

#[test]
fn ignoring_unused_keys_does_not_hide_a_misnamed_container() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Misnamed<C> {
        layers: C,
        head: Linear,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct MayBeEmpty {
        #[extype(default)]
        layers: Vec<Linear>,
        head: Linear,
    }
    let loader = Loader::new().ignore_unused();
    let bytes =
        foreign_file(["0.blocks.0.weight", "0.head.weight", "1"].map(|key| (key, one(0.0))));
    let message = "no items for `0.layers` (is it `0.blocks`?); 1 unused: `0.blocks.0.weight`; \
                   a field that may be empty needs a `default`";
    assert_eq!(
        loader
            .from_bytes::<(Misnamed<Vec<Linear>>,)>(&bytes)
            .unwrap_err()
            .to_string(),
        message
    );
    let error = loader
        .clone()
        .prefix("0")
        .from_bytes::<Misnamed<BTreeMap<u8, Linear>>>(&bytes)
        .unwrap_err();
    assert_eq!(error.to_string(), format!("Misnamed: {message}"));
    assert!(
        loader
            .clone()
            .prefix("0")
            .from_bytes::<Vec<Linear>>(&bytes)
            .is_err()
    );

    assert!(
        loader
            .from_bytes::<(MayBeEmpty,)>(&bytes)
            .unwrap()
            .0
            .layers()
            .is_empty()
    );
    assert!(
        loader
            .from_bytes::<(Misnamed<Vec<String>>,)>(&bytes)
            .unwrap()
            .0
            .layers()
            .is_empty()
    );
    let misspelled = foreign_file(["layer.0.weight", "head.weight"].map(|key| (key, one(0.0))));
    let error = loader.from_bytes::<MayBeEmpty>(&misspelled).unwrap_err();
    assert!(
        error.to_string().contains("the file lacks `layers`"),
        "{error}"
    );
    let elsewhere = foreign_file(["0.head.weight", "1"].map(|key| (key, one(0.0))));
    assert!(
        loader
            .from_bytes::<(Misnamed<Vec<Linear>>,)>(&elsewhere)
            .unwrap()
            .0
            .layers()
            .is_empty()
    );
}

#[test]
fn a_weight_that_overflows_its_new_dtype_is_named() {
    let bytes = foreign_file([("0", one(-1e9))]);
    let error = Loader::new()
        .cast_floats()
        .from_bytes::<(Tensor<extype::f16>,)>(&bytes)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "0: expected element 0 to fit f16, found -1000000000.0"
    );
}

#[test]
fn a_template_of_another_type_is_refused() {
    let bytes = foreign_file([("weight", one(1.0))]);
    assert_eq!(
        Loader::new()
            .template(&Some(linear(0.0)))
            .from_bytes::<Linear>(&bytes)
            .unwrap(),
        linear(1.0)
    );
    let optional = Loader::new()
        .template(&linear(0.0))
        .from_bytes::<Option<Linear>>(&bytes);
    assert_eq!(optional.unwrap(), Some(linear(1.0)));
    assert_eq!(
        Loader::new()
            .template(&Some(linear(0.0)))
            .from_bytes::<Model>(&bytes)
            .unwrap_err()
            .to_string(),
        "expected a template of the type that is loaded, Model { layers, head }, found Some"
    );
}
