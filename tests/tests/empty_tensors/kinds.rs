//! Each kind of tensor, through the operations that apply to it.

use extype::{
    Complex, CustomBatch, DType, DynTensor, ErrorKind, ExtensionType, RaggedTensor, Result,
    SparseTensor, Tensor, batch,
};
use extype_tests::alloc::measure_capped;
use ndarray::{ArcArray, ArrayD, IxDyn};

use crate::any_value::{self, along, everything};
use crate::own_methods;
use crate::sweep::{HUGE, Sweep};

/// Runs the operations on any value, and those by dim name.
macro_rules! sweep {
    ($leaf:ty, $make:expr) => {{
        #[derive(Clone, Debug, ExtensionType)]
        struct Named {
            #[extype(shape = [batch @ .., outer, inner])]
            leaf: $leaf,
        }
        const MAKE: fn(&[usize]) -> Result<$leaf> = $make;
        everything(&Sweep(MAKE));
        along(&Sweep(|dims| Named::new(MAKE(dims)?)));
        Sweep(MAKE)
    }};
}

#[test]
fn numbers() {
    let sweep = sweep!(Tensor<f32>, |dims| Tensor::zeros(dims));
    own_methods::leaf(&sweep);
    own_methods::typed(&sweep);
}

#[test]
fn strings() {
    let sweep = sweep!(Tensor<String>, |dims| Tensor::from_vec(Vec::new(), dims));
    own_methods::leaf(&sweep);
    own_methods::typed(&sweep);
}

#[test]
fn a_dtype_known_at_run_time() {
    // Checkpoints store this dtype with one more axis.
    let sweep = sweep!(DynTensor, |dims| DynTensor::from_bytes(
        DType::C128,
        dims,
        &[]
    ));
    own_methods::leaf(&sweep);
    sweep.answers("cast", |tensor| {
        tensor
            .cast(DType::C64)?
            .as_slice::<Complex<f32>>()
            .map(drop)
    });
}

#[test]
fn ndarrays() {
    own_methods::leaf(&sweep!(ArrayD<f32>, |dims| Ok(ArrayD::zeros(dims))));
}

#[test]
fn shared_ndarrays_in_another_layout() {
    let sweep = sweep!(ArcArray<f32, IxDyn>, |dims| {
        let reversed: Vec<usize> = dims.iter().rev().copied().collect();
        Ok(ArcArray::zeros(reversed).reversed_axes())
    });
    own_methods::leaf(&sweep);
    sweep.answers("From", |array| {
        Ok([Tensor::from(array.clone()), Tensor::from(array.to_owned())])
    });
}

#[cfg(feature = "candle")]
#[test]
fn candle_tensors() {
    use candle_core::{DType, Device, Tensor};

    #[derive(Clone, Debug, ExtensionType)]
    struct Named {
        #[extype(shape = [batch @ .., outer, inner])]
        leaf: Tensor,
    }
    fn contiguous(dims: &[usize]) -> Result<Tensor> {
        Ok(Tensor::zeros(dims, DType::F32, &Device::Cpu)?)
    }
    fn broadcast(dims: &[usize]) -> Result<Tensor> {
        Ok(Tensor::new(1f32, &Device::Cpu)?.broadcast_as(dims)?)
    }
    own_methods::leaf(&Sweep(contiguous));
    own_methods::leaf(&Sweep(broadcast));
    // candle's tensor has no `==`, so it goes inside a type that has.
    #[derive(Clone, Debug, ExtensionType)]
    struct Held(Tensor);
    everything(&Sweep(|dims| Held::new(contiguous(dims)?)));
    everything(&Sweep(|dims| Held::new(broadcast(dims)?)));
    along(&Sweep(|dims| Named::new(contiguous(dims)?)));
    along(&Sweep(|dims| Named::new(broadcast(dims)?)));
}

#[test]
fn sparse_tensors() {
    let sweep = sweep!(SparseTensor<f32>, |dims| SparseTensor::from_dense(
        &Tensor::zeros(dims)?
    ));
    own_methods::sparse(&sweep);
}

#[test]
fn ragged_tensors_without_a_ragged_axis() {
    let sweep = Sweep(|dims| Ok(RaggedTensor::from(Tensor::<f32>::zeros(dims)?)));
    any_value::all_that_ragged_tensors_allow(&sweep);
    any_value::zeros(&sweep);
    own_methods::ragged(&sweep);
}

#[test]
fn ragged_tensors() {
    let sweep = Sweep(|dims| {
        let count = dims[0] as i64;
        RaggedTensor::from_row_lengths(
            Tensor::<f32>::zeros(dims)?,
            [count / 2, 0, count - count / 2],
        )
    });
    any_value::all_that_ragged_tensors_allow(&sweep);
    any_value::names(&sweep);
    own_methods::ragged(&sweep);
}

#[test]
fn a_type_that_batches_its_own_way() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(custom_batch)]
    struct Custom(Tensor<f32>);

    // `concat` and `gather` are the provided ones.
    impl CustomBatch for Custom {
        fn stack(items: &[&Self]) -> Result<Self> {
            if items.is_empty() {
                return Self::new(Tensor::zeros([0])?);
            }
            Self::new(batch::stack(items.iter().map(|item| &item.0))?)
        }

        fn len(batch: &Self) -> Result<usize> {
            batch::len(&batch.0)
        }

        fn index(batch: &Self, index: usize) -> Result<Self> {
            Self::new(batch.0.index(index)?)
        }
    }
    any_value::rows(&Sweep(|dims| Custom::new(Tensor::zeros(dims)?)));
}

#[test]
fn padding_that_would_make_elements_is_refused() -> Result<()> {
    let one = Tensor::from([[1.0]]);
    for dims in [[HUGE, 0], [0, HUGE]] {
        let empty = Tensor::<f32>::zeros(dims)?;
        let (padded, _) = measure_capped(1 << 20, || batch::pad_stack([&empty, &one]));
        assert_eq!(padded.unwrap_err().kind(), ErrorKind::Limit);
    }
    Ok(())
}

#[cfg(feature = "ort")]
#[test]
fn onnx_inputs_and_outputs() {
    use std::collections::BTreeMap;

    use extype::onnx::TypedSession;

    type Named = BTreeMap<String, DynTensor>;
    Sweep(|dims| Ok(dims.to_vec())).answers("run", |dims| {
        let mut session =
            TypedSession::<Named, Named>::new(extype_tests::onnx::model("passthrough"))?;
        let mut inputs = Named::new();
        for slot in session.signature().inputs() {
            inputs.insert(
                slot.name().into(),
                DynTensor::zeros(slot.dtype().unwrap(), dims)?,
            );
        }
        assert_eq!(session.run(&inputs)?, inputs);
        Ok(())
    });
}
