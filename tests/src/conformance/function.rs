//! The `function` family.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use extype::Function;
use serde_json::{Value, json};

use super::codec::{encode_leaves, get, list, text};
use super::outcome::{Answer, outcome, unexpected};
use super::types::{Decode, for_type_of};

pub fn run(case: &Value) -> Answer {
    let first = &get(case, "steps")?[0];
    for_type_of!(
        get(first, "call").or_else(|_| get(first, "specialize"))?,
        run_on(case)
    )
}

fn run_on<T: Decode>(case: &Value) -> Answer {
    // Each specialisation reports the spec that it was made for, and returns its own number.
    let ((report, traced), made) = (mpsc::channel(), AtomicUsize::new(0));
    let builder = Function::builder(move |spec: &T::Spec| {
        report
            .send(spec.clone())
            .expect("the receiver outlives the function");
        let number = made.fetch_add(1, Ordering::Relaxed);
        Ok(move |_: &T| Ok(number))
    });
    let function = match text(get(case, "mode")?)? {
        "default" => builder,
        "reduce_retracing" => builder.reduce_retracing(true),
        "input_signature" => builder.input_signature(T::decode_spec(get(case, "signature")?)?),
        other => return Err(unexpected("a mode of this family", other)),
    };
    let function = function.build()?;
    let perform = |step: &Value| {
        let trace = match step.get("call") {
            Some(value) => Some(function.call(&T::decode(value)?)?),
            None => {
                let spec = function
                    .specialize(&T::decode_spec(get(step, "specialize")?)?)?
                    .spec();
                function
                    .specializations()
                    .iter()
                    .position(|made| made.spec() == spec)
            }
        };
        let traced = traced
            .try_recv()
            .ok()
            .as_ref()
            .map(encode_leaves)
            .transpose()?;
        Ok(json!({ "trace": trace, "traced": traced }))
    };
    Ok(list(get(case, "steps")?, |step| outcome(perform(step)))?.into())
}
