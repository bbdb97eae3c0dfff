//! Bodies that are only the elements of one input.

use extype::oip::{Codec, JSON_LENGTH};
use extype::{ExtensionType, Field, Result, Tensor};

use crate::types::Tokens;

fn raw<T: Field>(body: &[u8]) -> Result<T> {
    Ok(Codec::<T, T>::new("").decode(body, Some(b"0"))?.0)
}

macro_rules! bytes_in {
    ($shape:tt $(, $rows:ident)?) => {{
        #[derive(Clone, Debug, ExtensionType)]
        $(#[extype(rows = $rows)])?
        struct Bytes {
            #[extype(shape = $shape)]
            x: Tensor<u8>,
        }
        raw::<Bytes>(&[0; 6]).map(|bytes| bytes.x.dims().to_vec())
    }};
}

#[test]
fn the_length_gives_one_size_and_the_rows_are_one() -> Result<()> {
    assert_eq!(bytes_in!([2, 3])?, [2, 3]);
    assert_eq!(bytes_in!([batch, 2])?, [3, 2]);
    assert_eq!(bytes_in!([batch, seq])?, [1, 6]);
    assert_eq!(bytes_in!([batch @ .., seq, 3])?, [1, 2, 3]);
    assert_eq!(bytes_in!([time, n], n)?, [6, 1]);
    assert_eq!(
        bytes_in!([height, width]).unwrap_err().to_string(),
        "a raw body, as inference-header-content-length is 0: input \"x\": expected a shape with one free \
         size beside the rows, found [height, width]"
    );
    assert!(bytes_in!([batch, 4]).is_err());
    Ok(())
}

#[test]
fn optional_inputs_are_left_out_and_the_outputs_are_binary() -> Result<()> {
    let body = [7i64, 8].map(i64::to_le_bytes).concat();
    let codec = Codec::<Tokens, Tokens>::new("");
    let (tokens, reply) = codec.decode(&body, Some(b"0"))?;
    assert_eq!(tokens, Tokens::new([[7, 8]].into(), None)?);
    let response = codec.encode(&tokens, &reply)?;
    assert!(response.body.ends_with(&body) && response.headers[1].0 == JSON_LENGTH);
    assert!(raw::<Tokens>(&body[1..]).is_err());
    Ok(())
}

#[test]
fn a_string_is_the_whole_body() -> Result<()> {
    assert_eq!(raw::<(Tensor<String>,)>("né".as_bytes())?.0, ["né"].into());
    Ok(())
}

#[test]
fn two_required_inputs_are_refused() {
    let error = raw::<(Tensor<u8>, Tensor<u8>)>(&[1, 2]).unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with(r#"expected one required input, found ["0", "1"]"#),
        "{error}"
    );
}
