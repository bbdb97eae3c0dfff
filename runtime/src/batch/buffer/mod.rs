//! Values that are written in place, at the cost of what is written.
//!
//! A buffer keeps each tensor that has the rows, or the dim, in a `BufferColumn` with room to spare, and each such
//! `Vec` in an `EntryColumn`. All else is in one value of the type, the *template*, which every later value must match and every result is built from.
//! A value that does not fit in columns, such as one with a ragged tensor, is kept in a `Vec` of parts instead.

mod column;
mod entries;
mod growing;
mod ring;
mod table;

pub use growing::GrowingBuffer;
pub use ring::RingBuffer;
