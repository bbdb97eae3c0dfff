//! What Arrow's nested types have in common, so that other modules need not list them.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, FieldRef, Fields};

/// The field of the items of any kind of list. A map is a list of pairs.
pub(super) fn item_field(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::Map(item, _) => Some(item),
        _ => None,
    }
}

/// Which of a map's two fields has the keys. The names vary with the writer; the order is fixed,
/// unless the names say otherwise.
pub(super) fn key_position(pair: &Fields) -> usize {
    usize::from(pair[1].name() == "key")
}

/// Where each list lies among the items of all.
pub(super) enum Offsets {
    Fixed(usize),
    Small(OffsetBuffer<i32>),
    Large(OffsetBuffer<i64>),
}

impl Offsets {
    /// The offsets and the items of a list or a map. A list view has no offsets of this kind.
    pub(super) fn of(array: &dyn Array) -> Option<(Self, &dyn Array)> {
        Some(match array.data_type() {
            DataType::List(_) => {
                let list = array.as_list();
                (Self::Small(list.offsets().clone()), list.values().as_ref())
            }
            DataType::LargeList(_) => {
                let list = array.as_list();
                (Self::Large(list.offsets().clone()), list.values().as_ref())
            }
            DataType::Map(..) => {
                let map = array.as_map();
                (Self::Small(map.offsets().clone()), map.entries())
            }
            &DataType::FixedSizeList(_, size) => {
                let items = array.as_fixed_size_list().values();
                (Self::Fixed(size as usize), items.as_ref())
            }
            _ => return None,
        })
    }

    /// Where a list starts in the array of items. A slice of lists still has the items of all.
    #[inline]
    pub(super) fn start(&self, list: usize) -> usize {
        match self {
            Self::Fixed(size) => list * size,
            Self::Small(offsets) => offsets[list] as usize,
            Self::Large(offsets) => offsets[list] as usize,
        }
    }

    /// The items of adjacent lists, counted from the first list's.
    #[inline]
    pub(super) fn span(&self, lists: &Range<usize>) -> Range<usize> {
        let first = self.start(0);
        self.start(lists.start) - first..self.start(lists.end) - first
    }

    /// The [`span`](Self::span) of one list.
    #[inline]
    pub(super) fn at(&self, list: usize) -> Range<usize> {
        self.span(&(list..list + 1))
    }
}
