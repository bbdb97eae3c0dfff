//! Leaf types other than our own.

use extype::{
    DType, Dims, DynTensor, Error, ErrorKind, Leaf, Result, Tensor, impl_leaf, spec_of, tree,
};
use ndarray::{Array, Array2, ShapeBuilder, array, s};

use crate::{fails, floats};

/// `[[1, 2, 3], [4, 5, 6]]` in each memory layout.
fn layouts() -> [Array2<i32>; 5] {
    [
        array![[1, 2, 3], [4, 5, 6]],
        Array::from_shape_vec((2, 3).f(), vec![1, 4, 2, 5, 3, 6]).unwrap(),
        array![[6, 5, 4], [3, 2, 1]].slice_move(s![..;-1, ..;-1]),
        array![[1, 0, 2, 0, 3], [4, 0, 5, 0, 6]].slice_move(s![.., ..;2]),
        array![[0, 0, 0], [1, 2, 3], [4, 5, 6], [0, 0, 0]].slice_move(s![1..3, ..]),
    ]
}

#[test]
fn arrays_are_read_in_logical_order() {
    let expected = Tensor::from([[1, 2, 3], [4, 5, 6]]);
    for array in layouts() {
        let value = (
            array.clone(),
            array.clone().into_shared(),
            array.clone().into_dyn(),
        );
        let tensors = tree::flatten(&value).unwrap();
        assert_eq!(tensors, vec![expected.as_dyn().clone(); 3]);
        assert_eq!(value, tree::unflatten(&spec_of(&value), tensors).unwrap());
        assert_eq!(
            Leaf::slice_axis(&value.1, 1, 1..2).unwrap(),
            array![[2], [5]]
        );
        assert_eq!(
            Leaf::index(&value.2, 1).unwrap(),
            array![4, 5, 6].into_dyn()
        );
        assert_eq!(Leaf::gather(&array, &[1]).unwrap(), array![[4, 5, 6]]);
        assert_eq!(
            [Tensor::from(array.view()), value.1.into(), array.into()],
            [(); 3].map(|()| expected.clone())
        );
    }
}

#[test]
fn an_array_type_fixes_the_rank() {
    let tensor = floats(&[2]);
    let built = tree::unflatten::<Array2<f32>>(&spec_of(&tensor), [tensor.into()]);
    fails(
        built,
        ErrorKind::Shape,
        "expected rank 2, the rank of the field's type, found shape [2]",
    );
}

/// Has neither `PartialEq` nor a slice of dims. `None` is on a device that is gone.
#[derive(Clone, Debug)]
struct Remote(Option<Vec<f32>>);

impl Leaf for Remote {
    const DTYPE: Option<DType> = Some(DType::F32);
    const RANK: Option<usize> = Some(1);

    fn dtype(&self) -> DType {
        DType::F32
    }

    fn dims(&self) -> Dims<'_> {
        [self.0.as_ref().map_or(0, Vec::len)].into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        Ok(Tensor::from(
            self.0
                .clone()
                .ok_or_else(|| Error::new(ErrorKind::Backend, "gone"))?,
        )
        .into())
    }

    fn from_dyn(tensor: DynTensor) -> Result<Self> {
        Ok(Self(Some(Tensor::try_from(tensor)?.into_vec())))
    }
}
impl_leaf!(Remote);

#[test]
fn a_users_leaf_gets_every_operation_through_the_host() {
    let leaf = Remote(Some(vec![1.0, 2.0]));
    let elements = |leaf: Result<Remote>| leaf.unwrap().0.unwrap();
    assert_eq!(spec_of(&leaf).to_string(), "f32[2]");
    assert!(Leaf::equal(&leaf, &leaf) && !Leaf::equal(&leaf, &Remote(Some(vec![1.0, 3.0]))));
    assert_eq!(
        elements(Leaf::concat(&[&leaf, &leaf], 0)),
        [1.0, 2.0, 1.0, 2.0]
    );
    assert_eq!(elements(Leaf::slice_axis(&leaf, 0, 1..2)), [2.0]);
    assert_eq!(elements(Leaf::gather(&leaf, &[1, 1, 0])), [2.0, 2.0, 1.0]);
    assert_eq!(
        elements(Leaf::pad(&leaf, &[(1, 0)], Tensor::scalar(9f32).as_dyn())),
        [9.0, 1.0, 2.0]
    );
    assert_eq!(Leaf::stack(&[&leaf]).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn a_leafs_own_error_gets_the_path() {
    fails(
        tree::flatten(&vec![Remote(Some(vec![])), Remote(None)]),
        ErrorKind::Backend,
        "[1]: gone",
    );
}

#[test]
fn foreign_leaves_differ_by_elements_dims_and_dtype() {
    /// It claims to equal anything, so only the checks around it can tell two apart.
    #[derive(Clone, Debug)]
    struct Careless(DynTensor);
    impl Leaf for Careless {
        const DTYPE: Option<DType> = None;
        fn dtype(&self) -> DType {
            self.0.dtype()
        }
        fn dims(&self) -> extype::Dims<'_> {
            self.0.dims().into()
        }
        fn to_dyn(&self) -> extype::Result<DynTensor> {
            Ok(self.0.clone())
        }
        fn from_dyn(tensor: DynTensor) -> extype::Result<Self> {
            Ok(Self(tensor))
        }
        fn equal(_: &Self, _: &Self) -> bool {
            true
        }
    }
    extype::impl_leaf!(Careless);
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Holder<L>(L);

    let careless = |dtype, size| Holder(Careless(DynTensor::zeros(dtype, [size]).unwrap()));
    assert_eq!(careless(DType::U8, 1), careless(DType::U8, 1));
    assert_ne!(careless(DType::U8, 1), careless(DType::U8, 2));
    assert_ne!(careless(DType::U8, 1), careless(DType::I8, 1));
    assert_ne!(Holder(array![1]), Holder(array![2]));
    assert_ne!(Holder(f32::NAN), Holder(f32::NAN));
}
