//! Every public operation on tensors that have a huge axis and no elements, such as `[2^40, 0]`.
//!
//! A few bytes of a file can give such a tensor, so each operation must answer or give `Limit` at
//! once. One that walks the huge axis never ends here, and one that allocates for it aborts. With
//! `--nocapture`, the last line names it.

mod any_value;
mod kinds;
mod own_methods;
mod sweep;

use extype_tests::alloc::Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
