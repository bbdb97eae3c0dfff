//! Which column each field becomes, and the fields that Arrow cannot hold.

use std::collections::{BTreeMap, HashMap};

use arrow_schema::DataType;
use extype::arrow::{self, Columns};
use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, Field, RaggedTensor, Tensor, TensorSpec, TypeSpec,
    bf16, infer_spec, shape, spec_of,
};

use crate::types::*;

#[track_caller]
fn round_trip<T: Field + PartialEq + std::fmt::Debug>(rows: &[T]) -> arrow::RecordBatch {
    let table = arrow::to_record_batch(rows).unwrap();
    assert_eq!(arrow::from_record_batch::<T>(&table).unwrap(), rows);
    for start in 0..rows.len() {
        let rest = table.slice(start, rows.len() - start);
        assert_eq!(arrow::from_record_batch::<T>(&rest).unwrap(), rows[start..]);
    }
    table
}

#[test]
fn every_kind_of_field_comes_back() {
    round_trip(&every_row());
    every_row().chunks(1).for_each(|one| drop(round_trip(one)));
    assert_eq!(
        round_trip::<Everything>(&[]).schema(),
        arrow::schema(&Everything::declared_spec()).unwrap()
    );
}

#[test]
fn every_dtype_comes_back_or_is_refused() {
    for &dtype in DType::ALL {
        let filled = |dims: &[usize]| match dtype {
            DType::String => {
                DynTensor::from(Tensor::from(vec!["x".to_owned(); dims.iter().product()]))
                    .reshape(dims)
            }
            _ => DynTensor::from(Tensor::from(vec![1u8; dims.iter().product()]))
                .reshape(dims)?
                .cast(dtype),
        };
        if matches!(
            dtype,
            DType::BF16 | DType::C64 | DType::C128 | DType::F8E4M3 | DType::F8E5M2
        ) {
            let message = format!("Arrow has no type for {dtype} elements; cast the tensor first");
            assert_fails(
                arrow::schema(&TensorSpec::new(dtype, [2])),
                ErrorKind::Unsupported,
                &message,
            );
            continue;
        }
        for dims in [
            [&[][..], &[]],
            [&[2, 3], &[2, 3]],
            [&[2, 0], &[2, 0]],
            [&[1, 3], &[4, 2]],
        ] {
            round_trip(&dims.map(|dims| filled(dims).unwrap()));
        }
    }
}

#[test]
fn tensors_use_the_canonical_types_as_the_specification_spells_them() {
    let described = |shape| {
        let schema = arrow::schema(&TensorSpec::new(DType::F32, shape)).unwrap();
        let field = schema.field_with_name("value").unwrap();
        [field.extension_type_name(), field.extension_type_metadata()]
            .map(Option::unwrap_or_default)
            .join(" ")
    };
    assert_eq!(
        described(shape![2, 3]),
        r#"arrow.fixed_shape_tensor {"shape":[2,3]}"#
    );
    assert_eq!(
        described(shape![n, 3]),
        r#"arrow.variable_shape_tensor {"uniform_shape":[null,3]}"#
    );
    assert_eq!(described(shape![]), " ");
}

#[test]
fn the_type_gives_the_structure_whatever_a_spec_narrows() {
    let names = |schema: arrow::SchemaRef| {
        Vec::from_iter(schema.fields().iter().map(|field| field.name().clone()))
    };
    assert_eq!(
        names(arrow::schema(&Label::Unknown.spec()).unwrap()),
        ["_variant", "Class", "Maybe", "Region"]
    );
    assert_eq!(
        names(arrow::schema(&Origin::declared_spec()).unwrap()),
        ["site", "größe \"x\".y"]
    );

    let columns = Columns::<Image>::new(&image(0).spec()).unwrap();
    let other = image(1).with_camera("right".into()).unwrap();
    assert_eq!(
        arrow::from_record_batch::<Image>(&columns.to_record_batch([&other]).unwrap()).unwrap(),
        [other]
    );
    assert_eq!(
        &arrow::schema(&image(0).spec().erase()).unwrap(),
        columns.schema()
    );
}

#[test]
fn a_root_that_is_no_struct_is_one_column() {
    assert_eq!(
        round_trip(&[Some(1u8), None]).schema().field(0).name(),
        "value"
    );
    assert_eq!(
        round_trip(&[Split::Test, Split::Train])
            .column(0)
            .data_type(),
        &DataType::Utf8
    );
    round_trip(&[(), ()]);
    round_trip(&[vec![(); 2], vec![]]);
    round_trip(&[[1i16, 2], [3, 4]]);
    round_trip(&[Some(Some(Some(()))), Some(Some(None)), Some(None), None]);
    round_trip(&[HashMap::from([
        (u64::MAX, Box::new(image(1))),
        (2, Box::new(image(2))),
    ])]);
    round_trip(&[Some(Label::Class(1)), None, Some(Label::Unknown)]);
}

#[test]
fn ragged_tensors_keep_their_ragged_rank() {
    let flat = RaggedTensor::from(Tensor::from([[1, 2], [3, 4], [5, 6]]));
    let once = RaggedTensor::<i32>::from_row_lengths(flat.clone(), [2, 0, 1]).unwrap();
    let twice = RaggedTensor::<i32>::from_row_lengths(once.clone(), [1, 2]).unwrap();
    for ragged in [flat, once, twice] {
        round_trip(&[
            Some(ragged.slice(0..0).unwrap()),
            None,
            Some(ragged.slice(1..2).unwrap()),
            Some(ragged),
        ]);
    }
}

#[test]
fn what_arrow_cannot_hold_is_an_error_in_the_schema() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Holder<T: Field> {
        field: Vec<T>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Tree {
        children: Vec<Tree>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Secret {
        #[extype(opaque)]
        key: std::time::Duration,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Clash {
        site: bool,
        #[extype(flatten)]
        origin: Origin,
    }
    #[track_caller]
    fn refused<T: Field>(message: &str) {
        assert_fails(Columns::<T>::declared(), ErrorKind::Unsupported, message);
    }
    refused::<Holder<i128>>("Holder.field[*]: Arrow has no type for i128");
    refused::<BTreeMap<u128, bool>>("Arrow has no type for u128");
    refused::<Holder<DynTensor>>(
        "Holder.field[*]: a column needs a dtype: declare one, or give a spec that has it",
    );
    refused::<Holder<Tensor<bf16>>>(
        "Holder.field[*]: a column needs a rank, found shape [..]: declare a `shape`, or give a spec that has one",
    );
    refused::<Tree>("Tree.children[*]: Arrow cannot hold Tree, a type that contains itself");
    refused::<Secret>(
        "Secret.key: Arrow cannot hold an opaque field; give it a `default`, and it is left out",
    );
    refused::<Clash>("Clash: two fields would share the column \"site\"; rename one");

    let ranks = infer_spec(&[Tensor::from([1]), Tensor::from([[1]])]).unwrap();
    assert_eq!(
        arrow::schema(&ranks).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(
        arrow::schema(&TensorSpec::new(DType::U8, [1 << 20, 1 << 20]))
            .unwrap_err()
            .kind(),
        ErrorKind::Limit
    );
}

#[test]
fn a_value_that_its_columns_cannot_hold_is_refused_with_its_row() {
    let columns = Columns::<Tokens>::new(&tokens(2).spec()).unwrap();
    let outcome = columns.to_record_batch(&[tokens(2), tokens(3)]);
    assert_fails(
        outcome,
        ErrorKind::Shape,
        "row 1: Tokens.ids: expected shape [2], found [3]",
    );

    let noted = everything(0)
        .with_note(std::time::Duration::from_secs(1))
        .unwrap();
    let message = "row 0: Everything.note: expected an opaque field to equal its default, found 1s";
    assert_fails(
        arrow::to_record_batch([&noted]),
        ErrorKind::Unsupported,
        message,
    );

    let message = "row 0: expected `[..]`, or a shape of 63-bit sizes and `_`, found [n, 3]";
    assert_fails(
        arrow::to_record_batch([&shape![n, 3]]),
        ErrorKind::Unsupported,
        message,
    );

    let floats = DynTensor::from(Tensor::from([1.0f32]));
    let outcome = Columns::new(&spec_of(&floats))
        .unwrap()
        .to_record_batch([&floats.cast(DType::F64).unwrap()]);
    assert_fails(
        outcome,
        ErrorKind::DType,
        "row 0: expected dtype f32, found f64",
    );

    let huge = [Tensor::<u8>::zeros([1 << 40, 0]).unwrap()];
    assert_eq!(
        arrow::to_record_batch(&huge).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn the_advice_for_a_tensor_in_a_variant_works() -> extype::Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    enum Scores<T: extype::Field> {
        None,
        Logits(T),
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Held {
        #[extype(shape = [_])]
        logits: Tensor<f32>,
    }
    let error = arrow::Columns::<Scores<Tensor<f32>>>::declared().unwrap_err();
    let advice = "hold the tensor in a struct and declare a `shape`, or give a spec that has one";
    assert_says(&error, ErrorKind::Unsupported, &[advice]);

    let logits = Tensor::from([0.5f32]);
    let held = [Scores::None, Scores::Logits(Held::new(logits.clone())?)];
    let table = arrow::Columns::declared()?.to_record_batch(&held)?;
    assert_eq!(arrow::from_record_batch::<Scores<Held>>(&table)?, held);

    let bare = [Scores::None, Scores::Logits(logits)];
    let table = arrow::Columns::new(&extype::spec_of(&bare[1]))?.to_record_batch(&bare)?;
    assert_eq!(
        arrow::from_record_batch::<Scores<Tensor<f32>>>(&table)?,
        bare
    );
    Ok(())
}
