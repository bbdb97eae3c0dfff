//! A file format of your own that stores any `Field`, written on `extype::reflect` alone.

mod format;

use std::collections::BTreeMap;

use extype::{ExtensionType, RaggedTensor, Result, Tensor};

#[derive(Clone, Debug, ExtensionType)]
struct Linear {
    #[extype(shape = [output, input])]
    weight: Tensor<f32>,
    #[extype(shape = [output])]
    bias: Option<Tensor<f32>>,
}

fn main() -> Result<()> {
    let layer = Linear::new([[1.0, 2.0]].into(), Some([0.5].into()))?;
    let words = RaggedTensor::from_rows([vec![7u8, 8], vec![]])?;
    let saved = (BTreeMap::from([("head".to_string(), layer)]), words, 100u64);
    let bytes = format::to_bytes(&saved)?;
    assert_eq!(saved, format::from_bytes(&bytes)?);

    // A tuple has the same words as a struct, but none of its checks.
    let unchecked = (
        Tensor::from([[1f32, 2.0]]),
        Some(Tensor::from([0.5f32, 0.5])),
    );
    let refused = format::from_bytes::<Linear>(&format::to_bytes(&unchecked)?);
    println!("{}", refused.expect_err("the bias has two outputs"));
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
