//! Layers: steps from one value to another that know their output spec before any data runs.

mod chain;
mod model;
mod summary;

use std::sync::Arc;

pub use chain::Chain;
pub use model::Model;
pub use summary::LayerSummary;
use summary::{PlannedLayer, PlannedLayers};

use crate::base::error::Result;
use crate::field::{Field, TypeSpec};

/// The spec of a type.
type Spec<T> = <T as Field>::Spec;

/// A step from one extension type to another, with its output spec for an input spec.
///
/// Layers chain with [`then`](Self::then). The compiler checks that the types meet, and the specs check
/// the shapes before any data runs. A `Vec` of layers from a type to itself is a chain as well.
///
/// `&`, `Box` and `Arc` of a layer are layers, `dyn Layer` included. A value outside a spec gives
/// `Incompatible`, and any other error keeps its kind.
///
/// ```
/// use extype::{DType, Layer, Result, Tensor, TensorSpec, shape};
///
/// struct Total;
///
/// impl Layer for Total {
///     type Input = Tensor<f32>;
///     type Output = Tensor<f32>;
///
///     fn output_spec(&self, input: &TensorSpec) -> Result<TensorSpec> {
///         input.shape().with_rank(1)?;
///         Ok(TensorSpec::new(DType::F32, shape![]))
///     }
///     fn call(&self, input: &Tensor<f32>) -> Result<Tensor<f32>> {
///         Ok(Tensor::scalar(input.as_slice().iter().sum()))
///     }
/// }
///
/// let vectors = TensorSpec::new(DType::F32, shape![n]);
/// assert_eq!(Total.build(&vectors)?.call(&Tensor::from([1.0, 2.0]))?, Tensor::scalar(3.0));
/// assert_eq!(
///     Total.then(Total).output_spec(&vectors).unwrap_err().to_string(),
///     "layer 1 (Total): expected rank 1, found shape []"
/// );
/// # Ok::<(), extype::Error>(())
/// ```
pub trait Layer {
    /// What the layer takes.
    type Input: Field;

    /// What the layer gives.
    type Output: Field;

    /// A spec that the output fits whenever the input fits `input`.
    ///
    /// # Errors
    ///
    /// If the layer can take no such input.
    #[doc(alias = "compute_output_shape")]
    fn output_spec(
        &self,
        input: &<Self::Input as Field>::Spec,
    ) -> Result<<Self::Output as Field>::Spec>;

    /// Computes the output.
    ///
    /// # Errors
    ///
    /// If the layer cannot take the input. A chain also fails if a layer's output does not fit its spec.
    fn call(&self, input: &Self::Input) -> Result<Self::Output>;

    /// Its name in summaries and errors. The default is the name of the type.
    fn name(&self) -> String {
        let path = std::any::type_name::<Self>()
            .split('<')
            .next()
            .unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default().into()
    }

    /// This layer, and then `next` on its output.
    fn then<Next: Layer<Input = Self::Output>>(self, next: Next) -> Chain<Self, Next>
    where
        Self: Sized,
    {
        Chain(self, next)
    }

    /// Each layer's output spec for this input. It displays as a table.
    ///
    /// # Errors
    ///
    /// The first error of an [`output_spec`](Self::output_spec), with the layer's position and name.
    fn summary(&self, input: &<Self::Input as Field>::Spec) -> Result<LayerSummary> {
        let mut rows = Vec::new();
        self.__plan(input, &mut rows)?;
        Ok(LayerSummary {
            input: input.erase(),
            rows,
        })
    }

    /// Checks the layers against `input` once, and gives a model that takes only such values.
    ///
    /// # Errors
    ///
    /// As for [`summary`](Self::summary).
    fn build(self, input: &<Self::Input as Field>::Spec) -> Result<Model<Self>>
    where
        Self: Sized,
    {
        Ok(Model {
            summary: self.summary(input)?,
            layer: self,
        })
    }

    /// [`output_spec`](Self::output_spec), adding a row for each layer that is not a chain.
    #[doc(hidden)]
    fn __plan(
        &self,
        input: &Spec<Self::Input>,
        rows: &mut Vec<PlannedLayer>,
    ) -> Result<Spec<Self::Output>> {
        let position = rows.len();
        let name = self.name();
        let output = self
            .output_spec(input)
            .map_err(|error| error.context(summary::place(position, &name)))?;
        rows.push(PlannedLayer {
            position,
            name,
            output: output.erase(),
        });
        Ok(output)
    }

    /// [`call`](Self::call), holding each layer to its row of the plan.
    #[doc(hidden)]
    fn __run(&self, input: &Self::Input, rows: &mut PlannedLayers<'_>) -> Result<Self::Output> {
        let row = rows.next();
        let output = self.call(input);
        let Some(row) = row else { return output };
        let checked = output.and_then(|output| {
            row.output
                .require(output.__node(), "outside its output spec")
                .map(|()| output)
        });
        checked.map_err(|error| error.context(summary::place(row.position, &row.name)))
    }
}

macro_rules! layer_behind {
    ($($pointer:ty),*) => {$(
        impl<L: Layer + ?Sized> Layer for $pointer {
            type Input = L::Input;
            type Output = L::Output;

            fn output_spec(&self, input: &Spec<L::Input>) -> Result<Spec<L::Output>> {
                L::output_spec(self, input)
            }

            fn call(&self, input: &L::Input) -> Result<L::Output> {
                L::call(self, input)
            }

            fn name(&self) -> String {
                L::name(self)
            }

            fn __plan(&self, input: &Spec<L::Input>, rows: &mut Vec<PlannedLayer>) -> Result<Spec<L::Output>> {
                L::__plan(self, input, rows)
            }

            fn __run(&self, input: &L::Input, rows: &mut PlannedLayers<'_>) -> Result<L::Output> {
                L::__run(self, input, rows)
            }
        }
    )*};
}
layer_behind!(&L, Box<L>, Arc<L>);
