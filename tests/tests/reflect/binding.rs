use std::io::Write;

use extype::reflect::{Binding, read_tensors};
use extype::{DType, DynTensor, ErrorKind, Loader, Result, Tensor, TensorShape, TensorSpec, shape};

use crate::Linear;

fn named(name: &str, dtype: DType, shape: impl Into<TensorShape>) -> TensorSpec {
    TensorSpec::new(dtype, shape).with_name(name)
}

#[test]
fn a_binding_takes_the_loaders_options_and_reads_only_what_it_uses() -> Result<()> {
    let listed = [
        named("head.weight", DType::F32, [1, 2]),
        named("body.weight", DType::F32, [9]),
        named("head.bias", DType::F16, [1]),
    ];
    let error = Binding::<Linear>::new(&listed, &Loader::new().prefix("head")).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::DType, "bias".into()));

    let binding = Binding::<Linear>::new(&listed, &Loader::new().prefix("head").cast_floats())?;
    assert_eq!((binding.used(), &*binding.kept()), (&[0, 2][..], &[0][..]));
    let mut asked = Vec::new();
    let linear = binding.build(|at| {
        asked.push(at);
        DynTensor::zeros(listed[at].dtype().unwrap(), listed[at].shape().as_fully_defined().unwrap())
    })?;
    assert_eq!((linear.bias(), asked), (&Some(Tensor::from([0.0])), vec![0, 2]));
    Ok(())
}

#[test]
fn a_tensor_must_be_as_it_was_listed_and_pass_the_types_checks() -> Result<()> {
    let listed = [named("weight", DType::F32, shape![_, 2]), named("bias", DType::F32, shape![_])];
    let binding = Binding::<Linear>::new(&listed, &Loader::new())?;
    let fails = |dtype, dims: [&[usize]; 2]| {
        binding.build(|at| DynTensor::zeros(dtype, dims[at])).unwrap_err().to_string()
    };
    assert_eq!(fails(DType::F32, [&[1, 3], &[1]]), "Linear.weight: expected shape [_, 2], found [1, 3]");
    assert_eq!(fails(DType::I32, [&[1, 2], &[1]]), "Linear.weight: expected dtype f32, found i32");
    assert!(fails(DType::F32, [&[1, 2], &[4]]).starts_with("Linear.bias: axis 0 is 4, but `output` is 1"));
    Ok(())
}

#[test]
fn ranges_of_a_file_become_aligned_tensors() -> Result<()> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&[&[1, 2, 0][..], &7i64.to_ne_bytes()].concat())?;
    let wanted = [
        (3, named("step", DType::I64, [])),
        (0, named("flag", DType::Bool, [1])),
        (1, named("n", DType::U8, [2, 1])),
    ];
    let expected: [DynTensor; 3] =
        [Tensor::scalar(7i64).into(), Tensor::from([true]).into(), Tensor::from([[2u8], [0]]).into()];
    assert_eq!(read_tensors(&file, &wanted)?, expected);

    let kind = |offset, spec| read_tensors(&file, &[(offset, spec)]).unwrap_err().kind();
    assert_eq!(kind(4, named("late", DType::I64, [])), ErrorKind::Format);
    assert_eq!(kind(u64::MAX, named("far", DType::U8, [1])), ErrorKind::Format);
    assert_eq!(kind(0, named("huge", DType::U8, [1 << 60])), ErrorKind::Format);
    assert_eq!(kind(1, named("two", DType::Bool, [1])), ErrorKind::Format);
    assert_eq!(kind(0, named("text", DType::String, [1])), ErrorKind::Invalid);
    assert_eq!(kind(0, named("open", DType::U8, shape![_])), ErrorKind::Invalid);
    Ok(())
}
