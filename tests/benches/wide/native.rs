//! Each backend's own operations, which the rivals call.

use std::fmt::Debug;
use std::ops::Range;

use extype::__private::{HoldsDType, HoldsNumbers};
use extype::{DynTensor, Leaf, Tensor};
use ndarray::{ArrayD, Axis, Slice};

use crate::plain::{Plain, Sizes, product};

/// A leaf type, and the tensor of a user who has that backend and not extype.
pub trait Backend: Leaf + Debug + HoldsDType<f32> + HoldsNumbers {
    const NAME: &str;
    type Native: Native;

    fn from_plain(plain: &Plain) -> Self {
        Self::from_dyn(plain.ours().into()).unwrap()
    }

    fn doubled(&self) -> Self;
}

pub trait Native: Clone {
    fn from_plain(plain: &Plain) -> Self;
    fn to_ours(&self) -> DynTensor;
    fn sizes(&self) -> impl AsRef<[usize]>;
    fn doubled(&self) -> Self;
    fn same(&self, other: &Self) -> bool;
    fn all_within(&self, bounds: Range<f32>) -> bool;
    fn stack(items: &[&Self], axis: usize) -> Self;
    fn concat(items: &[&Self], axis: usize) -> Self;
    fn narrow(&self, axis: usize, range: Range<usize>) -> Self;
    fn pick(&self, axis: usize, index: usize) -> Self;
    fn take(&self, axis: usize, indices: &[usize]) -> Self;
    /// Stacks matrices, with zeros after the rows of the shorter ones.
    fn pad_stack(items: &[&Self], longest: usize) -> Self;

    /// Memory that is written in place, along axis 0.
    type Store;
    fn store(dims: &[usize]) -> Self::Store;
    /// `part` is one row, or has axis 0.
    fn write(store: &mut Self::Store, start: usize, part: &Self);
    fn sample(store: &Self::Store, indices: &[usize]) -> Self;
    fn front(store: Self::Store, len: usize) -> Self;
}

/// It has no branch, and so uses vector instructions.
pub fn all_within<T: PartialOrd>(elements: &[T], bounds: &Range<T>) -> bool {
    elements.iter().fold(true, |all, x| {
        all & (bounds.start <= *x) & (*x < bounds.end)
    })
}

impl Backend for Tensor<f32> {
    const NAME: &str = "Tensor";
    type Native = Plain;

    fn doubled(&self) -> Self {
        self.map(|x| x * 2.0)
    }
}

impl Backend for DynTensor {
    const NAME: &str = "DynTensor";
    type Native = Plain;

    fn doubled(&self) -> Self {
        let elements = self.as_slice::<f32>().unwrap().iter().map(|x| x * 2.0);
        Tensor::from_vec(elements.collect(), self.dims())
            .unwrap()
            .into()
    }
}

impl Native for Plain {
    fn from_plain(plain: &Plain) -> Self {
        Self::new(plain.elements().to_vec(), &plain.dims)
    }
    fn to_ours(&self) -> DynTensor {
        self.ours().into()
    }
    fn sizes(&self) -> impl AsRef<[usize]> {
        &self.dims
    }
    fn doubled(&self) -> Self {
        Self::new(
            self.elements().iter().map(|x| x * 2.0).collect(),
            &self.dims,
        )
    }
    fn same(&self, other: &Self) -> bool {
        self == other
    }
    fn all_within(&self, bounds: Range<f32>) -> bool {
        all_within(self.elements(), &bounds)
    }
    fn stack(items: &[&Self], axis: usize) -> Self {
        Self::stack(items, axis)
    }
    fn concat(items: &[&Self], axis: usize) -> Self {
        Self::concat(items, axis)
    }
    fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
        self.narrow(axis, range)
    }
    fn pick(&self, axis: usize, index: usize) -> Self {
        self.pick(axis, index)
    }
    fn take(&self, axis: usize, indices: &[usize]) -> Self {
        self.take(axis, indices)
    }
    fn pad_stack(items: &[&Self], longest: usize) -> Self {
        let dims = [items.len(), longest, items[0].dims[1]];
        let mut elements = Vec::with_capacity(product(&dims));
        for (row, item) in items.iter().enumerate() {
            assert_eq!(item.dims[1..], dims[2..]);
            elements.extend_from_slice(item.elements());
            elements.resize((row + 1) * longest * dims[2], 0.0);
        }
        Self::new(elements, &dims)
    }

    type Store = (Vec<f32>, Sizes);
    fn store(dims: &[usize]) -> Self::Store {
        (vec![0.0; product(dims)], Sizes::from_slice(dims))
    }
    fn write((elements, dims): &mut Self::Store, start: usize, part: &Self) {
        assert!(part.dims.ends_with(&dims[1..]));
        elements[start * product(&dims[1..])..][..part.elements().len()]
            .copy_from_slice(part.elements());
    }
    fn sample((elements, dims): &Self::Store, indices: &[usize]) -> Self {
        let len = product(&dims[1..]);
        let mut rows = Vec::with_capacity(indices.len() * len);
        indices
            .iter()
            .for_each(|index| rows.extend_from_slice(&elements[index * len..][..len]));
        Self::new(rows, &crate::plain::resized(dims, 0, indices.len()))
    }
    fn front((elements, dims): Self::Store, len: usize) -> Self {
        Self::new(elements, &dims).narrow(0, 0..len)
    }
}

impl Backend for ArrayD<f32> {
    const NAME: &str = "ndarray";
    type Native = Self;

    fn doubled(&self) -> Self {
        self * 2.0
    }
}

impl Native for ArrayD<f32> {
    fn from_plain(plain: &Plain) -> Self {
        Backend::from_plain(plain)
    }
    fn to_ours(&self) -> DynTensor {
        self.to_dyn().unwrap()
    }
    fn sizes(&self) -> impl AsRef<[usize]> {
        self.shape()
    }
    fn doubled(&self) -> Self {
        self * 2.0
    }
    fn same(&self, other: &Self) -> bool {
        self == other
    }
    fn all_within(&self, bounds: Range<f32>) -> bool {
        all_within(self.as_slice().unwrap(), &bounds)
    }
    fn stack(items: &[&Self], axis: usize) -> Self {
        ndarray::stack(
            Axis(axis),
            &Vec::from_iter(items.iter().map(|item| item.view())),
        )
        .unwrap()
    }
    fn concat(items: &[&Self], axis: usize) -> Self {
        ndarray::concatenate(
            Axis(axis),
            &Vec::from_iter(items.iter().map(|item| item.view())),
        )
        .unwrap()
    }
    fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
        self.slice_axis(Axis(axis), range.into()).to_owned()
    }
    fn pick(&self, axis: usize, index: usize) -> Self {
        self.index_axis(Axis(axis), index).to_owned()
    }
    fn take(&self, axis: usize, indices: &[usize]) -> Self {
        self.select(Axis(axis), indices)
    }
    fn pad_stack(items: &[&Self], longest: usize) -> Self {
        let mut batch = Self::zeros(&[items.len(), longest, items[0].shape()[1]][..]);
        for (mut row, item) in batch.outer_iter_mut().zip(items) {
            row.slice_axis_mut(Axis(0), Slice::from(..item.shape()[0]))
                .assign(item);
        }
        batch
    }

    type Store = Self;
    fn store(dims: &[usize]) -> Self {
        Self::zeros(dims)
    }
    fn write(store: &mut Self, start: usize, part: &Self) {
        assert!(part.shape().ends_with(&store.shape()[1..]));
        if part.ndim() < store.ndim() {
            store.index_axis_mut(Axis(0), start).assign(part);
        } else {
            store
                .slice_axis_mut(Axis(0), Slice::from(start..start + part.shape()[0]))
                .assign(part);
        }
    }
    fn sample(store: &Self, indices: &[usize]) -> Self {
        store.take(0, indices)
    }
    fn front(store: Self, len: usize) -> Self {
        store.slice_axis_move(Axis(0), Slice::from(..len))
    }
}

#[cfg(feature = "candle")]
mod candle {
    use std::ops::Range;

    use candle_core::{DType, Device, Storage, Tensor};
    use extype::{DynTensor, Leaf};

    use super::{Backend, Native, Plain, all_within};

    impl Backend for Tensor {
        const NAME: &str = "candle";
        type Native = Self;

        fn doubled(&self) -> Self {
            self.affine(2.0, 0.0).unwrap()
        }
    }

    fn with_elements<R>(tensor: &Tensor, read: impl FnOnce(&[f32]) -> R) -> R {
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cpu(storage) = &*storage else {
            unreachable!("the benchmark runs on the CPU")
        };
        let (start, end) = layout.contiguous_offsets().unwrap();
        read(&storage.as_slice().unwrap()[start..end])
    }

    impl Native for Tensor {
        fn from_plain(plain: &Plain) -> Self {
            Backend::from_plain(plain)
        }
        fn to_ours(&self) -> DynTensor {
            self.to_dyn().unwrap()
        }
        fn sizes(&self) -> impl AsRef<[usize]> {
            assert_eq!(self.dtype(), DType::F32);
            self.dims()
        }
        fn doubled(&self) -> Self {
            Backend::doubled(self)
        }
        fn same(&self, other: &Self) -> bool {
            self.dims() == other.dims() && with_elements(self, |a| with_elements(other, |b| a == b))
        }
        fn all_within(&self, bounds: Range<f32>) -> bool {
            with_elements(self, |elements| all_within(elements, &bounds))
        }
        fn stack(items: &[&Self], axis: usize) -> Self {
            Self::stack(items, axis).unwrap()
        }
        fn concat(items: &[&Self], axis: usize) -> Self {
            Self::cat(items, axis).unwrap()
        }
        fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
            self.narrow(axis, range.start, range.len()).unwrap()
        }
        fn pick(&self, axis: usize, index: usize) -> Self {
            self.get_on_dim(axis, index).unwrap()
        }
        fn take(&self, axis: usize, indices: &[usize]) -> Self {
            let indices = Self::from_iter(indices.iter().map(|&index| index as u32), self.device());
            self.index_select(&indices.unwrap(), axis).unwrap()
        }
        fn pad_stack(items: &[&Self], longest: usize) -> Self {
            let padded =
                |item: &&Self| item.pad_with_zeros(0, 0, longest - item.dims()[0]).unwrap();
            Self::stack(&Vec::from_iter(items.iter().map(padded)), 0).unwrap()
        }

        type Store = Self;
        fn store(dims: &[usize]) -> Self {
            Self::zeros(dims, DType::F32, &Device::Cpu).unwrap()
        }
        fn write(store: &mut Self, start: usize, part: &Self) {
            if part.rank() < store.rank() {
                store
                    .slice_set(&part.unsqueeze(0).unwrap(), 0, start)
                    .unwrap();
            } else {
                store.slice_set(part, 0, start).unwrap();
            }
        }
        fn sample(store: &Self, indices: &[usize]) -> Self {
            store.take(0, indices)
        }
        fn front(store: Self, len: usize) -> Self {
            store.narrow(0, 0, len).unwrap()
        }
    }
}

#[cfg(feature = "burn")]
mod burn {
    use std::ops::Range;

    use burn_tensor::{DType, Device, Int, Tensor, TensorData};
    use extype::{DynTensor, Leaf};

    use super::{Backend, Native, Plain, all_within};

    const FIXED_RANK: &str = "the rank is in the type, so the table has no such row";

    impl Backend for Tensor<3> {
        const NAME: &str = "burn";
        type Native = Self;

        fn doubled(&self) -> Self {
            self.clone() * 2.0
        }
    }

    impl Native for Tensor<3> {
        fn from_plain(plain: &Plain) -> Self {
            Backend::from_plain(plain)
        }
        fn to_ours(&self) -> DynTensor {
            self.to_dyn().unwrap()
        }
        fn sizes(&self) -> impl AsRef<[usize]> {
            assert_eq!(self.dtype(), DType::F32);
            self.dims()
        }
        fn doubled(&self) -> Self {
            Backend::doubled(self)
        }
        fn same(&self, other: &Self) -> bool {
            let (a, b) = (self.to_data(), other.to_data());
            self.dims() == other.dims()
                && a.as_slice::<f32>().unwrap() == b.as_slice::<f32>().unwrap()
        }
        fn all_within(&self, bounds: Range<f32>) -> bool {
            all_within(self.to_data().as_slice().unwrap(), &bounds)
        }
        fn stack(_: &[&Self], _: usize) -> Self {
            unreachable!("{FIXED_RANK}")
        }
        fn concat(items: &[&Self], axis: usize) -> Self {
            Self::cat(items.iter().map(|&item| item.clone()).collect(), axis)
        }
        fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
            self.clone().narrow(axis, range.start, range.len())
        }
        fn pick(&self, _: usize, _: usize) -> Self {
            unreachable!("{FIXED_RANK}")
        }
        fn take(&self, axis: usize, indices: &[usize]) -> Self {
            let positions = Vec::from_iter(indices.iter().map(|&index| index as i64));
            let positions = TensorData::new(positions, [indices.len()]);
            self.clone()
                .select(axis, Tensor::<1, Int>::from_data(positions, &self.device()))
        }
        fn pad_stack(_: &[&Self], _: usize) -> Self {
            unreachable!("{FIXED_RANK}")
        }

        type Store = Self;
        fn store(dims: &[usize]) -> Self {
            Self::zeros([dims[0], dims[1], dims[2]], &Device::default())
        }
        fn write(store: &mut Self, start: usize, part: &Self) {
            let [len, rows, width] = part.dims();
            store.inplace(|store| {
                store.slice_assign([start..start + len, 0..rows, 0..width], part.clone())
            });
        }
        fn sample(store: &Self, indices: &[usize]) -> Self {
            Native::take(store, 0, indices)
        }
        fn front(store: Self, len: usize) -> Self {
            store.narrow(0, 0, len)
        }
    }
}
