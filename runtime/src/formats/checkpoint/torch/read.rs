//! Reading views out of their storages.

use std::io::{self, Read};
use std::ops::Range;

use extype::reflect::{Entry, Input, write_tensor};
use extype::{DType, DynTensor, Result};

use super::super::arrays::{Archive, gather, spec_of, swap_bytes, unreadable};
use super::entries::{self, Located};
use super::pickle::Pickle;
use super::storages::Storages;
use super::view::View;

pub(crate) struct Tensors<'a> {
    container: Container<'a>,
    storages: Storages,
    /// By entry.
    views: Vec<Option<Located>>,
}

enum Container<'a> {
    Legacy(Input<'a>),
    Zip(Archive<'a>),
}

/// Neighbouring elements of a storage, which are read as one.
struct Run {
    storage: usize,
    dtype: DType,
    elements: Range<usize>,
}

impl Run {
    fn of((storage, view): &Located) -> Self {
        Self {
            storage: *storage,
            dtype: view.dtype(),
            elements: view.span(),
        }
    }

    /// From the start of the storage, in bytes.
    fn offset(&self) -> u64 {
        self.elements.start as u64 * self.dtype.size_in_bytes().unwrap_or(1) as u64
    }

    /// Runs in this order ascend in the file.
    fn order(&self) -> (usize, DType, usize) {
        (self.storage, self.dtype, self.elements.start)
    }
}

impl<'a> Tensors<'a> {
    pub(crate) fn of_archive(archive: Archive<'a>) -> Result<(Vec<Entry>, Self)> {
        let (pickle, storages) = Storages::of_archive(&archive)?;
        Self::list(&pickle, storages, Container::Zip(archive))
    }

    pub(crate) fn of_legacy(input: Input<'a>) -> Result<(Vec<Entry>, Self)> {
        let (pickle, storages) = Storages::of_legacy(&input)?;
        Self::list(&pickle, storages, Container::Legacy(input))
    }

    fn list(
        pickle: &Pickle,
        storages: Storages,
        container: Container<'a>,
    ) -> Result<(Vec<Entry>, Self)> {
        let (entries, views) = entries::list(pickle, &storages)?.into_iter().unzip();
        Ok((
            entries,
            Self {
                container,
                storages,
                views,
            },
        ))
    }

    /// Reads the tensors at these positions among the entries. Those that lie row-major share one buffer,
    /// and where they overlap in their storage they do so in memory.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let wanted: Vec<&Located> = positions
            .iter()
            .filter_map(|&position| self.views[position].as_ref())
            .collect();
        let is_shared = |view: &View| view.is_contiguous() && !view.is_empty();
        let runs = self.merged(
            wanted
                .iter()
                .filter(|(_, view)| is_shared(view))
                .map(|located| Run::of(located)),
        );
        let read = self.read_runs(&runs)?;
        let tensor_of = |located: &Located| {
            let (_, view) = located;
            if !is_shared(view) {
                return self.gathered(located);
            }
            let own = Run::of(located);
            let at = runs.partition_point(|run| run.order() <= own.order()) - 1;
            let start = own.elements.start - runs[at].elements.start;
            read[at]
                .slice(start..start + own.elements.len())?
                .reshape(&view.dims)
        };
        wanted.into_iter().map(tensor_of).collect()
    }

    fn merged(&self, runs: impl Iterator<Item = Run>) -> Vec<Run> {
        let mut runs: Vec<Run> = runs.collect();
        runs.sort_by_key(Run::order);
        runs.dedup_by(|next, run| {
            // A storage that is decoded is read from its start, so that is done once.
            let is_decoded = self.offset_of(run).is_none();
            let joins = (next.storage, next.dtype) == (run.storage, run.dtype)
                && (is_decoded || next.elements.start < run.elements.end);
            if joins {
                run.elements.end = run.elements.end.max(next.elements.end);
            }
            joins
        });
        runs
    }

    /// Where a run is in the file, if it can be used as it lies.
    fn offset_of(&self, run: &Run) -> Option<u64> {
        let start = self.storages.all[run.storage]
            .start
            .filter(|_| !self.storages.is_big_endian)?;
        Some(start + run.offset())
    }

    fn read_runs(&self, runs: &[Run]) -> Result<Vec<DynTensor>> {
        let mut plain = Vec::new();
        for run in runs {
            if let Some(offset) = self.offset_of(run) {
                plain.push((offset, spec_of(run.dtype, &[run.elements.len()])?));
            }
        }
        let (Container::Legacy(input) | Container::Zip(Archive { input, .. })) = &self.container;
        let mut plain = input.tensors(&plain)?.into_iter();
        // The older format has only plain storages.
        let Container::Zip(archive) = &self.container else {
            return Ok(plain.collect());
        };
        let mut tensors = Vec::with_capacity(runs.len());
        for run in runs {
            if self.offset_of(run).is_some() {
                tensors.extend(plain.next());
            } else {
                tensors.push(self.decode(archive, run)?);
            }
        }
        Ok(tensors)
    }

    fn decode(&self, archive: &Archive<'_>, run: &Run) -> Result<DynTensor> {
        write_tensor(run.dtype, &[run.elements.len()], |bytes| {
            archive.read(self.storages.all[run.storage].member, false, |from| {
                io::copy(&mut from.take(run.offset()), &mut io::sink()).map_err(unreadable)?;
                from.read_exact(bytes).map_err(unreadable)
            })?;
            if self.storages.is_big_endian {
                swap_bytes(bytes, run.dtype);
            }
            Ok(())
        })
    }

    fn gathered(&self, located: &Located) -> Result<DynTensor> {
        let (_, view) = located;
        let source = self.read_runs(&[Run::of(located)])?.swap_remove(0);
        write_tensor(view.dtype(), &view.dims, |bytes| {
            gather(
                source.as_bytes().unwrap_or_default(),
                view.width(),
                &view.dims,
                &view.strides,
                bytes,
            );
            Ok(())
        })
    }
}
