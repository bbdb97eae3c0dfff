//! A model of rten as a function from one checked type to another.

use std::marker::PhantomData;

use extype::reflect::Binding;
use extype::{
    DType, DynTensor, Error, Field, Loader, Result, Tensor, TensorShape, TensorSpec, tree,
};
use rten::{DataType, Dimension, Model, NodeId, Value, ValueType, ValueView};
use rten_tensor::{AsView, Layout};

pub struct Session<I, O> {
    model: Model,
    outputs: Binding<O>,
    input: PhantomData<fn(&I)>,
}

impl<I: Field, O: Field> Session<I, O> {
    /// Matches both types to the model's names, dtypes and shapes, before anything runs.
    pub fn new(model: Model) -> Result<Self> {
        let inputs = Binding::<I>::new(&specs(&model, model.input_ids())?, &Loader::new());
        inputs.map_err(|error| error.context("the model's inputs"))?;
        let outputs = Binding::new(
            &specs(&model, model.output_ids())?,
            &Loader::new().ignore_unused(),
        );
        let outputs = outputs.map_err(|error| error.context("the model's outputs"))?;
        Ok(Self {
            model,
            outputs,
            input: PhantomData,
        })
    }

    /// Computes the outputs that `O` takes, and runs its checks on them.
    pub fn run(&self, input: &I) -> Result<O> {
        let named = tree::to_named(input)?;
        let mut inputs = Vec::new();
        for (name, tensor) in &named {
            inputs.push((
                self.model.node_id(name).map_err(Error::other)?,
                lend(tensor)?.into(),
            ));
        }
        let used = self.outputs.used();
        let wanted: Vec<NodeId> = used
            .iter()
            .map(|&position| self.model.output_ids()[position])
            .collect();
        let values = self
            .model
            .run(inputs, &wanted, None)
            .map_err(Error::other)?;
        self.outputs
            .build(|position| copy(&values[used.partition_point(|&other| other < position)]))
    }
}

/// What the model says of some nodes. What it leaves open is checked when it runs.
fn specs(model: &Model, nodes: &[NodeId]) -> Result<Vec<TensorSpec>> {
    let mut specs = Vec::new();
    for &node in nodes {
        let info = model
            .node_info(node)
            .ok_or_else(|| Error::other("the model lacks a node"))?;
        let mut spec = TensorSpec::any().with_name(info.name().unwrap_or(""));
        if let Some(dims) = info.shape() {
            spec = spec.with_shape(TensorShape::new(dims.iter().map(fixed_size))?);
        }
        specs.push(match info.dtype() {
            Some(ValueType::Tensor(DataType::Float)) => spec.with_dtype(DType::F32),
            Some(ValueType::Tensor(DataType::Int32)) => spec.with_dtype(DType::I32),
            _ => spec,
        });
    }
    Ok(specs)
}

fn fixed_size(dim: &Dimension) -> Option<usize> {
    if let Dimension::Fixed(size) = *dim {
        Some(size)
    } else {
        None
    }
}

fn lend(tensor: &DynTensor) -> Result<ValueView<'_>> {
    match tensor.dtype() {
        DType::F32 => {
            ValueView::from_shape(tensor.dims(), tensor.as_slice::<f32>()?).map_err(Error::other)
        }
        DType::I32 => {
            ValueView::from_shape(tensor.dims(), tensor.as_slice::<i32>()?).map_err(Error::other)
        }
        other => Err(Error::other(format!(
            "expected an input of f32 or i32, found {other}"
        ))),
    }
}

fn copy(value: &Value) -> Result<DynTensor> {
    match value {
        Value::FloatTensor(tensor) => Ok(Tensor::from_vec(tensor.to_vec(), tensor.shape())?.into()),
        Value::Int32Tensor(tensor) => Ok(Tensor::from_vec(tensor.to_vec(), tensor.shape())?.into()),
        other => Err(Error::other(format!(
            "expected an output of f32 or i32, found {}",
            other.dtype()
        ))),
    }
}
