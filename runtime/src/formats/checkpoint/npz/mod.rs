//! NumPy's `.npy` files, and the `.npz` archives of them.

mod header;
mod read;
mod strings;
mod write;

pub(crate) use self::header::MAGIC;
pub(crate) use self::read::NumpyFile;
pub(crate) use self::write::check_content;
pub use self::write::save_entries;
