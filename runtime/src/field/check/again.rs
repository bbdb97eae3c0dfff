//! The checks of every way out: saves, writers, responses and model runs.
//!
//! A value passed them when it was made, unless the module that defines it used a struct literal.

use super::check_record;
use crate::base::error::{Result, bail};
use crate::field::{Order, Read};

/// Formats refuse less than this, but only after a walk that a far deeper value would not survive.
const MOST_RECORDS: usize = 256;

/// Runs the checks of every struct in the value, the innermost first, as making it would.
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
        check_record(record)?;
        let validated = value.__validate();
        validated.map_err(|error| error.in_type(&record.declaration().name))
    })
}
