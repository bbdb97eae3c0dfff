//! `split`, `join`, `transpose`, `floats`, `update` and `Saver::only`.

use std::collections::BTreeMap;

use extype::ErrorKind::{Invalid, Shape, Structure};
use extype::reflect::Binding;
use extype::safetensors::{self, Saver};
use extype::{DType, DynTensor, ExtensionType, Loader, Result, Tensor, TensorSpec, tree};

use crate::{
    Linear, Scratch, T, assert_fails, foreign_file, keys, linear, numbered, one, same_memory,
};

type Named = BTreeMap<String, T>;

fn named<const N: usize>(tensors: [(&str, T); N]) -> Named {
    tensors.map(|(key, tensor)| (key.into(), tensor)).into()
}

fn fused() -> Named {
    named([
        ("h.0.qk", [[1., 2., 3.], [4., 5., 6.]].into()),
        ("h.1.qk", [[7., 8., 9.], [0., 1., 2.]].into()),
    ])
}

fn apart() -> Named {
    named([
        ("h.0.q", [[1., 4.], [2., 5.]].into()),
        ("h.0.k", [[3., 6.]].into()),
        ("h.1.q", [[7., 0.], [8., 1.]].into()),
        ("h.1.k", [[9., 2.]].into()),
    ])
}

fn splitter() -> Loader {
    Loader::new()
        .transpose("**.qk")
        .split("h.*.qk", 0, [("h.*.q", 2), ("h.*.k", 1)])
}

#[test]
fn a_join_undoes_a_split_in_any_file() -> Result<()> {
    let joiner = Loader::new()
        .join(["**.q", "**.k"], 0, "**.qk")
        .transpose("h.*.qk");
    for (loader, from, to) in [(splitter(), fused(), apart()), (joiner, apart(), fused())] {
        for bytes in [safetensors::to_bytes(&from)?, foreign_file(from.clone())] {
            assert_eq!(loader.from_bytes::<Named>(&bytes)?, to);
        }
    }
    Ok(())
}

#[test]
fn they_compose_with_the_other_options() -> Result<()> {
    let loader = Loader::new()
        .tie("x.1.copy", "x.0.q")
        .ignore("**.k")
        .split("x.*.qk", 1, [("x.*.q", 2), ("x.*.k", 1)])
        .rename_keys(|key| Ok(key.replace("h.", "x.")))
        .prefix("x.1")
        .cast_floats();
    let found: BTreeMap<String, Tensor<f64>> = loader.from_bytes(&foreign_file(fused()))?;
    assert_eq!(found.len(), 2);
    assert_eq!(found["q"], Tensor::from([[7., 8.], [0., 1.]]));
    assert_eq!(found["copy"], Tensor::from([[1., 2.], [4., 5.]]));
    Ok(())
}

#[test]
fn a_fused_tensor_is_fetched_once() -> Result<()> {
    let tensors = tree::to_named(&fused())?;
    let listed = tensors
        .iter()
        .map(|(key, tensor)| TensorSpec::from_tensor(tensor).with_name(key.as_str()));
    let binding = Binding::<Named>::new(&Vec::from_iter(listed), &splitter())?;
    let mut fetched = Vec::new();
    let value = binding.build(|position| {
        fetched.push(position);
        Ok(tensors[position].1.clone())
    })?;
    assert_eq!(
        (value, &fetched[..], binding.used()),
        (apart(), &[0, 1][..], &[0, 1][..])
    );
    Ok(())
}

#[test]
fn their_mistakes_are_in_the_one_report() {
    let mut tensors = fused();
    tensors.insert("bias".into(), [1.].into());
    let bytes = foreign_file(tensors);
    let loader = Loader::new()
        .split("h.*.qk", 1, [("h.*.q", 2), ("h.*.k", 2)])
        .split("bias", 1, [("a", 1)])
        .split("h.*.qk", 1, [("q", 3)])
        .split("h.0.qk", 1, [("bias", 3)])
        .join(["h.0.qk", "bias"], 0, "all")
        .join(["h.*.qk", "h.*.v"], 0, "h.*.all")
        .transpose("bias")
        .transpose("qk");
    for words in [
        "expected the size 4, that of all parts, on axis 1, found `h.0.qk` (f32[2, 3])",
        "on axis 1, found `bias` (f32[1])",
        "needs the same `*` and `**` in \"q\"",
        "makes `bias`, which is taken",
        "differ only there, found `h.0.qk` (f32[2, 3]), `bias` (f32[1])",
        "finds no tensor `h.0.v`",
        "`transpose(\"bias\")` expected a tensor of rank 2",
        "`transpose(\"qk\")` matches no key",
        "1 missing: `weight`",
    ] {
        assert_fails(loader.from_bytes::<Linear>(&bytes), Structure, words);
    }
}

#[test]
fn a_reshaped_weight_still_needs_its_scale() -> Result<()> {
    let weight = DynTensor::from(one(1.)).cast(DType::F8E4M3)?;
    let tensors = [
        ("w".to_owned(), weight),
        ("w_scale".to_owned(), one(2.).into()),
    ];
    let bytes = safetensors::to_bytes(&BTreeMap::from(tensors))?;
    let loader = Loader::new().transpose("*").floats(DType::F32);
    loader.from_bytes::<BTreeMap<String, DynTensor>>(&bytes)?;
    let unscaled = loader
        .ignore("w_scale")
        .from_bytes::<BTreeMap<String, DynTensor>>(&bytes);
    assert_fails(unscaled, Invalid, "without its scale");
    Ok(())
}

#[test]
fn floats_is_for_the_fields_that_leave_their_dtype_open() -> Result<()> {
    let bytes = safetensors::to_bytes(&(one(1.5), one(2.5), Tensor::from([3i64])))?;
    let loader = Loader::new().floats(DType::BF16);
    let (open, _, whole): (DynTensor, T, DynTensor) = loader.from_bytes(&bytes)?;
    assert_eq!(open, DynTensor::from(one(1.5)).cast(DType::BF16)?);
    assert_eq!(whole.dtype(), DType::I64);
    assert_fails(
        loader.from_bytes::<(T, T, DynTensor)>(&bytes),
        Invalid,
        "`floats` finds no",
    );
    assert_fails(
        loader.floats(DType::U8).from_bytes::<T>(&bytes),
        Invalid,
        "a float dtype",
    );
    Ok(())
}

#[test]
fn the_names_of_large_tensors_are_checked_before_any_is_read() -> Result<()> {
    // Reading the weight would fail in another way: its elements overflow.
    let weight = Tensor::from_vec(vec![1e300; 1 << 17], [2, 1 << 16])?;
    let bytes = foreign_file([("weight", weight), ("bias", Tensor::from([0.; 3]))]);
    assert_fails(
        Loader::new().cast_floats().from_bytes::<Linear>(&bytes),
        Shape,
        "output",
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Adapted {
    base: Linear,
    lora: Option<Linear>,
    alpha: u32,
}

#[test]
fn a_part_is_saved_and_comes_back_by_an_update() -> Result<()> {
    let layer = |lora, alpha| Adapted::new(linear(1.), lora, alpha);
    let scratch = Scratch::new();
    let trained = vec![layer(None, 8)?, layer(Some(linear(5.)), 8)?];
    Saver::new()
        .only("*.lora.**")
        .save(&trained, &scratch.path)?;
    assert_eq!(
        keys(&std::fs::read(&scratch.path).unwrap()),
        ["1.lora.weight"]
    );

    for lora in [None, Some(linear(0.))] {
        let fresh = vec![layer(None, 8)?, layer(lora, 8)?];
        let updated = Loader::new().update(&fresh, &scratch.path)?;
        assert_eq!(updated, trained);
        assert!(same_memory(
            updated[1].base().weight(),
            fresh[1].base().weight()
        ));
    }
    let other = vec![layer(None, 2)?, layer(Some(linear(7.)), 2)?];
    safetensors::save(&other, &scratch.path)?;
    assert_eq!(Loader::new().update(&trained, &scratch.path)?, other);
    let idle = Saver::new().only("lora").save(&trained, &scratch.path);
    assert_fails(idle, Invalid, "`only(\"lora\")`");
    Ok(())
}

#[test]
fn an_update_refuses_keys_that_the_value_has_no_place_for() -> Result<()> {
    let value = Adapted::new(linear(1.), None, 8)?;
    let scratch = Scratch::holding(&numbered(&["base.weight", "lora_a"]));
    assert_fails(
        Loader::new().update(&value, &scratch.path),
        Structure,
        "unused: `lora_a`",
    );
    let nothing = Loader::new().ignore("**").update(&value, &scratch.path);
    assert_fails(nothing, Invalid, "and the file none");
    assert_fails(
        Loader::new()
            .fill_from(&value)
            .update(&value, &scratch.path),
        Invalid,
        "found both",
    );
    Ok(())
}
