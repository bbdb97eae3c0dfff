//! The methods of each kind of tensor. Those that take an axis are tried on the first two.

use extype::{DynTensor, Element, Leaf, RaggedTensor, SparseTensor, Tensor, TensorSpec, tree};
use ndarray::ArrayD;

use crate::sweep::Sweep;

pub fn leaf<L: Leaf>(sweep: &Sweep<L>) {
    sweep.answers("to_dyn and from_dyn", |leaf| {
        assert!(L::equal(leaf, &L::from_dyn(leaf.to_dyn()?)?));
        Ok(TensorSpec::from_tensor(leaf).shape().num_elements())
    });
    sweep.answers("Leaf::stack", |leaf| L::stack(&[leaf, leaf]));
    sweep.answers("Leaf::index", |leaf| L::index(leaf, 1));
    sweep.answers("Leaf::gather", |leaf| L::gather(leaf, &[1, 0]));
    sweep.answers("map", |leaf| tree::map(leaf, L::clone));
    sweep.answers("zip_map", |leaf| {
        tree::zip_map(leaf, leaf, |first: &L, _| first.clone())
    });
    sweep.answers("leaves", |leaf| tree::leaves::<L>(leaf).map(drop));
    for axis in 0..2 {
        sweep.answers("Leaf::concat", |leaf| L::concat(&[leaf, leaf], axis));
        sweep.answers("Leaf::slice_axis", |leaf| L::slice_axis(leaf, axis, 1..2));
        // Padding the axis of size 0 makes elements.
        sweep.try_out("Leaf::pad", |leaf| {
            let mut widths = vec![(0, 0); leaf.dims().len()];
            widths[axis] = (1, 1);
            L::pad(leaf, &widths, &DynTensor::zeros(leaf.dtype(), [])?)
        });
    }
}

pub fn typed<T: Element>(sweep: &Sweep<Tensor<T>>) {
    sweep.answers("reshape", |tensor| tensor.reshape([0]));
    sweep.answers("slice", |tensor| tensor.slice(1..));
    sweep.answers("Tensor::map", |tensor| Ok(tensor.map(|_| 1u8).into_vec()));
    sweep.answers("from_owner", |tensor| {
        Tensor::<T>::from_owner(Vec::new(), tensor.dims())
    });
    sweep.answers("view", |tensor| Ok(Tensor::from(tensor.view())));
    sweep.answers("to an ndarray", |tensor| {
        Ok(Tensor::from(ArrayD::try_from(tensor.clone())?))
    });

    let rows = |tensor: &Tensor<T>| tensor.dims()[0];
    sweep.answers("from_row_splits", |tensor| {
        RaggedTensor::from_row_splits(tensor.clone(), [0, 0, rows(tensor) as i64])
    });
    sweep.answers("from_value_rowids", |tensor| {
        RaggedTensor::from_value_rowids(tensor.clone(), Vec::new(), Some(2))
    });
    sweep.answers("Ragged::from_rows", |tensor| {
        RaggedTensor::from_rows([tensor.clone(), tensor.clone()])
    });
    sweep.answers("Ragged::from_tensor", |tensor| {
        RaggedTensor::from_tensor(tensor, [0, tensor.dims()[1] as i64, 0])
    });
    sweep.answers("Sparse::from_dense", SparseTensor::from_dense);
}

pub fn sparse(sweep: &Sweep<SparseTensor<f32>>) {
    sweep.answers("to_dense", SparseTensor::to_dense);
    sweep.answers("to_dense_with", |sparse| sparse.to_dense_with(1.0));
    sweep.answers("reorder", SparseTensor::reorder);
    sweep.answers("row", |sparse| sparse.row(1));
    sweep.answers("with_values", |sparse| {
        sparse.with_values(sparse.values().clone())
    });
    for axis in 0..2 {
        sweep.answers("Sparse::concat", |sparse| {
            SparseTensor::concat([sparse, sparse], axis)
        });
        sweep.answers("Sparse::slice_axis", |sparse| sparse.slice_axis(axis, 1..));
    }
}

pub fn ragged(sweep: &Sweep<RaggedTensor<f32>>) {
    sweep.answers("to_tensor", RaggedTensor::to_tensor);
    sweep.try_out("to_padded", |ragged| {
        extype::batch::stack([ragged])?.to_padded(extype::Pad::left(), 1.0)
    });
    sweep.answers("to_tensor_with", |ragged| ragged.to_tensor_with(1.0));
    sweep.answers("shapes", |ragged| {
        Ok((ragged.bounding_shape(), ragged.row_lengths()))
    });
    sweep.try_out("value_rowids", RaggedTensor::value_rowids);
    sweep.answers("rows", |ragged| ragged.rows().next_back().transpose());
    sweep.answers("with_values", |ragged| {
        ragged.with_values(ragged.values().clone())
    });
    for axis in 0..3 {
        sweep.answers("Ragged::concat", |ragged| {
            RaggedTensor::concat([ragged, ragged], axis)
        });
        sweep.answers("Ragged::slice_axis", |ragged| ragged.slice_axis(axis, 1..));
    }
    // The item of lower ragged rank needs a row split for each of its values.
    sweep.try_out("mixed ragged ranks", |ragged| {
        let inner = &ragged.values().dims()[2..];
        let mut deeper = RaggedTensor::from(Tensor::zeros([&[0], inner].concat())?);
        for _ in 0..=ragged.ragged_rank() {
            deeper = RaggedTensor::from_row_splits(deeper, [0])?;
        }
        RaggedTensor::concat([ragged, &deeper], 0)
    });
}
