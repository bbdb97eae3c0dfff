use extype::{Tensor, tree};

use crate::model::{Remote, composites, model};

#[test]
fn each_tensor_has_a_row() {
    let summary = tree::summary(&model());
    let table = r#"path              dtype  dims    elements  bytes
layers[0].weight  f32    [1, 2]         2      8
layers[0].bias    f32    [1]            1      4
layers[1].weight  f32    [1, 1]         1      4
steps             i64    []             1      8
extras["a"]       f32    []             1      4
extras["b"]       f32    []             1      4
head.table        f32    [1]            1      4
total                                   8     36"#;
    assert_eq!(summary.to_string(), table);
    assert_eq!(
        (summary.tensors(), summary.elements(), summary.bytes()),
        (7, 8, 36)
    );
}

#[test]
fn bytes_count_places_and_text_and_read_no_device() {
    let value = (
        composites(),
        Tensor::from(["ab", "é"]),
        Remote {
            elements: vec![0.0; 3],
            device: 1,
        },
    );
    let table = "\
path   dtype   dims           elements  bytes
0.0    i64     [2, ragged]           3     48
0.1    i64     sparse [2, 2]         2     64
1      string  [2]                   2      4
2      f32     [3]                   3     12
total                               10    128";
    assert_eq!(tree::summary(&value).to_string(), table);
}
