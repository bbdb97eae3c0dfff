//! The HTTP bodies of the Open Inference Protocol, which KServe and Triton speak, with Triton's binary
//! tensors. It is a codec: bring your own server.
//!
//! ```
//! use extype::oip::Codec;
//! use extype::{ExtensionType, Tensor};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! struct Points {
//!     #[extype(shape = [rows, 2])]
//!     points: Tensor<i32>,
//! }
//!
//! let codec = Codec::<Points, Points>::new("echo");
//! let tensor = r#"{"name":"points","datatype":"INT32","shape":[1,2],"data":[3,4]}"#;
//! let (input, reply) = codec.decode(format!(r#"{{"inputs":[{tensor}]}}"#).as_bytes(), None)?;
//! let response = codec.encode(&input, &reply)?;
//! assert_eq!(response.body, format!(r#"{{"model_name":"echo","outputs":[{tensor}]}}"#).as_bytes());
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! # Types and requests
//!
//! | in the type | in the protocol |
//! |---|---|
//! | a tensor | an input or an output under its dotted name, such as `past.0.key`; a ragged or sparse one is its parts |
//! | a static, or an enum's variant that has no fields | one of the request's or the response's `parameters`, under its dotted name; a variant is its name |
//! | an `alias` | another name that a request may use for an input or a parameter; metadata and responses have the first name |
//! | an `Option`, or a field with a `default` | an input or a parameter that may be left out; a null parameter gives an `Option` its `None` |
//! | a variant with fields | its fields alone, so their names must tell it from the other variants |
//! | `bool`, the integers, `f16`, `bf16`, `f32`, `f64` | `BOOL`, `INT8` to `UINT64`, `FP16`, `BF16`, `FP32`, `FP64`; nothing is converted |
//! | `String` | `BYTES`, which must be UTF-8; send other bytes, such as an image file, as `UINT8` |
//!
//! The protocol has no form for complex and 8-bit floats, a `TensorShape` field, an integer of more than
//! 64 bits, or an `opaque` field that differs from its `default`. `encode` refuses them. A response has
//! no name for a `None` or an empty container.
//!
//! An input's `data` is flat, or nested as its `shape` says. Its elements are read as in JSON, so NaN is
//! the string `"NaN"`. Python's clients write a bare `NaN`, which is refused: send such a tensor in
//! binary.
//!
//! Binary tensors follow Triton's extension. An input with a `binary_data_size` takes that many bytes
//! from after the JSON, and they are copied once. An output is in binary if it has `binary_data`, or
//! else if the request has `binary_data_output`. A request that lists `outputs` gets those alone, in its
//! order.
//!
//! If the header `oip::JSON_LENGTH` is 0, the body is *raw*: only the elements of the one input that the
//! type requires. Its length gives the one free size of that input's pattern. Of two free sizes, one
//! must be the rows, which is then 1. So 24 bytes are the shape `[1, 3]` for an `i64` tensor of
//! `[batch, seq]`. A `String` is the whole body. All outputs come back in binary.
//!
//! `priority`, `timeout`, `headers`, `content_type` and names that start with `triton_` are meant for a
//! server, and are passed over unless the input type has such a field. Any other parameter that the type
//! does not take is an error, as are Triton's shared memory and classification. So is a `content_type`
//! other than `np`, `pd`, `str` and `datetime`, since one such as `base64` says that the elements are
//! encoded.
//!
//! In metadata, a size that is not fixed is -1, also if it has a range. The protocol has no unknown
//! rank, so a `..` is listed as one axis, as is a tensor without a pattern. A `Vec` with a constant
//! `len` is listed item by item; otherwise a `*` in a name stands for each item of a `Vec` or a map.
//! `metadata` fails unless each tensor has one dtype, which `dtype = float` does not give.
//!
//! # Bad requests
//!
//! An error names the input, parameter or output as the client spelled it. Nothing is allocated for a
//! size that the body does not hold, so a limit on the body's size is a limit on memory.
//!
//! | fault | `ErrorKind` |
//! |---|---|
//! | a `shape` that disagrees with its `data`, its `binary_data_size` or the type | `Shape` |
//! | an unknown, missing or repeated input; an unknown output or parameter | `Structure` |
//! | another `datatype` than the field's, or an element that does not fit it | `DType` |
//! | an element outside its field's `values`; a refusal of `validate` | `Validation` |
//! | a parameter of the wrong type | `Static` |
//! | broken JSON; a `binary_data_size` or a header that disagrees with the body's length | `Format` |

mod envelope;
mod integers;
mod metadata;
mod names;
mod parameters;
mod raw;
mod request;
mod response;
mod tensors;
mod value;

use std::fmt;
use std::marker::PhantomData;

use extype::reflect::Type;
use extype::{Field, Result};

use self::metadata::DeclaredTensors;
pub use self::names::JSON_LENGTH;
pub use self::response::{Reply, Response};

/// One model's requests as values of `I`, and values of `O` as its responses.
///
/// Tensors go by their dotted names, as in [`tree::to_named`](extype::tree::to_named), and statics are
/// `parameters`. Make one codec, and share it between requests.
pub struct Codec<I, O> {
    model: String,
    inputs: DeclaredTensors,
    outputs: DeclaredTensors,
    types: PhantomData<fn(O) -> I>,
}

impl<I: Field, O: Field> Codec<I, O> {
    /// A codec for the model of this name.
    pub fn new(model: impl Into<String>) -> Self {
        Self {
            model: model.into(),
            inputs: DeclaredTensors::of::<I>(),
            outputs: DeclaredTensors::of::<O>(),
            types: PhantomData,
        }
    }

    /// Reads a request, and runs the checks of `I`. `json_length` is the value of the header
    /// [`JSON_LENGTH`], if the request has one. If that is 0, the body is only the elements of
    /// the one input that `I` requires.
    ///
    /// # Errors
    ///
    /// Each is the client's fault, and names the input, parameter or output as the client spelled it.
    pub fn decode(&self, body: &[u8], json_length: Option<&[u8]>) -> Result<(I, Reply)> {
        let (inputs, reply) = match json_length.map(<[u8]>::trim_ascii) {
            Some(b"0") => raw::read(body, &self.inputs, Type::of::<I>())?,
            _ => request::read(body, json_length, &self.outputs)?,
        };
        Ok((inputs.build()?, reply))
    }

    /// Writes the response that a request asked for.
    ///
    /// # Errors
    ///
    /// If the value lacks an output that was asked for, or holds something that the protocol has no
    /// form for, such as a complex tensor, or a variant that only its name tells from another.
    pub fn encode(&self, output: &O, reply: &Reply) -> Result<Response> {
        response::write(&self.model, output, reply)
    }

    /// The model's metadata: the name, datatype and shape of each input and output. `platform` says what
    /// runs it, as in `onnx_onnxv1`.
    ///
    /// # Errors
    ///
    /// If a tensor has no fixed dtype, or one that the protocol lacks.
    pub fn metadata(&self, platform: &str) -> Result<serde_json::Value> {
        Ok(serde_json::json!({
            "name": self.model,
            "platform": platform,
            "inputs": self.inputs.describe("input")?,
            "outputs": self.outputs.describe("output")?,
        }))
    }
}

impl<I, O> Clone for Codec<I, O> {
    fn clone(&self) -> Self {
        Self {
            model: self.model.clone(),
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
            types: PhantomData,
        }
    }
}

impl<I, O> fmt::Debug for Codec<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Codec")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
