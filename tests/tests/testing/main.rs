//! `extype::testing`.

mod planted_bugs;
mod row_check;
mod sampler;
