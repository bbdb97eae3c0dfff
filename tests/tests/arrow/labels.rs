//! The `dim_names` of a tensor column.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use extype::arrow::{self, Columns, Reader};
use extype::{DType, DynTensor, ErrorKind, ExtensionType, Result, Tensor, TensorSpec, shape};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::types::*;

#[derive(Clone, Debug, ExtensionType)]
struct Photo {
    #[extype(shape = [batch @ .., height, width])]
    value: Tensor<u8>,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Photos {
    #[extype(shape = [height, batch, width])]
    value: Tensor<u8>,
}

/// Another tool's tables of one square image, of a fixed and of a variable shape.
fn labelled(extra: Value) -> [RecordBatch; 2] {
    [shape![2, 2], shape![_, _]].map(|shape| {
        let columns = Columns::<Tensor<u8>>::new(&TensorSpec::new(DType::U8, shape)).unwrap();
        let table = columns.to_record_batch(&[[[1, 2], [3, 4]].into()]).unwrap();
        let field = table.schema().field(0).clone();
        let mut tensor: Value = field.extension_type_metadata().unwrap().parse().unwrap();
        tensor
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        let field = field.clone().with_metadata(HashMap::from([
            (
                "ARROW:extension:name".to_owned(),
                field.extension_type_name().unwrap().to_owned(),
            ),
            ("ARROW:extension:metadata".to_owned(), tensor.to_string()),
        ]));
        RecordBatch::try_new(Arc::new(Schema::new(vec![field])), table.columns().to_vec()).unwrap()
    })
}

/// By each way to name the axes `height` and `width`, the elements that are read.
fn elements(extra: Value) -> Vec<Result<Vec<u8>>> {
    let file = NamedTempFile::new().unwrap();
    let mut all = Vec::new();
    for table in labelled(extra) {
        for stored in [Stored::Parquet, Stored::Ipc] {
            write_table(file.path(), &table, stored);
            all.push(read::<Photo>(file.path()).map(|rows| rows[0].value.as_slice().to_vec()));
            let reader = Reader::<DynTensor>::open(file.path()).unwrap();
            let mut rows = reader
                .row_spec(TensorSpec::new(DType::U8, shape![height, width]))
                .rows()
                .unwrap();
            all.push(
                rows.next()
                    .unwrap()
                    .map(|row| row.as_slice().unwrap().to_vec()),
            );
        }
        all.push(
            arrow::batch_from_record_batch::<Photo>(&table).map(|batch| batch.value.into_vec()),
        );
        all.push(
            arrow::batch_from_record_batch::<Photos>(&table).map(|batch| batch.value.into_vec()),
        );
    }
    all
}

#[test]
fn the_types_names_on_other_axes_are_refused() {
    for extra in [
        json!({"dim_names": ["width", "height"]}),
        json!({"dim_names": ["Width", "rows"]}),
        json!({"dim_names": ["height", "width"], "permutation": [1, 0]}),
    ] {
        for outcome in elements(extra) {
            assert_says(
                &outcome.unwrap_err(),
                ErrorKind::Shape,
                &["a column whose axes are named"],
            );
        }
    }
}

#[test]
fn any_other_names_are_only_labels() {
    for (extra, expected) in [
        (json!({"dim_names": ["height", "width"]}), [1, 2, 3, 4]),
        (json!({"dim_names": ["y", "x"]}), [1, 2, 3, 4]),
        (json!({"dim_names": null}), [1, 2, 3, 4]),
        (
            json!({"dim_names": ["width", "height"], "permutation": [1, 0]}),
            [1, 3, 2, 4],
        ),
    ] {
        for outcome in elements(extra) {
            assert_eq!(outcome.unwrap(), expected);
        }
    }
}
