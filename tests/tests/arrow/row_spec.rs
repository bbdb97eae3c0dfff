//! The dim names of a reader's spec.

use extype::arrow::{Columns, Reader, Writer};
use extype::{DType, ErrorKind, Result, SpecOf, Tensor, TensorSpec, shape};

type Row = (String, Tensor<f32>, Option<Vec<Tensor<f32>>>);

/// Its static is not that of any row, and must not hide a mismatch that comes after it.
fn spec(length: TensorSpec) -> SpecOf<Row> {
    let list = SpecOf::optional(SpecOf::<Vec<Tensor<f32>>>::any_length(length.clone()));
    ("unseen".to_owned(), length, list).into()
}

fn stream(lengths: &[(usize, usize)]) -> Result<Vec<u8>> {
    let columns = Columns::<Row>::new(&spec(TensorSpec::new(DType::F32, shape![_])))?;
    let mut bytes = Vec::new();
    let mut writer = Writer::ipc_stream(&mut bytes, &columns)?;
    for &(first, second) in lengths {
        writer.write(&(
            "en".into(),
            Tensor::zeros([first])?,
            Some(vec![Tensor::zeros([second])?]),
        ))?;
    }
    writer.finish()?;
    Ok(bytes)
}

#[test]
fn a_dim_name_has_one_size_in_each_row() -> Result<()> {
    let bytes = stream(&[(2, 2), (2, 3), (3, 3)])?;
    let reader = || {
        let tied = spec(TensorSpec::new(DType::F32, shape![n]));
        Reader::<Row>::ipc_stream(&bytes[..])
            .row_spec(tied)
            .batch_size(1)
    };
    let rows: Vec<_> = reader().rows()?.collect();
    let batches: Vec<_> = reader().batches()?.collect();
    for found in [rows, batches] {
        assert_eq!(
            Vec::from_iter(found.iter().map(Result::is_ok)),
            [true, false, true]
        );
        let error = found[1].as_ref().unwrap_err();
        assert_eq!(
            (error.kind(), error.path().to_dotted()),
            (ErrorKind::Shape, "2.0".into())
        );
        assert!(error.to_string().starts_with("row 1: "), "{error}");
    }
    Ok(())
}
