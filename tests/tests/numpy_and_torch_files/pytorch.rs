use std::collections::BTreeMap;

use extype::reflect::Content;
use extype::{
    Checkpoint, Complex, DType, DynTensor, ErrorKind, ExtensionType, Loader, Result, Tensor,
};

use crate::{Named, assert_fails, assert_is_like_its_twin, fixture, load};

#[test]
fn every_dtype_and_either_byte_order() -> Result<()> {
    assert_is_like_its_twin("dtypes.pt")?;
    assert_is_like_its_twin("big-endian.pt")?;
    assert_eq!(
        load::<Tensor<Complex<f64>>>("bare.pt")?,
        Tensor::from([Complex::new(1.0, 2.0)])
    );
    Ok(())
}

#[test]
fn files_from_xla_in_protocol_1_and_without_checksums() -> Result<()> {
    [
        "state-xla.pt",
        "state-protocol1-legacy.pt",
        "state-no-checksums.pt",
    ]
    .into_iter()
    .try_for_each(assert_is_like_its_twin)
}

#[test]
fn numpy_scalars_fill_statics_and_any_byte_but_0_is_true() -> Result<()> {
    for protocol in [1, 2, 5] {
        let loaded: (f64, f32, u32, bool, String, bool, u64, Tensor<bool>) =
            load(&format!("scalars-protocol{protocol}.pt"))?;
        let mask = Tensor::from([true, false, true]);
        assert_eq!(
            loaded,
            (0.25, -0.5, 3, true, "größe".into(), true, 1 << 40, mask)
        );
    }
    Ok(())
}

const VIEWS: [&str; 4] = [
    "views.pt",
    "views-legacy.pt",
    "views-protocol5.pt",
    "views-repacked.pt",
];

#[test]
fn offsets_and_strides_in_each_container() -> Result<()> {
    VIEWS.into_iter().try_for_each(assert_is_like_its_twin)
}

#[test]
fn a_shared_storage_is_shared_memory() -> Result<()> {
    for name in VIEWS {
        let views: Named = load(name)?;
        let all: &[f32] = views["all"].as_slice()?;
        assert!(std::ptr::eq(views["again"].as_slice()?, all));
        assert!(std::ptr::eq(views["rows"].as_slice()?, &all[30..50]));
        let checkpoint = Checkpoint::open(fixture(name))?;
        let ties: Vec<_> = checkpoint.entries()[..3]
            .iter()
            .map(|entry| entry.tied_to.as_deref())
            .collect();
        assert_eq!(ties, [None, Some("all"), None]);
    }
    Ok(())
}

#[test]
fn packed_floats_are_those_of_safetensors() -> Result<()> {
    for name in ["packed.pt", "packed.safetensors"] {
        let values: [Tensor<f32>; 2] = Loader::new().cast_floats().load(fixture(name))?;
        assert_eq!(
            values,
            [
                Tensor::from([[0.5, 1.0, -6.0, 6.0]]),
                Tensor::from([[2f32.powi(-94), 1.0]])
            ]
        );
        assert_eq!(
            load::<Vec<Tensor<u8>>>(name)?,
            vec![Tensor::from([[0x21, 0x7f]]); 2]
        );
    }
    Ok(())
}

#[test]
fn shards_load_by_their_index_or_their_folder() -> Result<()> {
    for name in ["sharded", "sharded/pytorch_model.bin.index.json"] {
        assert_eq!(load::<Named>(name)?, load::<Named>("state.safetensors")?);
    }
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Moments {
    #[extype(shape = [])]
    step: Tensor<f32>,
    #[extype(shape = [sizes @ ..])]
    exp_avg: Tensor<f32>,
    #[extype(shape = [sizes @ ..])]
    exp_avg_sq: Tensor<f32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Group {
    lr: f32,
    betas: (f64, f64),
    weight_decay: f64,
    #[extype(default = Some(true))]
    foreach: Option<bool>,
    params: Vec<usize>,
    #[extype(flatten)]
    others: BTreeMap<String, Option<DynTensor>>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Training {
    model: Named,
    #[extype(rename = "optimizer.state")]
    moments: BTreeMap<usize, Moments>,
    #[extype(rename = "optimizer.param_groups")]
    groups: Vec<Group>,
    milestones: BTreeMap<u32, u8>,
    epoch: u16,
    numbers: Vec<i128>,
    losses: BTreeMap<String, Vec<f64>>,
    best: Option<f64>,
    name: String,
    dtype: DType,
    size: [usize; 2],
}

#[test]
fn a_training_checkpoint_with_its_optimiser() -> Result<()> {
    for name in ["training.pt", "training-legacy.pt"] {
        assert_fails(
            load::<Training>(name),
            ErrorKind::Structure,
            "1 unused: `args`; `ignore(\"args\")`",
        );
        let training: Training = Loader::new().ignore("args").load(fixture(name))?;
        assert_eq!(training.model, load::<Named>("state.safetensors")?);
        assert_eq!(
            (training.moments.len(), training.moments[&0].exp_avg.dims()),
            (4, &[2, 3][..])
        );
        let group = &training.groups[0];
        assert_eq!(
            (group.lr, group.betas, group.weight_decay, group.foreach),
            (0.01, (0.9, 0.999), 0.0, None)
        );
        assert_eq!(
            (&group.params, &group.others["eps"]),
            (&vec![0, 1, 2, 3], &Some(Tensor::scalar(1e-8).into()))
        );
        assert_eq!(training.milestones, [(5, 1), (9, 1)].into());
        assert_eq!(training.numbers, [-1, 70_000, -(1 << 40), u64::MAX.into()]);
        assert_eq!(
            training.losses,
            [("val.loss".into(), vec![1.5, 1.0]), ("test".into(), vec![])].into()
        );
        assert_eq!(
            (training.epoch, training.best, &*training.name),
            (300, None, "größe")
        );
        assert_eq!((training.dtype, training.size), (DType::BF16, [4, 3]));
    }
    Ok(())
}

#[test]
fn a_number_in_the_file_comes_after_a_setting_and_before_a_template() -> Result<()> {
    let path = fixture("training.pt");
    let loader = Loader::new().prefix("numbers").template(&vec![5i128; 9]);
    assert_eq!(loader.load::<Vec<i128>>(&path)?.len(), 4);
    assert_eq!(
        loader
            .clone()
            .template(&vec![5i128])
            .set("numbers.1", 0)
            .load::<Vec<i128>>(&path)?[..2],
        [-1, 0]
    );
    assert_eq!(
        loader.set("numbers", vec![3]).load::<Vec<i128>>(&path)?,
        [3]
    );
    assert_eq!(
        Loader::new()
            .prefix("losses.test")
            .template(&vec![1.0])
            .load::<Vec<f64>>(&path)?,
        [0.0; 0]
    );

    let part = |key| Loader::new().prefix(key);
    assert_fails(
        part("epoch").load::<u8>(&path),
        ErrorKind::Static,
        "expected a value of u8, found 300",
    );
    assert_fails(
        part("best").load::<f64>(&path),
        ErrorKind::Structure,
        "expected a value of f64, found None",
    );
    let object = part("args").load::<Option<Named>>(&path);
    assert_fails(
        object,
        ErrorKind::Unsupported,
        "found an object of `argparse.Namespace`, whose code is never run",
    );
    Ok(())
}

#[test]
fn what_is_not_understood_is_named_and_can_be_ignored() -> Result<()> {
    for name in ["unreadable.pt", "unreadable-protocol5.pt"] {
        let checkpoint = Checkpoint::open(fixture(name))?;
        let mut loader = Loader::new();
        for (key, words) in [
            ("call", "mkdir`, whose code is never run"),
            ("conjugate", "`.resolve_conj().resolve_neg()`"),
            ("negated", "a lazy view"),
            ("sparse", "`.to_dense()`"),
            ("meta", "a meta tensor"),
            ("subclass", "a tensor of the class `__main__.Subclass`"),
            ("expanded", "4398046511104 bytes that is expanded from 4"),
            ("pairs", "neither a string nor an integer"),
            ("huge", "over 64 bits"),
            ("set", "set"),
            (
                "bytes",
                if name.contains("5") {
                    "found bytes"
                } else {
                    "_codecs.encode"
                },
            ),
        ] {
            assert_fails(checkpoint.read(key), ErrorKind::Unsupported, words);
            assert_fails(
                loader.load::<Named>(fixture(name)),
                ErrorKind::Unsupported,
                "mismatched",
            );
            loader = loader.ignore(key);
        }
        assert!(matches!(
            checkpoint.entries()[0].content,
            Content::Tensor(_)
        ));
        assert_eq!(loader.load::<Named>(fixture(name))?.len(), 2);
    }
    assert!(!std::path::Path::new("made-by-a-pickle").exists());
    assert_fails(
        load::<Named>("module.pt"),
        ErrorKind::Format,
        "Sequential`, whose code is never run; of a model, save the `state_dict()`",
    );
    Ok(())
}
