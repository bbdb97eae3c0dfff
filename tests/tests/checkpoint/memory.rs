use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use extype::{DynTensor, Tensor};
use extype::{Loader, safetensors};

use crate::{Linear, Scratch, T, foreign_file, linear};

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Watching;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

pub fn largest_allocation<R>(run: impl FnOnce() -> R) -> (R, usize) {
    LARGEST.set(0);
    (run(), LARGEST.get())
}

const MIB: usize = 1 << 20;

/// A little over a MiB each, and no two elements alike.
fn large(count: u32) -> Vec<Tensor<u32>> {
    const LEN: u32 = 270_001;
    (0..count)
        .map(|at| Tensor::from((at * LEN..(at + 1) * LEN).collect::<Vec<_>>()))
        .collect()
}

#[test]
fn saving_headers_and_mapping_need_no_buffer_of_the_files_size() {
    let (value, scratch) = (large(4), Scratch::new());
    assert!(largest_allocation(|| safetensors::save(&value, &scratch.path).unwrap()).1 < MIB);
    assert!(largest_allocation(|| safetensors::read_spec(&scratch.path).unwrap()).1 < MIB);
    // SAFETY: the file is only ever replaced.
    let (mapped, largest) =
        largest_allocation(|| unsafe { safetensors::load_mapped(&scratch.path) });
    assert!(largest < MIB);
    safetensors::save(&(), &scratch.path).unwrap();
    let mapped: Vec<Tensor<u32>> = mapped.unwrap();
    assert!(mapped == value);
}

#[test]
fn a_load_reads_only_what_it_takes_and_owns_it() {
    let (value, scratch) = (large(4), Scratch::new());
    safetensors::save(&value, &scratch.path).unwrap();
    let (part, largest) =
        largest_allocation(|| Loader::new().prefix("2").load::<Tensor<u32>>(&scratch.path));
    assert!(largest < 2 * MIB);
    std::fs::write(&scratch.path, []).unwrap();
    assert!(part.unwrap() == value[2]);
}

#[test]
fn a_large_misaligned_file_with_holes_loads_into_one_buffer() {
    let value = large(20);
    let tensors = value.iter().enumerate().flat_map(|(at, tensor)| {
        let spacer =
            (at % 3 == 0).then(|| (format!("spacer{at}"), DynTensor::from(Tensor::scalar(1u8))));
        spacer
            .into_iter()
            .chain([(at.to_string(), tensor.clone().into())])
    });
    let scratch = Scratch::holding(&foreign_file(tensors));
    let loaded: Vec<Tensor<u32>> = Loader::new().ignore_unused().load(&scratch.path).unwrap();
    assert!(loaded == value);
    for pair in loaded.windows(2) {
        let distance = pair[1]
            .as_slice()
            .as_ptr()
            .addr()
            .wrapping_sub(pair[0].as_slice().as_ptr_range().end.addr());
        assert!(distance < 64, "{distance}");
    }
}

#[test]
fn tensors_that_are_converted_are_read_one_at_a_time() {
    let scratch = Scratch::new();
    safetensors::save(
        &vec![Tensor::<f64>::zeros([MIB / 16]).unwrap(); 4],
        &scratch.path,
    )
    .unwrap();
    let cast = || {
        Loader::new()
            .cast_floats()
            .load::<Vec<T>>(&scratch.path)
            .unwrap()
    };
    let foreign = || safetensors::load::<Vec<ndarray::Array1<f64>>>(&scratch.path).unwrap();
    assert!(largest_allocation(cast).1 < MIB);
    assert!(largest_allocation(foreign).1 < MIB);
}

#[test]
fn a_hundred_thousand_leaves() {
    let (value, scratch) = (vec![linear(1.0); 100_000], Scratch::new());
    safetensors::save(&value, &scratch.path).unwrap();
    assert!(safetensors::load::<Vec<Linear>>(&scratch.path).unwrap() == value);
}

#[test]
fn the_tensors_of_a_file_lie_in_one_buffer_and_its_bytes_are_allocated_once() {
    let value = vec![Tensor::from([1f32; 3]), Tensor::from([2f32; 5])];
    let bytes = safetensors::to_bytes(&value).unwrap();
    assert_eq!(bytes.capacity(), bytes.len());
    let loaded: Vec<T> = safetensors::load(&Scratch::holding(&bytes).path).unwrap();
    assert_eq!(
        loaded[0].as_slice().as_ptr_range().end,
        loaded[1].as_slice().as_ptr()
    );
}
