//! Columns under a field's `alias`.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Int32Array, StructArray, TimestampMillisecondArray, TimestampSecondArray,
};
use extype::{ErrorKind, ExtensionType, Result, arrow};
use tempfile::{NamedTempFile, tempdir};

use crate::types::{Stored, assert_says, read, table, write_table};

#[derive(Clone, Debug, ExtensionType)]
struct Score {
    #[extype(alias = "points", default)]
    value: i32,
}

#[derive(Clone, Debug, ExtensionType)]
struct Labelled {
    #[extype(alias = "target", alias = "y")]
    label: i32,
    #[extype(alias = "rating")]
    score: Option<Score>,
}

fn number(value: i32) -> ArrayRef {
    Arc::new(Int32Array::from(vec![value]))
}

fn nested(name: &'static str) -> ArrayRef {
    Arc::new(StructArray::from(table([
        ("other", number(0)),
        (name, number(5)),
    ])))
}

#[test]
fn a_column_may_have_any_one_of_the_names() -> Result<()> {
    let expected = [Labelled::new(3, Some(Score::new()?.with_value(5)?))?];
    let file = NamedTempFile::new()?;
    for stored in [Stored::Parquet, Stored::Ipc] {
        write_table(
            file.path(),
            &table([("y", number(3)), ("rating", nested("points"))]),
            stored,
        );
        assert_eq!(read::<Labelled>(file.path())?, expected);

        let both = table([
            ("target", number(3)),
            ("y", number(3)),
            ("score", nested("value")),
        ]);
        write_table(file.path(), &both, stored);
        let error = read::<Labelled>(file.path()).unwrap_err();
        assert_says(
            &error,
            ErrorKind::Structure,
            &["Labelled.label", r#""target" and "y""#],
        );
    }
    assert_eq!(
        arrow::to_record_batch(&expected)?.schema().field(0).name(),
        "label"
    );
    Ok(())
}

#[test]
fn times_under_two_names_must_have_one_unit() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Event {
        #[extype(alias = "ts")]
        time: i64,
    }
    let folder = tempdir()?;
    let seconds = table([(
        "time",
        Arc::new(TimestampSecondArray::from(vec![1])) as ArrayRef,
    )]);
    let milliseconds = table([(
        "ts",
        Arc::new(TimestampMillisecondArray::from(vec![1])) as ArrayRef,
    )]);
    write_table(&folder.path().join("0.arrow"), &seconds, Stored::Ipc);
    write_table(&folder.path().join("1.arrow"), &milliseconds, Stored::Ipc);
    assert_says(
        &read::<Event>(folder.path()).unwrap_err(),
        ErrorKind::DType,
        &["in seconds", "milliseconds"],
    );
    Ok(())
}
