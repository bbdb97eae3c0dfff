use extype::{Checkpoint, Loader, Result, Tensor, npz};
use extype_tests::alloc::measure;
use zip::CompressionMethod;

use crate::bad_pickles::{storage, tensor};
use crate::saving::scratch;
use crate::{MIB, archive};

#[test]
fn listing_reads_no_tensor_and_a_load_holds_each_once() -> Result<()> {
    const LEN: usize = MIB / 2;
    let (_folder, npz_path) = scratch();
    let value = vec![Tensor::from(vec![0u8; LEN]); 4];
    assert!(measure(|| npz::save(&value, &npz_path).unwrap()).1.peak < LEN / 4);

    // Four windows of one storage, which overlap and together cover it.
    let views = (0..4).map(|at| {
        tensor(
            &storage(LEN * 5 / 2),
            (at * LEN / 2) as i32,
            &[LEN as i32],
            &[1],
        )
    });
    let pickle = [&b"]("[..], &views.collect::<Vec<_>>().concat(), b"e."].concat();
    let members = [
        ("a/data.pkl", &*pickle),
        ("a/data/0", &vec![0; LEN * 5 / 2]),
    ];
    let pt_path = npz_path.with_extension("pt");
    std::fs::write(&pt_path, archive(CompressionMethod::STORE, &members))?;

    for (path, size) in [(npz_path, 4 * LEN), (pt_path, LEN * 5 / 2)] {
        let (checkpoint, usage) = measure(|| Checkpoint::open(&path).unwrap());
        assert!(usage.peak < LEN / 4, "{usage:?}");
        assert!(measure(|| checkpoint.read("3").unwrap()).1.peak < LEN * 11 / 10);
        let (loaded, usage) = measure(|| Loader::new().load::<Vec<Tensor<u8>>>(&path).unwrap());
        assert!(loaded == value && usage.peak < size * 11 / 10, "{usage:?}");
    }
    Ok(())
}
