//! Files of each format version. They are never written again: each release must open them as they are.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use extype::safetensors::{self, Saver};
use extype::{DType, DynTensor, RaggedTensor, SparseTensor, Tensor, TensorSpec, shape};

use crate::limits::{Limited, limited, version};
use crate::state::{Schedule, State, StateFields};
use crate::{Linear, linear, names_in, one, same_memory, sample, split};

pub fn dtypes() -> BTreeMap<String, DynTensor> {
    use DType::*;
    let all = [
        Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128, F8E4M3, F8E5M2,
        String,
    ];
    all.map(|dtype| (dtype.long_name().into(), sample(dtype)))
        .into()
}

pub fn state() -> State {
    let extras = [("", 3.0), ("__metadata__", 4.0), ("h.0.weight", 5.0)];
    let cosine = Schedule::Cosine {
        steps: 100,
        floor: 1e-5,
    };
    StateFields {
        layers: vec![
            linear(1.0),
            Linear::new(one(2.0), Some(Tensor::from([0.5]))).unwrap(),
        ],
        table: Tensor::from([[6f32, 7.0]]).into(),
        extras: extras.map(|(key, value)| (key.into(), one(value))).into(),
        schedules: [
            (-1, Schedule::Constant),
            (2, cosine),
            (10, Schedule::Table(one(8.0))),
        ]
        .into(),
        words: RaggedTensor::from_row_splits(
            Tensor::from(["a", "bc"].map(String::from)),
            [0i64, 0, 2],
        )
        .unwrap(),
        counts: SparseTensor::from_dense(&Tensor::from([[0, 9], [0, 0]])).unwrap(),
        statics: (
            u128::MAX,
            'é',
            "en".into(),
            true,
            DType::BF16,
            f32::INFINITY,
            (),
        ),
        window: shape![batch, _, 3],
        nothing: [None, Some(vec![])],
        cache: Default::default(),
    }
    .build()
    .unwrap()
}

const DTYPES: &[u8] = include_bytes!("../../fixtures/checkpoints/v1-dtypes.safetensors");
const STATE: &[u8] = include_bytes!("../../fixtures/checkpoints/v1-state.safetensors");

#[test]
fn version_1_opens() {
    assert_eq!(dtypes(), safetensors::from_bytes(DTYPES).unwrap());
    assert_eq!(state(), safetensors::from_bytes(STATE).unwrap());
}

#[test]
fn only_the_versions_and_the_format_differ_from_version_1() {
    for (written, fixture) in [
        (safetensors::to_bytes(&dtypes()), DTYPES),
        (safetensors::to_bytes(&state()), STATE),
    ] {
        let (mut header, data) = split(fixture);
        header["__metadata__"]["format"] = "pt".into();
        let own = header["__metadata__"]["extype"]
            .as_str()
            .unwrap()
            .replace("\"version\":1", "\"version\":2")
            .replacen("\"version\":2", "\"version\":3", 1);
        header["__metadata__"]["extype"] = own.into();
        assert_eq!(split(&written.unwrap()), (header, data));
    }
}

/// [`state`], in which two tensors are alike.
fn tied_state() -> State {
    let mut extras = state().extras().clone();
    extras.insert("head".into(), one(1.0));
    state().with_extras(extras).unwrap()
}

fn write_version_3(folder: &Path) {
    let tied = Saver::new().tie("head", "h.0.weight");
    tied.save(&tied_state(), folder.join("v3-tied.safetensors"))
        .unwrap();
    let sharded = tied.metadata("run", "7").max_shard_bytes(80);
    sharded
        .save(
            &tied_state(),
            folder.join("v3-sharded.safetensors.index.json"),
        )
        .unwrap();
    safetensors::save(&limited(), folder.join("v3-limits.safetensors")).unwrap();
    let entries = [TensorSpec::new(DType::C128, [2, 3]).with_name("a.b")];
    let path = folder.join("v3-no-spec.safetensors");
    Saver::new()
        .save_entries(&entries, None, |_| Ok(sample(DType::C128)), path)
        .unwrap();
}

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/checkpoints");

#[test]
fn versions_2_and_3_open() {
    for number in [2, 3] {
        let path = |name| Path::new(FOLDER).join(format!("v{number}-{name}"));
        for name in ["tied.safetensors", "sharded.safetensors.index.json"] {
            let loaded: State = safetensors::load(path(name)).unwrap();
            assert_eq!(loaded, tied_state());
            assert!(same_memory(
                &loaded.extras()["head"],
                loaded.layers()[0].weight()
            ));
        }
        let loaded: BTreeMap<String, DynTensor> =
            safetensors::load(path("no-spec.safetensors")).unwrap();
        assert_eq!(loaded, [("a.b".into(), sample(DType::C128))].into());

        let bytes = fs::read(path("limits.safetensors")).unwrap();
        assert_eq!(version(&bytes), number);
        assert_eq!(
            safetensors::from_bytes::<Limited>(&bytes).unwrap(),
            limited()
        );
    }
}

#[test]
fn version_3_is_what_is_written() {
    let fresh = tempfile::tempdir().unwrap();
    write_version_3(fresh.path());
    for name in names_in(fresh.path()) {
        let [written, fixture] =
            [fresh.path(), FOLDER.as_ref()].map(|folder| fs::read(folder.join(&name)).unwrap());
        assert!(written == fixture, "{name}");
    }
}
