//! A table of a value's tensors.

use std::fmt;

use crate::base::path::Path;
use crate::base::text::list;
use crate::field::{Field, LeafRef};
use crate::spec::{Layout, RAGGED};
use crate::tensor::{DynTensor, Excerpt};

/// The table that [`tree::summary`](summary) makes. Print it with `{}`, or with `{:#}` to have each tensor's elements
/// after it, as `Display` lays them out. Those of a ragged or sparse tensor are its values.
#[derive(Clone, Default)]
pub struct Summary {
    rows: Vec<[String; 5]>,
    /// For each row, unless reading its elements would take a copy of them all.
    excerpts: Vec<Option<Excerpt>>,
    elements: usize,
    bytes: usize,
}

/// The path, dtype, dims, elements and bytes of each tensor, with totals.
///
/// A ragged or sparse tensor counts its values as elements, and all its parts as bytes. Strings count
/// their UTF-8 bytes. Nothing is copied from a device.
///
/// ```
/// use std::collections::BTreeMap;
/// use extype::{Tensor, tree};
///
/// let value = BTreeMap::from([("w".to_string(), Tensor::<f32>::zeros([4, 3])?)]);
/// let table = "\
/// path   dtype  dims    elements  bytes
/// [\"w\"]  f32    [4, 3]        12     48
/// total                       12     48";
/// assert_eq!(tree::summary(&value).to_string(), table);
/// # Ok::<(), extype::Error>(())
/// ```
pub fn summary<T: Field>(value: &T) -> Summary {
    let mut summary = Summary::default();
    value
        .__node()
        .for_each_leaf(|path, leaf| summary.add_leaf(path, leaf));
    summary
}

impl Summary {
    /// The number of tensors.
    pub fn tensors(&self) -> usize {
        self.rows.len()
    }

    /// The number of elements in all tensors.
    pub fn elements(&self) -> usize {
        self.elements
    }

    /// The size of all tensors. Memory that two of them share counts twice.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn add_leaf(&mut self, path: &Path, leaf: LeafRef<'_>) {
        let elements = leaf
            .dense_part()
            .dims()
            .iter()
            .fold(1usize, |count, &size| count.saturating_mul(size));
        let bytes = match leaf.dtype().size_in_bytes() {
            Some(size) if leaf.layout() == Layout::Dense => Some(elements.saturating_mul(size)),
            _ => leaf
                .parts()
                .ok()
                .map(|parts| parts.iter().map(stored_bytes).sum()),
        };
        let sizes = leaf.dims();
        let sizes = list(sizes.iter().map(|&size| {
            if size == RAGGED {
                "ragged".into()
            } else {
                size.to_string()
            }
        }));
        self.rows.push([
            if path.is_empty() {
                "(root)".into()
            } else {
                path.brief("").to_string()
            },
            leaf.dtype().to_string(),
            format!(
                "{}[{sizes}]",
                if leaf.layout() == Layout::Sparse {
                    "sparse "
                } else {
                    ""
                }
            ),
            elements.to_string(),
            bytes.map_or_else(|| "?".into(), |bytes| bytes.to_string()),
        ]);
        let dense = leaf.dense_part();
        let lent = || dense.any.lent().map(|lent| Excerpt::of(&lent));
        self.excerpts
            .push(dense.host.map(Excerpt::of).or_else(lent));
        self.elements = self.elements.saturating_add(elements);
        self.bytes = self.bytes.saturating_add(bytes.unwrap_or(0));
    }
}

fn stored_bytes(tensor: &DynTensor) -> usize {
    match tensor.elements::<String>() {
        Some(texts) => texts.iter().map(String::len).sum(),
        None => tensor.as_bytes().map_or(0, <[u8]>::len),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["path", "dtype", "dims", "elements", "bytes"].map(String::from);
        let total = [
            "total".into(),
            String::new(),
            String::new(),
            self.elements.to_string(),
            self.bytes.to_string(),
        ];
        let rows = [&header].into_iter().chain(&self.rows).chain([&total]);
        let [a, b, c, d, e] = std::array::from_fn(|column| {
            rows.clone()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        });
        for (line, [path, dtype, dims, elements, bytes]) in rows.enumerate() {
            let start = if line == 0 { "" } else { "\n" };
            write!(
                f,
                "{start}{path:a$}  {dtype:b$}  {dims:c$}  {elements:>d$}  {bytes:>e$}"
            )?;
        }
        if !f.alternate() {
            return Ok(());
        }
        for ([path, ..], excerpt) in self.rows.iter().zip(&self.excerpts) {
            write!(f, "\n\n{path}\n")?;
            match excerpt {
                Some(excerpt) => excerpt.fmt(f)?,
                None => f.write_str("(on a device, or not contiguous)")?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
