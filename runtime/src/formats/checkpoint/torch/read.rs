//! Reading views out of their storages.

use extype::reflect::{Entry, Input};
use extype::{DType, DynTensor, Result};

use super::super::arrays::{Archive, MemberSpan, gather};
use super::entries::{self, LocatedView};
use super::pickle::Pickle;
use super::storages::Storages;
use super::view::StorageView;

pub(crate) struct TorchFile<'a> {
    storages: Storages<'a>,
    /// By entry.
    views: Vec<Option<LocatedView>>,
}

/// Spans in this order ascend in each storage.
fn order(span: &MemberSpan) -> (usize, DType, u64) {
    (span.member, span.dtype, span.offset)
}

/// How many elements after the start of `outer` the other starts.
fn distance(outer: &MemberSpan, inner: &MemberSpan) -> usize {
    (inner.offset - outer.offset) as usize / outer.dtype.size_in_bytes().unwrap_or(1)
}

impl<'a> TorchFile<'a> {
    pub(crate) fn of_archive(archive: Archive<'a>) -> Result<(Vec<Entry>, Self)> {
        Storages::of_archive(archive).and_then(Self::list)
    }

    pub(crate) fn of_legacy(input: Input<'a>) -> Result<(Vec<Entry>, Self)> {
        Storages::of_legacy(input).and_then(Self::list)
    }

    fn list((pickle, storages): (Pickle, Storages<'a>)) -> Result<(Vec<Entry>, Self)> {
        let (entries, views) = entries::list(&pickle, &storages)?.into_iter().unzip();
        Ok((entries, Self { storages, views }))
    }

    /// Reads the tensors at these positions among the entries. Those that lie row-major share one
    /// buffer, and where they overlap in their storage they do so in memory.
    pub(crate) fn read(&self, positions: &[usize]) -> Result<Vec<DynTensor>> {
        let archive = &self.storages.archive;
        let wanted = || {
            positions
                .iter()
                .filter_map(|&position| self.views[position].as_ref())
        };
        let is_shared = |view: &StorageView| view.is_contiguous() && !view.is_empty();
        let shared = wanted().filter(|(_, view)| is_shared(view));
        let spans = self.joined(shared.map(|located| self.span_of(located)).collect());
        let read = archive.read_spans(&spans)?;
        let tensor_of = |located: &LocatedView| {
            let (_, view) = located;
            let own = self.span_of(located);
            let flat = if is_shared(view) {
                let at = spans.partition_point(|span| order(span) <= order(&own)) - 1;
                let start = distance(&spans[at], &own);
                read[at].slice(start..start + own.count)
            } else {
                gather(
                    &archive.read_span(own)?,
                    view.width(),
                    &view.dims,
                    &view.strides,
                )
            };
            flat?.reshape(&view.dims)
        };
        wanted().map(tensor_of).collect()
    }

    fn span_of(&self, (member, view): &LocatedView) -> MemberSpan {
        let elements = view.span();
        MemberSpan {
            member: *member,
            offset: elements.start as u64 * view.width() as u64,
            dtype: view.dtype(),
            count: elements.len(),
            is_big_endian: self.storages.is_big_endian,
        }
    }

    /// The spans in order, with one in place of those that overlap.
    fn joined(&self, mut spans: Vec<MemberSpan>) -> Vec<MemberSpan> {
        spans.sort_by_key(order);
        spans.dedup_by(|next, span| {
            // A storage that is compressed is read from its start, so that is done once.
            let is_compressed = self.storages.archive.members[span.member].start.is_none();
            let joins = (next.member, next.dtype) == (span.member, span.dtype)
                && (is_compressed || distance(span, next) < span.count);
            if joins {
                span.count = span.count.max(distance(span, next) + next.count);
            }
            joins
        });
        spans
    }
}
