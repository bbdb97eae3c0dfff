//! Whether a cast has changed what a tensor means.

use super::DynTensor;
use crate::base::dtype::Number;
use crate::base::error::{Result, bail};

/// Rounding is fine for weights. It is not for whole numbers, which count or index something, nor
/// where it leaves only zeros.
pub(crate) fn check_meaning(stored: &DynTensor, cast: &DynTensor) -> Result<()> {
    if is_plainly_exact(stored, cast) {
        return Ok(());
    }
    let (mut are_whole, mut are_zero, mut first_changed) = (true, true, None);
    let (mut start, mut before, mut after) = (0, Vec::new(), Vec::new());
    // For weights, the first few elements settle it.
    while start < stored.len() && (are_whole || are_zero) {
        stored.read_numbers(start, &mut before);
        cast.read_numbers(start, &mut after);
        for (index, (&old, &new)) in (start..).zip(before.iter().zip(&after)) {
            let new = new.to_complex().re;
            are_zero &= new == 0.0;
            let is_changed = match old {
                Number::Int(old) => old != new as i128,
                Number::Float(old) if old.is_finite() => {
                    are_whole &= old.re.fract() == 0.0;
                    old.re != new
                }
                Number::Float(_) => false,
            };
            first_changed = first_changed.or(is_changed.then_some(index));
        }
        start += before.len();
    }
    let Some(index) = first_changed.filter(|_| are_whole || are_zero) else {
        return Ok(());
    };
    let (old, new, dtype) = (
        stored.show_element(index),
        cast.show_element(index),
        cast.dtype(),
    );
    let kept = stored.dtype();
    if are_whole {
        bail!(
            Unsupported,
            "expected whole numbers that {dtype} holds, found {old}, which would become {new}; keep the tensor as {kept}"
        );
    }
    bail!(
        Unsupported,
        "expected numbers that {dtype} can tell from zero, found only such as {old}; keep the tensor as {kept}"
    )
}

/// What can be told without comparing the elements, which costs as much as the cast.
fn is_plainly_exact(stored: &DynTensor, cast: &DynTensor) -> bool {
    let (from, to) = (stored.dtype(), cast.dtype());
    let are_small = |numbers: &[f32]| numbers.iter().all(|number| number.abs() < 16_777_216.0);
    // A cast to an integer refuses any change by itself.
    !to.is_float()
        || to == from
        || to.stride() >= 2 * from.stride()
        || (!from.is_float() && cast.elements().is_some_and(are_small))
}
