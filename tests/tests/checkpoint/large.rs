use extype::{Tensor, safetensors};

/// A save goes to the disk in runs of 16 MiB; these tensors fall short of one, cross one and span two.
#[test]
fn tensors_that_cross_the_runs_of_a_save_come_back_whole() {
    let block: Vec<u8> = (0..251).collect();
    let value: Vec<Tensor<u8>> = [0, 140_000, 40_000, 0, 40_000, 1]
        .map(|blocks| block.repeat(blocks).into())
        .into();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.safetensors");
    safetensors::save(&value, &path).unwrap();
    assert_eq!(safetensors::load::<Vec<Tensor<u8>>>(&path).unwrap(), value);
}
