//! Where a data set has nulls. Most writers declare every column nullable, which says nothing.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, OffsetSizeTrait};
use arrow_schema::DataType;
use arrow_select::filter::filter;
use extype::{Error, Result};

use crate::source::dataset::Dataset;

/// The step from a list to its items, or from a map to its values.
pub const ITEM: &str = "";

/// The paths, from a column's name down, at which some row has a null.
#[derive(Default)]
pub struct Nulls(HashSet<Vec<String>>);

impl Nulls {
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let mut nulls = Self::default();
        for part in &dataset.parts {
            part.visit_nullable(|batch| {
                let mut columns = batch.schema_ref().fields().iter().zip(batch.columns());
                columns.try_for_each(|(field, column)| nulls.find(column, below(&[], field.name())))
            })?;
        }
        Ok(nulls)
    }

    pub fn are_at(&self, path: &[String]) -> bool {
        self.0.contains(path)
    }

    fn find(&mut self, array: &dyn Array, path: Vec<String>) -> Result<()> {
        let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
            return self.find_within(array, &path);
        };
        if array.data_type().is_nested() {
            // What lies under a null does not count.
            let present = filter(array, &BooleanArray::new(nulls.into_inner(), None))
                .map_err(Error::other)?;
            self.find_within(&present, &path)?;
        }
        self.0.insert(path);
        Ok(())
    }

    fn find_within(&mut self, array: &dyn Array, path: &[String]) -> Result<()> {
        fn used<O: OffsetSizeTrait>(items: &dyn Array, offsets: &[O]) -> arrow_array::ArrayRef {
            let start = offsets[0].as_usize();
            items.slice(start, offsets[offsets.len() - 1].as_usize() - start)
        }
        let items = match array.data_type() {
            DataType::Struct(fields) => {
                let mut children = fields.iter().zip(array.as_struct().columns());
                return children
                    .try_for_each(|(field, child)| self.find(child, below(path, field.name())));
            }
            DataType::Dictionary(..) => {
                return self.find_within(array.as_any_dictionary().values(), path);
            }
            DataType::List(_) => used(
                array.as_list::<i32>().values(),
                array.as_list::<i32>().offsets(),
            ),
            DataType::LargeList(_) => used(
                array.as_list::<i64>().values(),
                array.as_list::<i64>().offsets(),
            ),
            DataType::Map(..) => used(array.as_map().values(), array.as_map().offsets()),
            DataType::FixedSizeList(..) => array.as_fixed_size_list().values().clone(),
            DataType::ListView(_) => array.as_list_view::<i32>().values().clone(),
            DataType::LargeListView(_) => array.as_list_view::<i64>().values().clone(),
            _ => return Ok(()),
        };
        self.find(&items, below(path, ITEM))
    }
}

pub fn below(path: &[String], step: &str) -> Vec<String> {
    [path, &[step.to_owned()]].concat()
}
