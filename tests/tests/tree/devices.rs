//! A tensor on another device does not come back from the host on the default one.

use extype::{DType, Dims, DynTensor, ErrorKind, Leaf, Result, Tensor, batch, impl_leaf, tree};

#[derive(Clone, Debug)]
struct OnDevice {
    elements: DynTensor,
    device: usize,
}

impl Leaf for OnDevice {
    const DTYPE: Option<DType> = None;

    fn dtype(&self) -> DType {
        self.elements.dtype()
    }
    fn dims(&self) -> Dims<'_> {
        self.elements.dims().into()
    }
    fn to_dyn(&self) -> Result<DynTensor> {
        Ok(self.elements.clone())
    }
    fn from_dyn(elements: DynTensor) -> Result<Self> {
        Ok(Self {
            elements,
            device: 0,
        })
    }
    fn is_on_default_device(leaf: &Self) -> bool {
        leaf.device == 0
    }
}
impl_leaf!(OnDevice);

#[test]
fn a_round_trip_through_the_host_is_refused_and_a_way_to_the_host_is_not() -> Result<()> {
    let on = |device| OnDevice {
        elements: Tensor::from([1, 2]).into(),
        device,
    };
    let error = tree::map_dyn(&on(1), DynTensor::clone).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("would move this tensor to the default device; use `tree::map`")
    );
    assert_eq!(
        batch::gather(&on(1), &[0]).unwrap_err().kind(),
        ErrorKind::Unsupported
    );

    assert_eq!(tree::map(&on(1), OnDevice::clone)?.device, 1);
    assert_eq!(tree::map_dyn(&on(0), DynTensor::clone)?.device, 0);
    assert_eq!(
        tree::convert::<Tensor<i32>>(&on(1), |_, leaf| Ok(leaf.clone()))?,
        Tensor::from([1, 2])
    );
    Ok(())
}
