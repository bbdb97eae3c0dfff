//! How many rows a value has. Every call that cuts, reorders, adds or joins rows asks here first, and so refuses
//! a type without rows before it copies anything.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Path;
use crate::field::{Below, Field, Node, Order, Read, RecordRef, Step, dim_map};
use crate::spec::DimCursor;

/// The number of rows, which every tensor must share.
///
/// # Errors
///
/// If the type has no rows, the value is a lone item, two tensors disagree, or nothing in the value has rows.
#[inline]
pub fn len<T: Field>(batch: &T) -> Result<usize> {
    let nothing = || {
        Error::mismatch(
            ErrorKind::Invalid,
            "a batch with a tensor to count its rows by",
            "no tensors",
        )
    };
    count_rows(batch)?.ok_or_else(nothing)
}

/// [`len`] of one of several batches.
pub(super) fn rows_of_item<T: Field>(batch: &T, item: usize) -> Result<usize> {
    len(batch).map_err(|error| error.context(format_args!("item {item}")))
}

/// As [`len`], with `None` if nothing in the value has rows.
#[inline]
pub(crate) fn count_rows<T: Field>(batch: &T) -> Result<Option<usize>> {
    RowCounter::run(batch.__erased(), dim_map::<T>().root(), RowTask::Count)
}

/// Fails unless the value may be an item of a stack.
#[inline]
pub(super) fn check_item<T: Field>(item: &T) -> Result<()> {
    RowCounter::run(item.__erased(), dim_map::<T>().root(), RowTask::CheckItem).map(drop)
}

/// Fails if the type has no rows. The value may be an item or a batch.
pub(super) fn check_has_rows<T: Field>(value: &T) -> Result<()> {
    RowCounter::run(value.__erased(), dim_map::<T>().root(), RowTask::CheckType).map(drop)
}

/// Fails if the dim `name` is the rows around a `Vec` that may have an entry for each, and would stay behind.
pub(super) fn check_entries_follow(
    name: &str,
    value: Node<'_>,
    at: DimCursor<'static>,
) -> Result<()> {
    value.try_walk(&at, &mut |node, at| {
        if at
            .loose_vec()
            .is_some_and(|vec| vec.row_names.contains(name))
        {
            check_vec(node, *at)?;
        }
        Ok(Below::Visit)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum RowTask {
    Count,
    CheckItem,
    CheckType,
    /// Fails at the first part that has rows, which gives its path. A call that passes keeps no paths.
    FindFirst,
}

impl RowTask {
    fn counts(self) -> bool {
        matches!(self, Self::Count | Self::FindFirst)
    }
}

struct RowCounter<'a> {
    root: (&'a dyn Read, DimCursor<'static>),
    task: RowTask,
    rows: Option<usize>,
    seen: SeenOfDim,
}

/// What carries the rows of one struct, and of those that are tied to it.
///
/// The type's checks hold a `Vec` to the tensors that have its `len`, where it may have several entries for each
/// row. So its length counts as the rows only if there is no such tensor.
#[derive(Default)]
struct SeenOfDim {
    has_tensor: bool,
    entries: Option<usize>,
}

impl<'a> RowCounter<'a> {
    #[inline(never)]
    fn run(value: &'a dyn Read, at: DimCursor<'static>, task: RowTask) -> Result<Option<usize>> {
        let mut counter = Self {
            root: (value, at),
            task,
            rows: None,
            seen: SeenOfDim::default(),
        };
        counter.visit(value, at).map(|()| counter.rows)
    }

    #[inline(always)]
    fn visit(&mut self, value: &dyn Read, at: DimCursor<'static>) -> Result<()> {
        match value.__node() {
            _ if at.is_whole() => Ok(()),
            Node::Leaf(leaf) => {
                at.check_rows()?;
                leaf.with_dims(
                    #[inline(always)]
                    |dims| self.visit_tensor(dims, at),
                )
            }
            ref node => self.visit_branch(node, at),
        }
    }

    #[inline(never)]
    fn visit_branch(&mut self, node: &Node<'_>, at: DimCursor<'static>) -> Result<()> {
        at.check_rows()?;
        match *node {
            Node::Shape(shape) if self.task.counts() => {
                shape
                    .rank()
                    .map_or(Ok(()), |rank| at.row_axes(rank).map(drop))?;
                shape.first_size().map_or(Ok(()), |rows| self.count(rows))
            }
            Node::Record(record) => self.visit_record(record, at),
            Node::Sequence(entries) if at.has_entries() => {
                self.seen.entries = Some(entries.count());
                Ok(())
            }
            node => {
                check_vec(node, at)?;
                node.try_values(Order::ByKey, |step, child| {
                    self.visit(child, at.content())
                        .map_err(|error| step.locate(error))
                })
            }
        }
    }

    #[inline(always)]
    fn visit_record(&mut self, record: RecordRef<'_>, at: DimCursor<'static>) -> Result<()> {
        if let Some(batcher) = record.info.batcher {
            return if self.task.counts() {
                self.count((batcher.len)(record.value)?)
            } else {
                Ok(())
            };
        }
        let outer = at.starts_rows().then(|| std::mem::take(&mut self.seen));
        for index in 0..record.fields().len() {
            let visited = self.visit(record.value.__child(index), at.field(record.variant, index));
            visited.map_err(|error| Step::Field(record, index).locate(error))?;
        }
        match outer.map(|outer| std::mem::replace(&mut self.seen, outer)) {
            Some(SeenOfDim {
                has_tensor: false,
                entries: Some(entries),
            }) => self
                .count_entries(entries)
                .map_err(|error| error.in_type(&record.declaration().name)),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn visit_tensor(&mut self, dims: &[usize], at: DimCursor<'static>) -> Result<()> {
        self.seen.has_tensor |= at.has_rows_by_pattern();
        if !self.task.counts() {
            return Ok(());
        }
        let axis = match at.plain_row_axis(dims.len()) {
            None => at.row_axes(dims.len())?.first().copied(),
            plain => plain,
        };
        axis.map_or(Ok(()), |axis| self.count(dims[axis]))
    }

    fn count_entries(&mut self, entries: usize) -> Result<()> {
        match self.task {
            RowTask::CheckType => Ok(()),
            RowTask::CheckItem if entries == 1 => Ok(()),
            RowTask::CheckItem => {
                let expected =
                    "one entry in an item, where a `len` is the rows and no tensor has them";
                Err(Error::mismatch(ErrorKind::Shape, expected, entries)
                    .hint("`batch::concat` joins batches"))
            }
            _ => self
                .count(entries)
                .map_err(|error| error.hint("that is the length of its `Vec` with `len`")),
        }
    }

    #[inline(always)]
    fn count(&mut self, found: usize) -> Result<()> {
        match self.rows.replace(found) {
            Some(rows) if rows != found => Err(self.wrong_count(rows, found)),
            None if self.task == RowTask::FindFirst => Err(Error::new(ErrorKind::Other, "")),
            _ => Ok(()),
        }
    }

    #[cold]
    fn wrong_count(&self, rows: usize, found: usize) -> Error {
        let stopped = Self::run(self.root.0, self.root.1, RowTask::FindFirst).err();
        let first = stopped.map_or_else(Path::default, |error| error.path().clone());
        Error::mismatch(
            ErrorKind::Shape,
            format_args!("{rows} rows, as in {}", first.brief("")),
            found,
        )
    }
}

/// Fails for a `Vec` that holds statics and no tensor, and does not say whether they belong to the rows.
#[inline]
fn check_vec(items: Node<'_>, at: DimCursor<'_>) -> Result<()> {
    let Some(loose) = at.loose_vec() else {
        return Ok(());
    };
    let mut has_static = false;
    let has_tensor = find_tensor(items, &mut has_static).is_err();
    if loose.may_hold_tensors && (has_tensor || !has_static) {
        Ok(())
    } else {
        Err(loose.refusal.clone())
    }
}

/// Stops at the first tensor, and notes any static or variant before it.
fn find_tensor(node: Node<'_>, has_static: &mut bool) -> Result<(), ()> {
    match node {
        Node::Leaf(_) | Node::Shape(_) => return Err(()),
        Node::Static(..) => *has_static = true,
        Node::Record(record) => *has_static |= record.declaration().is_enum,
        _ => {}
    }
    node.try_children(Order::Any, |_, child| find_tensor(child, has_static))
}
