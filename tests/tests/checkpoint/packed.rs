//! `F4` and `F8_E8M0`, which have no `DType`.

use extype::safetensors::{self, Saver};
use extype::{Checkpoint, DType, ErrorKind, ExtensionType, Loader, Result, Tensor, bf16, f16};
use serde_json::json;

use crate::{Scratch, T, assert_fails, file, load_all, split};

fn packed(dtype: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    file(
        json!({"": {"dtype": dtype, "shape": shape, "data_offsets": [0, data.len()]}}),
        data,
    )
}

#[test]
fn they_are_floats_on_request() -> Result<()> {
    let weights = packed("F4", &[2, 2], &[0x21, 0xf7]);
    let cast = Loader::new().cast_floats();
    assert_eq!(
        cast.from_bytes::<T>(&weights)?,
        Tensor::from([[0.5, 1.0], [6.0, -6.0]])
    );
    assert_fails(
        safetensors::from_bytes::<T>(&weights),
        ErrorKind::Unsupported,
        "`cast_floats()`",
    );
    assert_fails(
        cast.from_bytes::<Tensor<i32>>(&weights),
        ErrorKind::Unsupported,
        "found F4",
    );

    let scales = packed("F8_E8M0", &[3], &[0, 127, 254]);
    let expected = Tensor::from([2f32.powi(-127), 1.0, 2f32.powi(127)].map(bf16::from_f32));
    assert_eq!(cast.from_bytes::<Tensor<bf16>>(&scales)?, expected);
    assert_fails(
        cast.from_bytes::<Tensor<f16>>(&scales),
        ErrorKind::DType,
        "expected element 2 to fit f16",
    );
    let unknown = cast.from_bytes::<T>(&packed("F6_E2M3", &[4], &[0; 3]));
    assert_fails(
        unknown,
        ErrorKind::Unsupported,
        "found F6_E2M3, which loads into a field of u8 as bytes)",
    );
    Ok(())
}

#[test]
fn a_field_of_bytes_gets_them_as_they_lie() -> Result<()> {
    for (dtype, shape, dims) in [
        ("F4", &[3, 2][..], &[3, 1][..]),
        ("F4", &[2, 3], &[3]),
        ("F8_E8M0", &[1, 3], &[1, 3]),
        ("F6_E3M2", &[1, 4], &[1, 3]),
    ] {
        for loaded in load_all::<Tensor<u8>>(&packed(dtype, shape, &[1, 2, 3])) {
            assert_eq!(loaded?, Tensor::from_vec(vec![1, 2, 3], dims)?);
        }
    }
    Ok(())
}

#[test]
fn a_pattern_is_held_to_the_shape_that_the_field_gets() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Pair<E: extype::Element>(#[extype(flatten, shape = [2])] Tensor<E>);

    let loader = Loader::new().cast_floats();
    let [two, four] = [packed("F4", &[2], &[0]), packed("F4", &[4], &[0, 0])];
    assert!(
        loader.from_bytes::<Pair<f32>>(&two).is_ok()
            && loader.from_bytes::<Pair<u8>>(&four).is_ok()
    );
    assert_fails(
        loader.from_bytes::<Pair<u8>>(&two),
        ErrorKind::Shape,
        "1 mismatched",
    );
    assert_fails(
        loader.from_bytes::<Pair<f32>>(&four),
        ErrorKind::Shape,
        "1 mismatched",
    );
}

#[test]
fn a_checkpoint_gives_both_and_a_copy_keeps_the_dtype() -> Result<()> {
    let scratch = Scratch::holding(&packed("F4", &[1, 2], &[0x21]));
    let checkpoint = Checkpoint::open(&scratch.path)?;
    assert_eq!(checkpoint.read("")?, Tensor::from([[0x21u8]]).into());
    assert_eq!(
        checkpoint.read_as("", DType::F64)?,
        Tensor::from([[0.5f64, 1.0]]).into()
    );

    Saver::new().save_entries(
        checkpoint.entries(),
        None,
        |_| checkpoint.read(""),
        &scratch.path,
    )?;
    let copy = std::fs::read(&scratch.path)?;
    let entry = json!({"dtype": "F4", "shape": [1, 2], "data_offsets": [0, 1]});
    assert_eq!(
        split(&copy),
        (
            json!({"__metadata__": {"format": "pt"}, "": entry}),
            &[0x21][..]
        )
    );
    Ok(())
}
