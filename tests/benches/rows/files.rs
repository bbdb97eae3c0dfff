//! Loading and saving 256 MB in 200 tensors. The file is in the page cache.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use divan::Bencher;
use extype::{Tensor, safetensors};
use tempfile::TempDir;

use crate::time;
use crate::workloads::floats;

type Layers = BTreeMap<String, Tensor<f32>>;

fn checkpoint() -> (Layers, PathBuf, TempDir) {
    let layers: Layers = (0..200)
        .map(|index| (format!("layer{index}"), floats(&[320_000])))
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bench.safetensors");
    safetensors::save(&layers, &path).unwrap();
    (layers, path, folder)
}

#[divan::bench_group(sample_count = 15, sample_size = 1)]
mod load {
    use super::*;

    #[divan::bench]
    fn file_256mb(bencher: Bencher) {
        let (_, path, _folder) = checkpoint();
        time(bencher, || safetensors::load::<Layers>(&path).unwrap());
    }

    #[divan::bench]
    fn file_256mb_by_hand(bencher: Bencher) {
        let (_, path, _folder) = checkpoint();
        time(bencher, || fs::read(&path).unwrap());
    }
}

#[divan::bench_group(sample_count = 15, sample_size = 1)]
mod save {
    use super::*;

    #[divan::bench]
    fn file_256mb(bencher: Bencher) {
        let (layers, path, _folder) = checkpoint();
        time(bencher, || safetensors::save(&layers, &path).unwrap());
    }

    /// A plain write, fsync and rename of the same bytes.
    #[divan::bench]
    fn file_256mb_by_hand(bencher: Bencher) {
        let (_, path, _folder) = checkpoint();
        let (bytes, temporary) = (fs::read(&path).unwrap(), path.with_extension("new"));
        time(bencher, || {
            let mut file = File::create(&temporary).unwrap();
            file.write_all(&bytes).unwrap();
            file.sync_all().unwrap();
            fs::rename(&temporary, &path).unwrap();
        });
    }
}
