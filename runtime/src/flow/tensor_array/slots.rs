//! The slots of an array, in pages that exist only where something was written or read.

use std::sync::Arc;

use foldhash::HashMap;

/// Slots in a page: the bits of a `u64`.
const PAGE: usize = 64;

// Any other mark is a position in the page's values.
const UNWRITTEN: u8 = u8::MAX;
const READ_AS_ZEROS: u8 = u8::MAX - 1;
const CLEARED: u8 = u8::MAX - 2;

/// A page's values, in the order of writing. They are shared so that a stack can copy from them without
/// the array's lock; a page that changes meanwhile gets its own list.
pub(super) type PageValues<T> = Arc<Vec<Option<T>>>;

/// What one slot holds.
pub(super) enum SlotContent<'a, T> {
    Unwritten,
    /// It was read while unwritten, and so cannot be written any more.
    Zeros,
    Cleared,
    Held(&'a PageValues<T>, u8),
}

struct Page<T> {
    marks: [u8; PAGE],
    /// A bit for each slot that holds a value.
    held: u64,
    /// `None` while no slot holds one.
    values: Option<PageValues<T>>,
}

pub(super) struct PagedSlots<T> {
    pages: Vec<Page<T>>,
    /// From `index / PAGE` to a position in `pages`.
    directory: HashMap<usize, usize>,
    /// The entry of the directory that was used last; neighbouring slots need no look-up.
    recent: Option<(usize, usize)>,
    /// How many slots are not `Unwritten`.
    used: usize,
    /// One past the highest of them.
    end: usize,
}

impl<T> Default for PagedSlots<T> {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            directory: HashMap::default(),
            recent: None,
            used: 0,
            end: 0,
        }
    }
}

impl<T: Clone> PagedSlots<T> {
    pub(super) fn used(&self) -> usize {
        self.used
    }

    pub(super) fn end(&self) -> usize {
        self.end
    }

    #[inline]
    fn find(&mut self, index: usize) -> Option<usize> {
        let number = index / PAGE;
        if self.recent.is_none_or(|(recent, _)| recent != number) {
            self.recent = Some((number, *self.directory.get(&number)?));
        }
        self.recent.map(|(_, position)| position)
    }

    #[inline]
    fn page(&mut self, index: usize) -> &mut Page<T> {
        let position = self
            .find(index)
            .unwrap_or_else(|| self.add_page(index / PAGE));
        &mut self.pages[position]
    }

    #[cold]
    fn add_page(&mut self, number: usize) -> usize {
        // After a full page, expect another; scattered writes get only the room that they use.
        let dense = self.pages.last().is_some_and(|page| page.held == u64::MAX);
        let values = dense.then(|| Arc::new(Vec::with_capacity(PAGE)));
        self.pages.push(Page {
            marks: [UNWRITTEN; PAGE],
            held: 0,
            values,
        });
        self.directory.insert(number, self.pages.len() - 1);
        self.pages.len() - 1
    }

    #[inline]
    pub(super) fn get(&mut self, index: usize) -> SlotContent<'_, T> {
        let Some(position) = self.find(index) else {
            return SlotContent::Unwritten;
        };
        let page = &self.pages[position];
        match (page.marks[index % PAGE], &page.values) {
            (UNWRITTEN, _) => SlotContent::Unwritten,
            (READ_AS_ZEROS, _) => SlotContent::Zeros,
            (CLEARED, _) | (_, None) => SlotContent::Cleared,
            (position, Some(values)) => SlotContent::Held(values, position),
        }
    }

    /// Fills an unwritten slot.
    #[inline]
    pub(super) fn put(&mut self, index: usize, value: T) {
        let page = self.page(index);
        let values = Arc::make_mut(
            page.values
                .get_or_insert_with(|| Arc::new(Vec::with_capacity(1))),
        );
        page.marks[index % PAGE] = values.len() as u8;
        page.held |= 1 << (index % PAGE);
        values.push(Some(value));
        self.count(index);
    }

    #[inline]
    fn count(&mut self, index: usize) {
        self.used += 1;
        self.end = self.end.max(index + 1);
    }

    /// Clears a slot that holds a value, and gives that.
    pub(super) fn take(&mut self, index: usize) -> Option<T> {
        let page = self.page(index);
        let position = usize::from(page.marks[index % PAGE]);
        let value = Arc::make_mut(page.values.as_mut()?)
            .get_mut(position)?
            .take();
        page.marks[index % PAGE] = CLEARED;
        page.held &= !(1 << (index % PAGE));
        page.release(&[]);
        value
    }

    /// Records that these slots were read, and clears them if asked.
    pub(super) fn mark_read(&mut self, indices: impl Iterator<Item = usize>, clear: bool) {
        let mut indices = indices.peekable();
        let mut emptied = Vec::new();
        while let Some(index) = indices.next() {
            let page = self.page(index);
            let mark = page.marks[index % PAGE];
            if clear {
                page.marks[index % PAGE] = CLEARED;
                page.held &= !(1 << (index % PAGE));
                if mark < CLEARED {
                    emptied.push(mark);
                }
            } else if mark == UNWRITTEN {
                page.marks[index % PAGE] = READ_AS_ZEROS;
            }
            if indices
                .peek()
                .is_none_or(|next| next / PAGE != index / PAGE)
            {
                page.release(&emptied);
                emptied.clear();
            }
            if mark == UNWRITTEN {
                self.count(index);
            }
        }
    }
}

impl<T: Clone> Page<T> {
    /// Drops the values at these positions, or the whole list if no slot holds one any more.
    fn release(&mut self, positions: &[u8]) {
        match &mut self.values {
            _ if self.held == 0 => self.values = None,
            Some(values) if !positions.is_empty() => {
                let values = Arc::make_mut(values);
                positions
                    .iter()
                    .for_each(|&position| values[usize::from(position)] = None);
            }
            _ => {}
        }
    }
}
