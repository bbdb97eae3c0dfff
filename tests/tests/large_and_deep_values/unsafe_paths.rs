//! Each way that memory is written without being zeroed first. Every byte is then compared, which is
//! when valgrind notices one that was never written.

use extype::{DType, DynTensor, RingBuffer, Tensor, batch, safetensors};

/// Past the sizes at which threads and huge pages start, and not a multiple of a word.
const LARGE: usize = (4 << 20) + 3;

fn pattern(len: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(1..=251).repeat(len / 251 + 1);
    bytes.truncate(len);
    bytes
}

#[test]
fn outputs_are_written_whole() {
    for len in [0, 1, 3, 4, 7, 8, 15, 16, 31, 32, 63, 64, 127, 128, LARGE] {
        let bytes = pattern(len);
        let item = DynTensor::from_bytes(DType::U8, [len], &bytes).unwrap();
        let stacked = batch::stack([&item; 3]).unwrap();
        assert!(stacked.as_bytes().unwrap() == bytes.repeat(3));
        assert!(
            batch::gather(&stacked, &[2, 0])
                .unwrap()
                .as_bytes()
                .unwrap()
                == bytes.repeat(2)
        );

        let empty = DynTensor::zeros(DType::U8, [0]).unwrap();
        let (padded, _) = batch::pad_stack([&empty, &item]).unwrap();
        assert!(padded.as_bytes().unwrap() == [vec![0; len], bytes.clone()].concat());

        let row = batch::index(&stacked, 2).unwrap();
        drop(stacked);
        assert!(row.as_bytes().unwrap() == bytes);
    }
}

#[test]
fn rows_that_are_fetched_ahead_are_the_chosen_ones() {
    let (bytes, row) = (pattern(11 << 20), 1 << 20);
    let rows = DynTensor::from_bytes(DType::I16, [11, row / 2], &bytes).unwrap();
    let indices = [3, 0, 7, 7, 1, 0, 10];
    let expected = indices.map(|index| &bytes[index * row..][..row]).concat();
    assert!(batch::gather(&rows, &indices).unwrap().as_bytes().unwrap() == expected);

    let mut buffer = RingBuffer::new(11).unwrap();
    batch::unstack(&rows).for_each(|item| buffer.push(&item.unwrap()).unwrap());
    assert!(buffer.gather(&indices).unwrap().as_bytes().unwrap() == expected);
}

#[test]
fn every_dtype_can_be_read_from_zeros_and_from_a_stack() {
    for &dtype in DType::ALL {
        let zeros = DynTensor::zeros(dtype, [3]).unwrap();
        assert_eq!(
            batch::stack([&zeros; 3]).unwrap(),
            DynTensor::zeros(dtype, [3, 3]).unwrap()
        );
    }
}

#[test]
fn a_large_file_is_read_and_mapped() {
    let bytes = Tensor::from_vec(pattern(2 * LARGE), [2 * LARGE]).unwrap();
    let value = (
        bytes,
        Tensor::from([1.5f64, 2.5]),
        Tensor::from([true, false]),
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.safetensors");
    safetensors::save(&value, &path).unwrap();
    // SAFETY: nothing else knows the file, and removing it does not change a mapping.
    let ways = [safetensors::load(&path), unsafe {
        safetensors::load_mapped(&path)
    }];
    drop(folder);
    for loaded in ways {
        let (bytes, floats, flags): (Tensor<u8>, Tensor<f64>, Tensor<bool>) = loaded.unwrap();
        assert!(bytes.as_slice() == value.0.as_slice());
        drop(bytes);
        assert_eq!((&floats, &flags), (&value.1, &value.2));
    }
}

#[test]
fn an_owner_lives_as_long_as_a_tensor_uses_it_and_is_never_written() {
    let owner: std::sync::Arc<[u8]> = pattern(6).into();
    let users = || std::sync::Arc::strong_count(&owner) - 1;
    let whole = DynTensor::from_owner(DType::U8, [2, 3], owner.clone()).unwrap();
    let mut row = batch::index(&whole, 1).unwrap();
    drop(whole);
    assert_eq!((row.as_bytes().unwrap(), users()), (&owner[3..], 1));
    assert!(row.as_bytes_mut().is_none());
    drop(row);
    assert_eq!(users(), 0);

    assert!(DynTensor::from_owner(DType::F32, [2], owner.clone()).is_err());
    assert!(DynTensor::from_owner(DType::Bool, [6], owner.clone()).is_err());
    static BYTES: [u8; 5] = [1, 1, 1, 1, 1];
    for bytes in [&BYTES[..4], &BYTES[1..]] {
        let halves = DynTensor::from_owner(DType::U16, [2], bytes).unwrap();
        assert_eq!(halves.as_slice::<u16>().unwrap(), [257, 257]);
    }
}

#[test]
fn elements_that_were_changed_in_place_are_checked_again() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Digits(#[extype(values = 0..10)] DynTensor);

    let digits = Digits::new(Tensor::from(vec![7u8; 1 << 16]).into()).unwrap();
    let mut tensor = digits._0().clone();
    assert!(tensor.as_bytes_mut().is_none());
    drop(digits);
    tensor.as_bytes_mut().unwrap()[9] = 10;
    assert!(Digits::new(tensor).is_err());
    assert!(
        DynTensor::from(Tensor::from([true]))
            .as_bytes_mut()
            .is_none()
    );
}
