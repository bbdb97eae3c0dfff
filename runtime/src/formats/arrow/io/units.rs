//! Dates and times are read as integers, so the files of a data set must count them in one unit.

use std::collections::HashMap;

use arrow_schema::{DataType, Schema, TimeUnit};

use super::leaves::{Need, leaves};
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::formats::arrow::plan::Column;

/// The unit of each column, from the first file that has it.
#[derive(Default)]
pub(super) struct Units(HashMap<String, &'static str>);

impl Units {
    pub(super) fn check(&mut self, schema: &Schema, root: &Column) -> Result<()> {
        for leaf in leaves(schema, root)
            .iter()
            .filter(|leaf| leaf.need == Need::Values)
        {
            let Some(found) = unit(leaf.data_type) else {
                continue;
            };
            let name = leaf.names.join(".");
            let first = *self.0.entry(name.clone()).or_insert(found);
            if found != first {
                let name = brief(name);
                bail!(
                    DType,
                    "expected the column {name:?} in {first}, as in an earlier file, found {found}"
                );
            }
        }
        Ok(())
    }
}

fn unit(data_type: &DataType) -> Option<&'static str> {
    let unit = match data_type {
        DataType::Date32 => return Some("days"),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Timestamp(unit, _)
        | DataType::Duration(unit) => unit,
        _ => return None,
    };
    Some(match unit {
        TimeUnit::Second => "seconds",
        TimeUnit::Millisecond => "milliseconds",
        TimeUnit::Microsecond => "microseconds",
        TimeUnit::Nanosecond => "nanoseconds",
    })
}
