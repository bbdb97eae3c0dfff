use std::fmt;

use super::{Axes, Dim, TensorShape};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::text::{Name, brief};
use crate::tensor::{check_rank, wrong_dtype};

/// The size that [`TensorSpec::from_dims`] and [`TensorSpec::dims`] use for a dynamic axis.
pub const DYNAMIC_DIM: i64 = -1;

/// The dtype and shape of a tensor, and the name of its slot in a model.
///
/// It relates to other specs and to tensors through [`TypeSpec`](crate::TypeSpec). The slot's name and
/// whether it is optional count for `==`, but say nothing about which tensors fit.
///
/// ```
/// use extype::{DType, Tensor, TensorSpec, TypeSpec, shape};
///
/// let spec = TensorSpec::new(DType::F32, shape![batch, 2]).with_name("points");
/// let bindings = spec.check(&Tensor::from([[0f32, 1.0]]))?;
/// assert_eq!(bindings.get("batch"), Some(1));
/// assert_eq!(spec.dims(), Some(vec![-1, 2]));
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TensorSpec {
    pub(crate) dtype: Option<DType>,
    pub(crate) shape: TensorShape,
    pub(crate) name: Name,
    pub(crate) optional: bool,
}

impl TensorSpec {
    /// An unnamed, required slot.
    pub fn new(dtype: DType, shape: impl Into<TensorShape>) -> Self {
        Self::of(Some(dtype), shape.into())
    }

    /// The spec that every tensor fits: any dtype, unknown rank.
    pub fn any() -> Self {
        Self::of(None, TensorShape::unknown())
    }

    #[inline]
    pub(crate) fn of(dtype: Option<DType>, shape: TensorShape) -> Self {
        Self {
            dtype,
            shape,
            name: Name::new_static(""),
            optional: false,
        }
    }

    /// A copy of `spec`, under another name if one is given.
    pub fn from_spec(spec: &Self, name: Option<&str>) -> Self {
        name.map_or_else(|| spec.clone(), |name| spec.clone().with_name(name))
    }

    /// From dims as model formats give them, with [`DYNAMIC_DIM`] for an unknown size.
    ///
    /// # Errors
    ///
    /// For any other negative size, or past [`MAX_RANK`](crate::MAX_RANK) axes.
    pub fn from_dims(dtype: DType, dims: &[i64]) -> Result<Self> {
        check_rank(dims.len())?;
        if let Some(axis) = dims
            .iter()
            .position(|&size| size != DYNAMIC_DIM && usize::try_from(size).is_err())
        {
            bail!(
                Invalid,
                "expected a size or {DYNAMIC_DIM} on axis {axis}, found {}",
                dims[axis]
            );
        }
        Ok(Self::new(
            dtype,
            TensorShape::new(dims.iter().map(|&size| usize::try_from(size).ok()))?,
        ))
    }

    /// Names the slot. An empty name is no name.
    #[must_use]
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        Self {
            name: Name::new(name),
            ..self
        }
    }

    /// Replaces the dtype.
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self {
            dtype: Some(dtype),
            ..self
        }
    }

    /// Replaces the shape, and with it the dim names.
    #[must_use]
    pub fn with_shape(self, shape: impl Into<TensorShape>) -> Self {
        Self {
            shape: shape.into(),
            ..self
        }
    }

    /// Says whether the slot may be left out of a request.
    #[must_use]
    pub fn with_optional(self, optional: bool) -> Self {
        Self { optional, ..self }
    }

    /// The dtype, or `None` if any will do.
    #[inline]
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// The shape, with its dim names.
    #[inline]
    pub fn shape(&self) -> &TensorShape {
        &self.shape
    }

    /// The sizes with [`DYNAMIC_DIM`] for each unknown one, or `None` if the rank is unknown.
    pub fn dims(&self) -> Option<Vec<i64>> {
        let signed = |size: Option<usize>| {
            size.map_or(DYNAMIC_DIM, |size| size.try_into().unwrap_or(i64::MAX))
        };
        Some(self.shape.dims()?.into_iter().map(signed).collect())
    }

    /// The name of the slot; empty if it has none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the slot may be left out of a request.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    /// The name of each axis, with `""` for none. It is empty if the rank is unknown.
    pub fn dim_names(&self) -> Vec<&str> {
        (0..self.shape.rank().unwrap_or(0))
            .map(|axis| self.dim_name(axis).unwrap_or(""))
            .collect()
    }

    /// The name of an axis, if it has one.
    pub fn dim_name(&self, axis: usize) -> Option<&str> {
        self.shape
            .name(self.shape.counterpart(0, None, axis)?)
            .map(Name::as_str)
    }

    /// Whether the rank or any size is unknown.
    pub fn is_dynamic(&self) -> bool {
        !self.shape.is_fully_defined()
    }

    /// Widens a graph's slot by one more observation.
    ///
    /// This is looser than [`merge`](crate::TypeSpec::merge), and the result need not accept all that
    /// both sides did. Sizes that differ, or are dynamic on either side, become dynamic. A rank clash
    /// makes every dim dynamic at the larger rank. A dim name stays unless the two conflict. An empty
    /// name takes the other's, and `optional` stays as it was.
    ///
    /// ```
    /// use extype::{DType, TensorSpec, shape};
    ///
    /// let mut slot = TensorSpec::new(DType::F32, shape![1, 3]);
    /// slot.merge_from(&TensorSpec::new(DType::F32, shape![batch, 3]))?;
    /// assert_eq!(slot.shape(), &shape![batch, 3]);
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dtypes differ. The spec is then unchanged.
    pub fn merge_from(&mut self, other: &Self) -> Result<()> {
        if let Some((ours, theirs)) = self
            .dtype
            .zip(other.dtype)
            .filter(|(ours, theirs)| ours != theirs)
        {
            return Err(wrong_dtype(ours, theirs));
        }
        self.shape = merged_shape(&self.shape, &other.shape);
        self.dtype = self.dtype.and(other.dtype);
        if self.name.is_empty() {
            self.name = other.name.clone();
        }
        Ok(())
    }
}

/// The shape that [`TensorSpec::merge_from`] gives.
fn merged_shape(ours: &TensorShape, theirs: &TensorShape) -> TensorShape {
    if ours.rank().is_none() || theirs.rank().is_none() {
        return ours.most_specific_compatible_shape(theirs);
    }
    let mut axes = Axes::default();
    for axis in 0..ours.len().max(theirs.len()) {
        let agrees = ours.len() == theirs.len() && ours.size(axis) == theirs.size(axis);
        let size = if agrees { ours.size(axis) } else { None };
        let name = match (ours.name(axis), theirs.name(axis)) {
            (Some(a), Some(b)) if a != b => None,
            (a, b) => a.or(b).cloned(),
        };
        axes.dims.push(Dim { size, name });
    }
    axes.finish()
}

/// `f32` of unknown rank.
impl Default for TensorSpec {
    fn default() -> Self {
        Self::new(DType::F32, TensorShape::unknown())
    }
}

impl fmt::Display for TensorSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.dtype.map_or("any", DType::name), self.shape)?;
        if !self.name.is_empty() {
            write!(f, " named {}", brief(format_args!("{:?}", self.name)))?;
        }
        if self.optional {
            f.write_str(" (optional)")
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for TensorSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
