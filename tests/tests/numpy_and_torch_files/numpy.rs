use extype::{Complex, ErrorKind, ExtensionType, Loader, Result, Tensor, safetensors};

use crate::{Named, assert_fails, assert_is_like_its_twin, fixture, load};

#[test]
fn every_dtype_in_each_order_stored_and_compressed() -> Result<()> {
    assert_is_like_its_twin("numbers.npz")?;
    assert_is_like_its_twin("numbers-compressed.npz")?;
    assert_eq!(load::<Named>("nothing.npz")?, Named::new());
    Ok(())
}

#[test]
fn an_npy_file_of_any_version_is_one_tensor() -> Result<()> {
    let rows = [[(1.0, 2.0), (3.0, 0.0)], [(4.0, 0.0), (0.0, 5.0)]];
    let expected = Tensor::from(rows.map(|row| row.map(|(re, im)| Complex::<f64>::new(re, im))));
    for name in ["matrix.npy", "matrix-v2.npy", "matrix-v3.npy"] {
        assert_eq!(load::<Tensor<Complex<f64>>>(name)?, expected);
    }
    assert_eq!(
        safetensors::read_spec(fixture("matrix.npy"))?.to_string(),
        r#"{"": c128[2, 2]}"#
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Fit {
    words: Tensor<String>,
    big: Tensor<String>,
    ascii: Tensor<String>,
    steps: u8,
    rate: f32,
    name: String,
    done: bool,
}

#[test]
fn strings_load_and_scalars_fill_statics_or_tensors() -> Result<()> {
    let words = Tensor::from([["", "é\0x"], ["日本", "🍰"]].map(|row| row.map(String::from)));
    let ascii = Tensor::from(["ab", ""].map(String::from));
    assert_eq!(
        load::<Fit>("fit.npz")?,
        Fit::new(words.clone(), words, ascii, 7, 0.5, "fit".into(), true)?
    );
    assert_eq!(
        load::<Named>("fit.npz")?["steps"],
        Tensor::scalar(7i64).into()
    );

    let part = |key| Loader::new().prefix(key);
    assert_fails(
        part("rate").load::<u8>(fixture("fit.npz")),
        ErrorKind::Static,
        "expected a value of u8, found 0.5",
    );
    assert_fails(
        part("words").load::<String>(fixture("fit.npz")),
        ErrorKind::Structure,
        "1 unused: `words`",
    );
    Ok(())
}

#[test]
fn an_array_that_cannot_be_read_is_an_error_unless_it_is_ignored() -> Result<()> {
    let mut loader = Loader::new();
    for (key, words) in [
        (
            "objects",
            "found an object array, which is a pickle and is never run",
        ),
        ("records", "found a structured array"),
        ("dates", "found an array of NumPy's dtype `M8[s]`"),
        ("halves", "as NumPy saves bfloat16"),
    ] {
        assert_fails(
            loader.load::<Named>(fixture("unreadable.npz")),
            ErrorKind::Unsupported,
            words,
        );
        loader = loader.ignore(key);
    }
    let rest: Named = loader.load(fixture("unreadable.npz"))?;
    assert_eq!(
        rest,
        [("weight".into(), Tensor::from([1f32]).into())].into()
    );
    Ok(())
}
