//! Each operation gives what it gives on our own tensors, whatever the layout, errors included.

use candle_core::{Device, Tensor as CandleTensor};
use extype::{DynTensor, ErrorKind, Leaf, Result, Tensor};

use crate::DEVICE;

/// Tensors of these dims in each memory layout, each with the elements that it stands for.
fn layouts(dims: &[usize]) -> Vec<(CandleTensor, DynTensor)> {
    let count = dims.iter().product::<usize>();
    let counting = |dims: &[usize]| {
        let elements = (0..dims.iter().product::<usize>())
            .map(|n| n as f32)
            .collect();
        CandleTensor::from_vec(elements, dims, &DEVICE).unwrap()
    };
    let mut tensors = vec![counting(dims)];
    if let Some((_, inner)) = dims.split_first() {
        tensors.push(counting(inner).broadcast_as(dims).unwrap());
        let mut inside = counting(&dims.iter().map(|size| size + 2).collect::<Vec<_>>());
        for (axis, &size) in dims.iter().enumerate() {
            inside = inside.narrow(axis, 2, size).unwrap();
        }
        tensors.push(inside);
        let reversed: Vec<usize> = dims.iter().rev().copied().collect();
        tensors.push(
            counting(&reversed)
                .permute((0..dims.len()).rev().collect::<Vec<_>>())
                .unwrap(),
        );
    }
    let pair = |leaf: CandleTensor| {
        let elements = if count == 0 {
            Vec::new()
        } else {
            leaf.flatten_all().unwrap().to_vec1().unwrap()
        };
        (
            leaf,
            Tensor::<f32>::from_vec(elements, dims).unwrap().into(),
        )
    };
    tensors.into_iter().map(pair).collect()
}

fn samples() -> Vec<(CandleTensor, DynTensor)> {
    let dims: [&[usize]; 11] = [
        &[],
        &[0],
        &[3],
        &[2, 3],
        &[1, 3],
        &[0, 3],
        &[2, 0],
        &[2, 1],
        &[2, 3, 2],
        &[2, 0, 2],
        &[2, 1, 2],
    ];
    dims.into_iter().flat_map(layouts).collect()
}

#[track_caller]
fn agree(found: Result<CandleTensor>, expected: Result<DynTensor>) {
    assert!(found.iter().all(|leaf| leaf.device().same_device(&DEVICE)));
    let found = found.map(|leaf| leaf.to_dyn().unwrap());
    assert_eq!(
        found.map_err(|error| error.to_string()),
        expected.map_err(|error| error.to_string())
    );
}

#[test]
fn joins() {
    let samples = samples();
    for (a, host_a) in &samples {
        agree(Ok(a.clone()), Ok(host_a.clone()));
        agree(Leaf::stack(&[a]), Leaf::stack(&[host_a]));
        for (b, host_b) in &samples {
            assert_eq!(Leaf::equal(a, b), host_a == host_b);
            agree(Leaf::stack(&[a, b]), Leaf::stack(&[host_a, host_b]));
            for axis in 0..4 {
                agree(
                    Leaf::concat(&[a, b, a], axis),
                    Leaf::concat(&[host_a, host_b, host_a], axis),
                );
            }
        }
    }
    agree(Leaf::stack(&[]), Leaf::stack(&[]));
    agree(Leaf::concat(&[], 0), Leaf::concat(&[], 0));
}

#[test]
fn parts() {
    for (leaf, host) in &samples() {
        for index in 0..4 {
            agree(Leaf::index(leaf, index), Leaf::index(host, index));
            for (axis, end) in (0..4).flat_map(|axis| (0..5).map(move |end| (axis, end))) {
                agree(
                    Leaf::slice_axis(leaf, axis, index..end),
                    Leaf::slice_axis(host, axis, index..end),
                );
            }
        }
        for (first, second) in (0..4).flat_map(|first| (0..4).map(move |second| (first, second))) {
            agree(
                Leaf::swap_axes(leaf, first, second),
                Leaf::swap_axes(host, first, second),
            );
        }
        for indices in [&[][..], &[0], &[1, 1, 0], &[2], &[usize::MAX]] {
            agree(Leaf::gather(leaf, indices), Leaf::gather(host, indices));
        }
    }
}

#[test]
fn padding() {
    let widths = [(1, 2), (0, 0), (0, 1), (2, 0), (0, 0), (0, 0), (0, 0)];
    let fills = [
        Tensor::scalar(-1f32).into(),
        Tensor::scalar(1i64).into(),
        Tensor::from([1f32, 2.0]).into(),
    ];
    for (leaf, host) in &samples() {
        for widths in (0..4)
            .flat_map(|rank| (0..5).map(move |start| (start, rank)))
            .map(|(at, n)| &widths[at..at + n])
        {
            agree(
                Leaf::pad(leaf, widths, &fills[0]),
                Leaf::pad(host, widths, &fills[0]),
            );
        }
        let widths = &widths[..leaf.rank()];
        fills
            .iter()
            .for_each(|fill| agree(Leaf::pad(leaf, widths, fill), Leaf::pad(host, widths, fill)));
    }
}

#[test]
fn a_result_too_large_for_memory_is_an_error() {
    let one = CandleTensor::new(&[1f32], &Device::Cpu).unwrap();
    let huge = one.broadcast_as(1usize << 50).unwrap();
    let errors = [
        huge.to_dyn().unwrap_err(),
        <CandleTensor as Leaf>::stack(&[&huge, &huge]).unwrap_err(),
        Leaf::concat(&[&huge, &one], 0).unwrap_err(),
        Leaf::gather(&huge.unsqueeze(0).unwrap(), &[0]).unwrap_err(),
        Leaf::pad(&one, &[(0, 1 << 50)], &Tensor::scalar(0f32).into()).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Limit; 5]);
    // A gather reads only what it takes.
    assert_eq!(Leaf::gather(&huge, &[7]).unwrap().dims(), [1]);
}
