//! A cast may round, but never changes what a tensor means.

use std::collections::BTreeMap;

use extype::{
    Checkpoint, DType, DynTensor, ErrorKind, Loader, Result, Tensor, bf16, f16, safetensors,
};
use serde_json::json;

use crate::{Scratch, T, assert_fails, file};

fn narrowed<E: extype::Element>(elements: &[f32]) -> Result<Tensor<E>> {
    let bytes = safetensors::to_bytes(&Tensor::from(elements.to_vec()))?;
    Loader::new().cast_floats().from_bytes(&bytes)
}

#[test]
fn whole_numbers_stay_and_a_tensor_does_not_vanish() {
    let mut positions = vec![0.0; 5000];
    positions[4999] = 1001.0;
    assert_fails(
        narrowed::<bf16>(&positions),
        ErrorKind::Unsupported,
        "found 1001.0, which would become 1000",
    );
    assert_fails(
        narrowed::<bf16>(&[f32::NEG_INFINITY, 257.0]),
        ErrorKind::Unsupported,
        "whole numbers",
    );
    assert_fails(
        narrowed::<f16>(&[0.0, 1e-10]),
        ErrorKind::Unsupported,
        "can tell from zero",
    );

    positions[4998] = 0.5;
    assert_eq!(
        narrowed::<bf16>(&positions).unwrap().as_slice()[4999].to_f32(),
        1000.0
    );
    for harmless in [&[1001.0][..], &[0.0, -0.0], &[1e-10, 0.1], &[f32::NAN], &[]] {
        assert_eq!(narrowed::<f16>(harmless).unwrap().len(), harmless.len());
    }
}

#[test]
fn a_quantised_weight_is_cast_only_with_its_scale() -> Result<()> {
    type Floats = BTreeMap<String, T>;
    let weight = DynTensor::from(Tensor::from([1f32, 2.0])).cast(DType::F8E4M3)?;
    for (scale, is_its_scale) in [
        ("proj.weight_scale", true),
        ("proj.weight_scale_inv", true),
        ("proj.scale_weight", true),
        ("proj.scale", true),
        ("proj.input_scale", false),
        ("other.weight_scale", false),
    ] {
        let tensors = [
            ("proj.weight", weight.clone()),
            (scale, Tensor::scalar(0.5f32).into()),
        ];
        let scratch = Scratch::new();
        safetensors::save(
            &BTreeMap::from(tensors.map(|(key, tensor)| (key.to_string(), tensor))),
            &scratch.path,
        )?;
        let cast = Loader::new().cast_floats();
        assert_eq!(
            cast.load::<Floats>(&scratch.path)?["proj.weight"],
            Tensor::from([1.0, 2.0])
        );

        let checkpoint = Checkpoint::open(&scratch.path)?;
        assert_eq!(checkpoint.read_as("proj.weight", DType::F8E4M3)?, weight);
        for outcome in [
            cast.clone()
                .ignore(scale)
                .load::<Floats>(&scratch.path)
                .map(drop),
            cast.prefix("proj.weight")
                .load::<T>(&scratch.path)
                .map(drop),
            checkpoint.read_as("proj.weight", DType::F32).map(drop),
        ] {
            let names_it = outcome
                .map_err(|error| error.to_string().contains(&format!("its scale `{scale}`")));
            assert_eq!(
                names_it,
                if is_its_scale { Err(true) } else { Ok(()) },
                "{scale}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_bool_of_255_is_true() -> Result<()> {
    let mask = file(
        json!({"": {"dtype": "BOOL", "shape": [3], "data_offsets": [0, 3]}}),
        &[255, 0, 1],
    );
    assert_eq!(
        safetensors::from_bytes::<Tensor<bool>>(&mask)?,
        Tensor::from([true, false, true])
    );
    Ok(())
}
