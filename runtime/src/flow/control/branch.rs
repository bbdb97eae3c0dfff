use crate::base::error::Result;
use crate::field::{Field, Handle, TypeSpec, spec_of};

/// Runs `then` if `pred` holds, else `otherwise`. The other closure does not run.
///
/// # Errors
///
/// The error of the closure that ran.
pub fn cond<T>(
    pred: bool,
    then: impl FnOnce() -> Result<T>,
    otherwise: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if pred { then() } else { otherwise() }
}

/// [`cond`], with the result held to `spec`.
///
/// ```
/// use extype::{DType, Tensor, TensorSpec, control, shape};
///
/// let pairs = TensorSpec::new(DType::I32, shape![2]);
/// let pick = |pred| control::cond_within(&pairs, pred, || Ok(Tensor::from([1, 2])), || Ok(Tensor::from([3])));
/// assert!(pick(true).is_ok());
/// assert_eq!(
///     pick(false).unwrap_err().to_string(),
///     "the `otherwise` branch is outside the spec: expected shape [2], found [1]"
/// );
/// ```
///
/// # Errors
///
/// The error of the closure that ran, or `Incompatible` if its result does not fit.
pub fn cond_within<T: Field>(
    spec: &T::Spec,
    pred: bool,
    then: impl FnOnce() -> Result<T>,
    otherwise: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let value = cond(pred, then, otherwise)?;
    let branch = if pred { "then" } else { "otherwise" };
    spec.__as_any().require(
        value.__node(),
        format_args!("the `{branch}` branch is outside the spec"),
    )?;
    Ok(value)
}

/// `then` if `pred` holds, else `otherwise`, with the spec that covers both: their
/// [`most_specific_compatible_type`](TypeSpec::most_specific_compatible_type).
///
/// ```
/// use extype::{Tensor, control};
///
/// let short = Tensor::from([[1, 2]]);
/// let long = Tensor::from([[3, 4], [5, 6]]);
/// let (chosen, spec) = control::select(false, &short, &long)?;
/// assert_eq!((chosen, spec.to_string().as_str()), (&long, "i32[_, 2]"));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// `Incompatible` if the two differ in structure, statics or dtypes, whichever is chosen.
pub fn select<'a, T: Field>(pred: bool, then: &'a T, otherwise: &'a T) -> Result<(&'a T, T::Spec)> {
    let spec = spec_of(then).most_specific_compatible_type(&spec_of(otherwise))?;
    Ok((if pred { then } else { otherwise }, spec))
}
