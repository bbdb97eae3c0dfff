use std::io::{Read, Seek, SeekFrom, Write};

use extype::reflect::{Binding, Content, Entry, Input, write_tensor};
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
    assert_eq!(
        (error.kind(), error.key()),
        (ErrorKind::DType, "bias".into())
    );

    let binding = Binding::<Linear>::new(&listed, &Loader::new().prefix("head").cast_floats())?;
    assert_eq!((binding.used(), &*binding.kept()), (&[0, 2][..], &[0][..]));
    let mut asked = Vec::new();
    let linear = binding.build(|at| {
        asked.push(at);
        DynTensor::zeros(
            listed[at].dtype().unwrap(),
            listed[at].shape().as_fully_defined().unwrap(),
        )
    })?;
    assert_eq!(
        (linear.bias(), asked),
        (&Some(Tensor::from([0.0])), vec![0, 2])
    );
    Ok(())
}

#[test]
fn a_tensor_must_be_as_it_was_listed_and_pass_the_types_checks() -> Result<()> {
    let listed = [
        named("weight", DType::F32, shape![_, 2]),
        named("bias", DType::F32, shape![_]),
    ];
    let binding = Binding::<Linear>::new(&listed, &Loader::new())?;
    let fails = |dtype, dims: [&[usize]; 2]| {
        binding
            .build(|at| DynTensor::zeros(dtype, dims[at]))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        fails(DType::F32, [&[1, 3], &[1]]),
        "Linear.weight: expected shape [_, 2], found [1, 3]"
    );
    assert_eq!(
        fails(DType::I32, [&[1, 2], &[1]]),
        "Linear.weight: expected dtype f32, found i32"
    );
    assert!(
        fails(DType::F32, [&[1, 2], &[4]])
            .starts_with("Linear.bias: axis 0 is 4, but `output` is 1")
    );
    Ok(())
}

#[test]
fn ranges_of_a_file_become_aligned_tensors() -> Result<()> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&[&[1, 2, 0][..], &7i64.to_ne_bytes()].concat())?;
    let wanted = [
        (3, named("step", DType::I64, [])),
        (0, named("flag", DType::Bool, [1])),
        (1, named("n", DType::U8, [2, 1])),
    ];
    let expected: [DynTensor; 3] = [
        Tensor::scalar(7i64).into(),
        Tensor::from([true]).into(),
        Tensor::from([[2u8], [0]]).into(),
    ];
    let input = Input::open(file.path())?;
    assert_eq!(input.tensors(&wanted)?, expected);
    assert_eq!(
        Input::from_bytes(&std::fs::read(file.path())?).tensors(&wanted)?,
        expected
    );

    let kind = |offset, spec| input.tensors(&[(offset, spec)]).unwrap_err().kind();
    assert_eq!(kind(4, named("late", DType::I64, [])), ErrorKind::Format);
    assert_eq!(
        kind(u64::MAX, named("far", DType::U8, [1])),
        ErrorKind::Format
    );
    assert_eq!(
        kind(0, named("huge", DType::U8, [1 << 60])),
        ErrorKind::Format
    );
    assert_eq!(kind(1, named("two", DType::Bool, [1])), ErrorKind::Format);
    assert_eq!(
        kind(0, named("text", DType::String, [1])),
        ErrorKind::Invalid
    );
    assert_eq!(
        kind(0, named("open", DType::U8, shape![_])),
        ErrorKind::Invalid
    );
    Ok(())
}

#[test]
fn an_input_reads_from_its_own_position() -> Result<()> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(b"abcdef")?;
    for mut input in [Input::open(file.path())?, Input::from_bytes(b"abcdef")] {
        let from_start = input.clone();
        input.seek(SeekFrom::End(-2))?;
        assert_eq!(std::io::read_to_string(&mut input)?, "ef");
        assert_eq!(std::io::read_to_string(from_start)?, "abcdef");
        assert!(input.seek(SeekFrom::Current(-7)).is_err());
        input.seek(SeekFrom::Start(u64::MAX))?;
        assert_eq!(input.read(&mut [0])?, 0);
    }
    Ok(())
}

#[test]
fn a_written_tensor_starts_as_zeros_and_is_checked() -> Result<()> {
    for len in [0, 3, 5 << 20] {
        let tensor = write_tensor(DType::U8, &[len], |bytes| {
            bytes.iter_mut().take(1).for_each(|first| *first = 7);
            Ok(())
        })?;
        let mut expected = vec![0u8; len];
        expected.iter_mut().take(1).for_each(|first| *first = 7);
        assert!(tensor.as_slice::<u8>()? == expected);
    }
    let twos = |bytes: &mut [u8]| {
        bytes.fill(2);
        Ok(())
    };
    let kind = |dtype, dims: &[usize]| write_tensor(dtype, dims, twos).unwrap_err().kind();
    assert_eq!(kind(DType::Bool, &[1]), ErrorKind::Format);
    assert_eq!(kind(DType::String, &[1]), ErrorKind::Invalid);
    assert_eq!(kind(DType::F64, &[1 << 60]), ErrorKind::Limit);
    Ok(())
}

#[test]
fn entries_give_statics_and_ties_with_nothing_to_read() -> Result<()> {
    let weight = Content::Tensor(TensorSpec::new(DType::F32, [1]));
    let mut tied = Entry::new("1", weight.clone());
    tied.tied_to = Some("0".into());
    let listed = [
        Entry::new("0", weight),
        tied,
        Entry::new("2", Content::Scalar(Tensor::scalar(7i64).into())),
        Entry::new("3", Content::None),
        Entry::new("4", Content::Empty),
    ];
    type Parts = (Tensor<f32>, Tensor<f32>, u8, Option<bool>, Option<Vec<u8>>);
    let binding = Binding::<Parts>::new(&listed, &Loader::new())?;
    assert_eq!(binding.used(), [0]);
    let mut tensors = vec![Tensor::from([1f32])];
    let value = binding.build(|_| Ok(tensors.pop().unwrap().into()))?;
    assert_eq!(
        value,
        (
            Tensor::from([1.0]),
            Tensor::from([1.0]),
            7,
            None,
            Some(vec![])
        )
    );

    let error = Binding::<Parts>::new(&listed[1..], &Loader::new()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected an entry `0` like `1`, found none"
    );
    Ok(())
}
