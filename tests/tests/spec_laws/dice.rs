//! Choices read from a tape. Two tapes that differ in a few places give values that are nearly alike,
//! and only such values have specs that are related in interesting ways.

use extype::{DType, DynTensor, Tensor, TensorShape, TensorSpec};
use serde_json::{Value, json};

pub struct Dice<'a>(pub std::slice::Iter<'a, u8>);

impl Dice<'_> {
    /// A number below `sides`; 0 once the tape has run out.
    pub fn roll(&mut self, sides: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % sides)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())].clone()
    }

    pub fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.roll(2) == 1).then(|| make(self))
    }

    pub fn several<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.roll(3)).map(|_| make(self)).collect()
    }

    pub fn size(&mut self) -> usize {
        self.pick(&[2, 2, 2, 1, 1, 0])
    }

    pub fn floats(&mut self, dims: &[usize]) -> Tensor<f32> {
        let first = self.roll(2);
        Tensor::from_vec(
            (first..)
                .take(dims.iter().product())
                .map(|x| x as f32)
                .collect(),
            dims,
        )
        .unwrap()
    }

    pub fn tensor(&mut self) -> DynTensor {
        let (dims, dtype) = (
            self.several(Self::size),
            if self.roll(8) == 7 {
                DType::I64
            } else {
                DType::F32
            },
        );
        self.floats(&dims).as_dyn().cast(dtype).unwrap()
    }

    /// A shape like `dims`, with `_`, names and a `..`. The names need not hold.
    pub fn shape_like(&mut self, dims: &[usize]) -> TensorShape {
        let axis = |size: &usize| {
            let named = json!({ "name": "p", "size": size });
            self.pick(&[
                json!(size),
                json!(size),
                Value::Null,
                Value::Null,
                json!("p"),
                json!("q"),
                named,
            ])
        };
        let mut axes: Vec<_> = dims.iter().map(axis).collect();
        if self.roll(4) == 3 {
            let start = self.roll(axes.len() + 1);
            let end = start + self.roll(axes.len() - start + 1);
            axes.splice(start..end, [json!({ "rest": self.pick(&["", "", "r"]) })]);
        }
        serde_json::from_value(axes.into()).unwrap()
    }

    pub fn spec_like(&mut self, tensor: &DynTensor) -> TensorSpec {
        let spec = TensorSpec::any().with_shape(self.shape_like(tensor.dims()));
        if self.roll(8) == 7 {
            spec
        } else {
            spec.with_dtype(tensor.dtype())
        }
    }
}
