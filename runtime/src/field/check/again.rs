//! The checks of every way out: saves, writers, responses and model runs.
//!
//! A value passed them when it was made, unless the module that defines it used a struct literal.

use super::check_record;
use crate::base::error::{Result, bail};
use crate::field::{Node, Order, Read, Step};

/// Formats refuse less than this, but only after a walk that a far deeper value would not survive.
const MOST_RECORDS: usize = 256;

/// Runs the checks of every struct in the value, the innermost first, as making it would.
pub(crate) fn check_again(value: &dyn Read) -> Result<()> {
    visit(value, 0)
}

/// `depth` counts records, since only they can recur.
fn visit(value: &dyn Read, depth: usize) -> Result<()> {
    match value.__node() {
        Node::Record(_) if depth > MOST_RECORDS => {
            bail!(
                Limit,
                "expected at most {MOST_RECORDS} structs, enums and tuples inside each other, found more"
            )
        }
        Node::Record(record) => {
            for index in 0..record.fields().len() {
                visit(value.__child(index), depth + 1)
                    .map_err(|error| Step::Field(record, index).locate(error))?;
            }
            check_record(record)?;
            value
                .__validate()
                .map_err(|error| error.in_type(&record.declaration().name))
        }
        Node::Sequence(items) => (0..items.count()).try_for_each(|index| {
            visit(items.__child(index), depth).map_err(|error| Step::Index(index).locate(error))
        }),
        Node::Map(map) => map.try_values(Order::ByKey, |key, child| {
            visit(child, depth).map_err(|error| Step::Key(*key).locate(error))
        }),
        Node::Option(Some(inner)) => visit(inner, depth),
        Node::Option(None) | Node::Leaf(_) | Node::Static(..) | Node::Shape(_) => Ok(()),
    }
}
