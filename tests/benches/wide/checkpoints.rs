//! Checkpoints, beside the safetensors crate.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use extype::{ExtensionType, Loader, Tensor};
use ndarray::ArrayD;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::native::{Backend, Native};
use crate::pairs::{ByHand, weight_dims};
use crate::plain::{Plain, floats};
use crate::table::{Size, Table};

#[derive(Clone, Debug, ExtensionType)]
struct Layer<L: Backend> {
    #[extype(dtype = f32, shape = [rows, width])]
    features: L,
    #[extype(dtype = f32, shape = [rows, 2])]
    weights: L,
}

pub fn rows(table: &mut Table) {
    let folder = tempfile::tempdir().unwrap();
    let (own, plain) = (
        folder.path().join("own.safetensors"),
        folder.path().join("plain.safetensors"),
    );
    for (size, count, dims) in [
        (Size::Small, 9, [3, 5]),
        (Size::Small, 4_700, [3, 5]),
        (Size::Large, 17, [610, 770]),
    ] {
        table.start("checkpoints", size);
        let what = |what: &str| format!("{what}, {} tensors", 2 * count);
        let hand = Vec::from_iter(
            (0..count)
                .map(|seed| ByHand::new(floats(seed, &dims), floats(!seed, &weight_dims(&dims)))),
        );
        let ours = Vec::from_iter(
            hand.iter()
                .map(|layer| Layer::new(layer.features.ours(), layer.weights.ours()).unwrap()),
        );
        let save_ours = || extype::safetensors::save(&ours, &own).unwrap();
        let tensors_of = |path| crate::table::Tensors::tensors(&load(path, Plain::new));
        save_ours();
        save(&hand, &plain);
        table.row_by(
            &what("save"),
            save_ours,
            || save(&hand, &plain),
            |(), ()| (tensors_of(&own), tensors_of(&plain)),
        );

        load_row::<Tensor<f32>>(table, &what("load our file"), &own, Plain::new);
        load_row::<Tensor<f32>>(table, &what("load a plain file"), &plain, Plain::new);
        load_row::<ArrayD<f32>>(
            table,
            &what("load into ndarray"),
            &plain,
            |elements, dims| ArrayD::from_shape_vec(dims, elements).unwrap(),
        );
        #[cfg(feature = "candle")]
        load_row::<candle_core::Tensor>(
            table,
            &what("load into candle"),
            &plain,
            |elements, dims| {
                candle_core::Tensor::from_vec(elements, dims, &candle_core::Device::Cpu).unwrap()
            },
        );
    }
}

fn load_row<L: Backend>(
    table: &mut Table,
    what: &str,
    path: &Path,
    make: fn(Vec<f32>, &[usize]) -> L::Native,
) {
    table.row(
        what,
        || Loader::new().load::<Vec<Layer<L>>>(path).unwrap(),
        || load(path, make),
    );
}

/// Like ours, the file appears whole or not at all.
fn save(layers: &[ByHand<Plain>], path: &Path) {
    let mut views = BTreeMap::new();
    for (index, layer) in layers.iter().enumerate() {
        for (name, leaf) in [("features", &layer.features), ("weights", &layer.weights)] {
            let view = TensorView::new(
                Dtype::F32,
                leaf.dims.to_vec(),
                bytemuck::cast_slice(leaf.elements()),
            );
            views.insert(format!("{index}.{name}"), view.unwrap());
        }
    }
    let partial = path.with_extension("partial");
    safetensors::serialize_to_file(views, None, &partial).unwrap();
    File::open(&partial).unwrap().sync_all().unwrap();
    std::fs::rename(partial, path).unwrap();
    File::open(path.parent().unwrap())
        .unwrap()
        .sync_all()
        .unwrap();
}

fn load<N: Native>(path: &Path, make: fn(Vec<f32>, &[usize]) -> N) -> Vec<ByHand<N>> {
    // SAFETY: nothing writes the file while it is mapped.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(path).unwrap()) }.unwrap();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(file.len() % 2, 0, "a key is unused");
    let leaf = |index: usize, name: &str| {
        let view = file.tensor(&format!("{index}.{name}")).unwrap();
        assert!(view.dtype() == Dtype::F32 && view.shape().len() == 2);
        make(bytemuck::cast_slice(view.data()).to_vec(), view.shape())
    };
    Vec::from_iter(
        (0..file.len() / 2)
            .map(|index| ByHand::new(leaf(index, "features"), leaf(index, "weights"))),
    )
}
