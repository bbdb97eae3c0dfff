//! Loops, caches and chains of steps, whose states and results are whole values.

pub mod control;
pub(crate) mod function;
pub(crate) mod layer;
pub(crate) mod tensor_array;
