//! All the checks of a value: on every way in, and again on every way out, such as a save or a model run.

use crate::base::error::{Result, bail};
use crate::field::{Derived, Order, Read};

/// Formats refuse less than this, but only after a walk that a far deeper value would not survive.
const MOST_RECORDS: usize = 256;

/// Runs a value's declared checks, then its `validate` function. Every way in ends here.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn checked<T: Derived>(value: T) -> Result<T> {
    if !T::__HAS_CHECKS {
        return Ok(value);
    }
    // The value is checked where it will be returned from: a struct of tensors is slow to move.
    let mut built = Ok(value);
    if let Ok(value) = &built {
        if let Err(error) = value.__check_rules() {
            built = Err(error);
        } else if let Err(error) = value.__validate() {
            built = Err(error.in_type(&T::__info().declaration.name));
        }
    }
    built
}

/// Runs the checks of every struct in the value, the innermost first. It passed them when it was made, unless the module
/// that defines it used a struct literal.
pub(crate) fn check_again(value: &dyn Read) -> Result<()> {
    visit(value, 0)
}

/// `depth` counts records, since only they can recur.
fn visit(value: &dyn Read, depth: usize) -> Result<()> {
    let node = value.__node();
    let record = node.as_record();
    if record.is_some() && depth > MOST_RECORDS {
        bail!(
            Limit,
            "expected at most {MOST_RECORDS} structs, enums and tuples inside each other, found more"
        )
    }
    let depth = depth + usize::from(record.is_some());
    node.try_values(Order::ByKey, |step, child| {
        visit(child, depth).map_err(|error| step.locate(error))
    })?;
    record.map_or(Ok(()), |record| {
        value.__check_rules()?;
        let validated = value.__validate();
        validated.map_err(|error| error.in_type(&record.declaration().name))
    })
}
