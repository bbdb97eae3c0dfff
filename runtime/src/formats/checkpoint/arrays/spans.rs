//! Reading elements out of an archive's members.

use std::io::Read;
use std::sync::{Mutex, PoisonError};

use crc32fast::Hasher;
use extype::reflect::write_tensor;
use extype::{DType, DynTensor, Result};

use super::archive::{Archive, SummingReader, skip};
use super::layout::swap_bytes;
use super::{spec_of, unreadable};

/// Neighbouring elements in one member.
pub(crate) struct MemberSpan {
    pub(crate) member: usize,
    /// From the start of the member, in bytes.
    pub(crate) offset: u64,
    pub(crate) dtype: DType,
    pub(crate) count: usize,
    pub(crate) is_big_endian: bool,
}

/// The checksum of some bytes of the file.
struct PieceSum {
    start: u64,
    end: u64,
    sum: Hasher,
}

impl PieceSum {
    fn new(start: u64, bytes: &[u8]) -> Self {
        let mut sum = Hasher::new();
        sum.update(bytes);
        Self {
            start,
            end: start + bytes.len() as u64,
            sum,
        }
    }
}

impl Archive<'_> {
    /// Where a span is in the file, if it can be used as it lies. Bools cannot: NumPy and PyTorch
    /// take any byte but 0 for true.
    fn offset_of(&self, span: &MemberSpan) -> Option<u64> {
        let start = self.members[span.member].start?;
        (!span.is_big_endian && span.dtype != DType::Bool).then_some(start + span.offset)
    }

    /// Each span as a tensor of one axis, with its member verified. Those that can be used as they
    /// lie share one buffer.
    pub(crate) fn read_spans(&self, spans: &[MemberSpan]) -> Result<Vec<DynTensor>> {
        let mut plain = Vec::new();
        for span in spans {
            if let Some(offset) = self.offset_of(span) {
                plain.push((offset, spec_of(span.dtype, &[span.count])?));
            }
        }
        let sums = Mutex::new(Vec::new());
        let add_sum = |start, bytes: &[u8]| {
            let piece = PieceSum::new(start, bytes);
            sums.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(piece);
        };
        let read = if spans
            .iter()
            .any(|span| self.members[span.member].needs_verifying())
        {
            self.input.tensors_inspected(&plain, add_sum)?
        } else {
            self.input.tensors(&plain)?
        };
        let mut sums = sums.into_inner().unwrap_or_else(PoisonError::into_inner);
        sums.sort_by_key(|piece| piece.start);

        let mut read = read.into_iter();
        let finish = |span: &MemberSpan| match self.offset_of(span).and_then(|_| read.next()) {
            Some(tensor) => self.verify_with(span.member, &sums).map(|()| tensor),
            None => self.decode(span),
        };
        spans.iter().map(finish).collect()
    }

    /// Verifies a member that is not compressed. Only the bytes that `sums` lack are read.
    fn verify_with(&self, index: usize, sums: &[PieceSum]) -> Result<()> {
        let member = &self.members[index];
        let Some(mut position) = member.start.filter(|_| member.needs_verifying()) else {
            return Ok(());
        };
        let end = position + member.size;
        let add_range = |sum: &mut Hasher, start: u64, end: u64| match end - start {
            0 => Ok(()),
            len => skip(SummingReader(&mut self.input_at(start)?.take(len), sum)),
        };
        let mut sum = Hasher::new();
        let first = sums.partition_point(|piece| piece.start < position);
        for piece in sums[first..].iter().take_while(|piece| piece.end <= end) {
            // Views of two dtypes can overlap.
            if piece.start >= position {
                add_range(&mut sum, position, piece.start)?;
                sum.combine(&piece.sum);
                position = piece.end;
            }
        }
        add_range(&mut sum, position, end)?;
        member.verify(sum)
    }

    fn decode(&self, span: &MemberSpan) -> Result<DynTensor> {
        write_tensor(span.dtype, &[span.count], |bytes| {
            if let Some(start) = self.members[span.member]
                .start
                .map(|start| start + span.offset)
            {
                self.input_at(start)?
                    .read_exact(bytes)
                    .map_err(unreadable)?;
                self.verify_with(span.member, &[PieceSum::new(start, bytes)])?;
            } else {
                self.read(span.member, |from| {
                    skip(from.take(span.offset))?;
                    from.read_exact(bytes).map_err(unreadable)
                })?;
            }
            if span.dtype == DType::Bool {
                bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            } else if span.is_big_endian {
                swap_bytes(bytes, span.dtype);
            }
            Ok(())
        })
    }

    pub(crate) fn read_span(&self, span: MemberSpan) -> Result<DynTensor> {
        Ok(self.read_spans(&[span])?.swap_remove(0))
    }
}
