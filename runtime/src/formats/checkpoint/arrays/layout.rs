//! Bringing elements into row-major order and this machine's byte order.

use extype::reflect::write_tensor;
use extype::{DType, DynTensor, Result};

/// A row is gathered this many elements at a time, for all rows. A transposed source is then read
/// from the same few cache lines, row after row.
const TILE: usize = 64;

/// Reverses the bytes of each number. A complex element is two numbers.
pub(crate) fn swap_bytes(bytes: &mut [u8], dtype: DType) {
    let parts = if matches!(dtype, DType::C64 | DType::C128) {
        2
    } else {
        1
    };
    let width = dtype.size_in_bytes().unwrap_or(1) / parts;
    bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
}

/// A view of `source` in row-major order, as a tensor of one axis. The view must lie inside
/// `source`, and its strides count items of `width` bytes.
pub(crate) fn gather(
    source: &DynTensor,
    width: usize,
    dims: &[usize],
    strides: &[usize],
) -> Result<DynTensor> {
    let per_item = width / source.dtype().size_in_bytes().unwrap_or(1);
    let count = dims.iter().product::<usize>() * per_item;
    write_tensor(source.dtype(), &[count], |output| {
        copy_view(
            source.as_bytes().unwrap_or_default(),
            width,
            dims,
            strides,
            output,
        );
        Ok(())
    })
}

fn copy_view(source: &[u8], width: usize, dims: &[usize], strides: &[usize], output: &mut [u8]) {
    if output.is_empty() {
        return;
    }
    let axes = dims.iter().zip(strides).filter(|(size, _)| **size > 1);
    let mut axes: Vec<StridedAxis> = axes
        .map(|(&size, stride)| StridedAxis {
            size,
            step: stride * width,
        })
        .collect();
    let last = axes.pop().unwrap_or(StridedAxis {
        size: 1,
        step: width,
    });
    let view = StridedBytes {
        source,
        outer: &axes,
        last,
    };
    // With a constant width, each copy is one move.
    match width {
        _ if last.step == width => view.copy_rows(output, last.size * width),
        1 => view.copy_tiles(output, 1),
        2 => view.copy_tiles(output, 2),
        4 => view.copy_tiles(output, 4),
        8 => view.copy_tiles(output, 8),
        _ => view.copy_tiles(output, width),
    }
}

#[derive(Clone, Copy)]
struct StridedAxis {
    size: usize,
    /// In bytes.
    step: usize,
}

struct StridedBytes<'a> {
    source: &'a [u8],
    outer: &'a [StridedAxis],
    last: StridedAxis,
}

impl StridedBytes<'_> {
    /// Where a row starts in the source.
    fn start_of(&self, mut row: usize) -> usize {
        let mut start = 0;
        for axis in self.outer.iter().rev() {
            start += row % axis.size * axis.step;
            row /= axis.size;
        }
        start
    }

    fn copy_rows(&self, output: &mut [u8], row_len: usize) {
        for (row, target) in output.chunks_exact_mut(row_len).enumerate() {
            target.copy_from_slice(&self.source[self.start_of(row)..][..row_len]);
        }
    }

    #[inline(always)]
    fn copy_tiles(&self, output: &mut [u8], width: usize) {
        for first in (0..self.last.size).step_by(TILE) {
            for (row, target) in output.chunks_exact_mut(self.last.size * width).enumerate() {
                let start = self.start_of(row) + first * self.last.step;
                let elements = target[first * width..].chunks_exact_mut(width).take(TILE);
                for (column, element) in elements.enumerate() {
                    element
                        .copy_from_slice(&self.source[start + column * self.last.step..][..width]);
                }
            }
        }
    }
}
