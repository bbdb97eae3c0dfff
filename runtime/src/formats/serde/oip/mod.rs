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
