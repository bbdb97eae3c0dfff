//! Loading into candle's tensors.

use std::collections::BTreeMap;

use candle_core::{Tensor, Var};
use extype::safetensors::{self, Saver};
use extype::{DType, ErrorKind, ExtensionType, Loader, Result};
use extype_tests::alloc::measure;

use crate::DEVICE;

#[derive(Clone, Debug, ExtensionType)]
struct Adapted {
    base: Tensor,
    lora: Tensor,
}

#[test]
fn a_cast_onto_a_device_peaks_at_the_model_and_one_tensor() -> Result<()> {
    const ELEMENTS: usize = 1 << 18;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    safetensors::save(
        &vec![extype::Tensor::from(vec![0.1f32; ELEMENTS]); 16],
        &path,
    )?;
    let loader = Loader::new().device(&*DEVICE).floats(DType::BF16);
    let (model, usage) = measure(|| loader.load::<Vec<Tensor>>(&path));
    for tensor in model? {
        assert_eq!(tensor.dtype(), candle_core::DType::BF16);
        assert!(tensor.device().same_device(&DEVICE));
    }
    let (model, stored_tensor, bookkeeping) = (16 * 2 * ELEMENTS, 4 * ELEMENTS, 1 << 17);
    assert!(
        usage.peak < model + stored_tensor + bookkeeping,
        "{} bytes",
        usage.peak
    );
    Ok(())
}

#[test]
fn a_device_needs_a_tensor_of_candle() -> Result<()> {
    let bytes = safetensors::to_bytes(&extype::Tensor::from([1f32]))?;
    let loaded = Loader::new()
        .device(DEVICE.clone())
        .from_bytes::<extype::Tensor<f32>>(&bytes);
    assert_eq!(loaded.unwrap_err().kind(), ErrorKind::Invalid);
    Ok(())
}

#[test]
fn what_the_file_lacks_is_the_very_same_tensor() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("adapter.safetensors");
    let base = Var::new(&[1f32], &DEVICE)?;
    let trained = Adapted::new(base.as_tensor().clone(), Tensor::new(&[2f32], &DEVICE)?)?;
    Saver::new().only("lora").save(&trained, &path)?;

    let fresh = trained.clone().with_lora(trained.lora().zeros_like()?)?;
    let loader = Loader::new().device(&*DEVICE);
    for loaded in [
        loader.update(&fresh, &path)?,
        loader.fill_from(&fresh).load(&path)?,
    ] {
        assert_eq!(loaded, trained);
        assert_eq!(loaded.base().id(), base.id());
    }
    Ok(())
}

#[test]
fn our_errors_become_those_of_candle() {
    fn load() -> candle_core::Result<BTreeMap<String, Tensor>> {
        Ok(safetensors::load("absent.safetensors")?)
    }
    assert!(
        load()
            .unwrap_err()
            .to_string()
            .contains("absent.safetensors")
    );
}
