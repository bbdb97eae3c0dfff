//! Printing tensors, and reading or making single elements.

use extype::{Complex, ErrorKind, RaggedTensor, Result, SparseTensor, Tensor, tree};
use ndarray::{Ix2, Ix3};

#[test]
fn tensors_print_by_axis() -> Result<()> {
    assert_eq!(Tensor::scalar(1.5).to_string(), "1.5");
    assert_eq!(
        Tensor::from([[[1, 20]], [[-3, 4]]]).to_string(),
        "[[[ 1, 20]],\n\n [[-3,  4]]]"
    );
    assert_eq!(
        format!("{:.1}", Tensor::from([0.26f32, f32::NAN])),
        "[0.3, NaN]"
    );
    assert_eq!(
        format!("{:.1}", Tensor::from(["a\n", "b"])),
        r#"["a\n",   "b"]"#
    );
    assert_eq!(
        Tensor::from([Complex::new(1.0f32, -2.0)]).to_string(),
        "[1-2i]"
    );
    assert_eq!(Tensor::<u8>::zeros([1 << 40, 0])?.to_string(), "[]");
    assert!(
        Tensor::from_iter(0..100)
            .to_string()
            .lines()
            .all(|line| (70..=81).contains(&line.len()) || line.ends_with(']'))
    );

    let large = Tensor::from_fn([2, 1000], |index| index[1] as u32)?;
    let row = "[  0,   1,   2, ..., 997, 998, 999]";
    assert_eq!(large.to_string(), format!("[{row},\n {row}]"));
    assert_eq!(
        large.reshape([2000, 1])?.to_string(),
        "[[  0],\n [  1],\n [  2],\n ...,\n [997],\n [998],\n [999]]"
    );

    assert_eq!(
        RaggedTensor::from_rows([vec![1, 2], vec![]])?.to_string(),
        "[[1, 2],\n []]"
    );
    assert_eq!(
        RaggedTensor::from_rows(vec![[7]; 2000])?
            .to_string()
            .lines()
            .count(),
        7
    );
    assert_eq!(
        SparseTensor::new([[1]], [5], [9])?.to_string(),
        "sparse [9], at\n[[1]]\nwith the values\n[5]"
    );
    Ok(())
}

#[test]
fn a_summary_prints_the_elements_on_request() {
    let summary = tree::summary(&(Tensor::from([1.0, 0.5]), ndarray::arr1(&[7u8])));
    assert_eq!(
        format!("{summary:#.2}"),
        format!("{summary}\n\n0\n[1.00, 0.50]\n\n1\n[7]")
    );
}

#[test]
fn single_elements_are_read_and_made_by_index() -> Result<()> {
    let cube = Tensor::from_fn([2, 3, 2], |index| {
        (100 * index[0] + 10 * index[1] + index[2]) as i64
    })?;
    assert_eq!(
        cube,
        Tensor::from([
            [[0, 1], [10, 11], [20, 21]],
            [[100, 101], [110, 111], [120, 121]]
        ])
    );
    assert_eq!(cube.get([1, 2, 0]), Some(&120));
    assert_eq!(
        [
            cube.get([0, 3, 0]),
            cube.get([1, 2]),
            cube.get([usize::MAX; 3])
        ],
        [None; 3]
    );
    assert_eq!(cube.view_as::<Ix3>()?[[1, 2, 0]], 120);
    assert_eq!(cube.view_as::<Ix2>().unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(
        cube.item().unwrap_err().to_string(),
        "expected a tensor of one element, found shape [2, 3, 2]"
    );

    assert_eq!(Tensor::from([[[[[7]]]]]).item()?, 7);
    assert_eq!(Tensor::from([[[[1, 2]]; 3]]).dims(), [1, 3, 1, 2]);
    assert_eq!(
        Tensor::from_fn([], |index| index.len() as u8)?,
        Tensor::scalar(0)
    );
    assert!(Tensor::from_fn([1 << 40, 0], |_| -> u8 { unreachable!() })?.is_empty());
    assert_eq!(Tensor::full([2], "a".to_owned())?, Tensor::from(["a", "a"]));
    assert_eq!(
        Tensor::full([1 << 60], 0u8).unwrap_err().kind(),
        ErrorKind::Limit
    );
    Ok(())
}
