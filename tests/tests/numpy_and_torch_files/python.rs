//! Against NumPy and PyTorch at run time, through `python/arrays/peer.py`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use extype::{DType, DynTensor, Loader, Result, Tensor, npz};

use crate::Named;
use crate::saving::scratch;

#[track_caller]
fn peer(action: &str, path: &Path) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/arrays/peer.py");
    let output = Command::new("python")
        .args([script, action])
        .arg(path)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn numpy_opens_what_we_save() -> Result<()> {
    use DType::*;
    let sample = DynTensor::from(Tensor::from([[0u8, 1, 1], [0, 1, 0]]));
    let dtypes = [
        Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, C64, C128,
    ];
    let numbers: Named = dtypes
        .map(|dtype| (dtype.long_name().into(), sample.cast(dtype).unwrap()))
        .into();
    let words = BTreeMap::from([(
        "größe/'x'".to_string(),
        Tensor::from(["", "a\0é", "🍰"].map(str::to_owned)),
    )]);
    let (_folder, path) = scratch();
    npz::save(
        &(
            numbers,
            words,
            Tensor::<f32>::zeros([0, 2])?,
            7u8,
            0.5,
            "text".to_string(),
            true,
        ),
        &path,
    )?;
    peer("check-saved", &path);
    Ok(())
}

#[test]
#[ignore = "writes 13 GB, and needs 9 GB of memory"]
fn archives_over_4_gib() -> Result<()> {
    let (_folder, path) = scratch();
    for writer in ["write-large", "write-large-torch"] {
        peer(writer, &path);
        let loaded: Named = Loader::new().load(&path)?;
        let large: &[u8] = loaded["large"].as_slice()?;
        assert_eq!((large.len(), large.last()), ((1 << 32) + 64, Some(&7)));
        assert_eq!(loaded["after"], Tensor::from([1, 2]).into());
        if writer == "write-large" {
            // The large array comes first, so that the other's offset needs 64 bits too.
            let keys = ["large", "after"];
            let specs = keys.map(|key| extype::spec_of(&loaded[key]).with_name(key));
            npz::save_entries(&specs, |at| Ok(loaded[keys[at]].clone()), &path)?;
            peer("check-large", &path);
        }
    }
    Ok(())
}
