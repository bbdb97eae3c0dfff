use crate::base::error::{Result, bail};

/// How a [`Padder`](crate::Padder) pads one dim: on which side, and to what length. By default that
/// is the length of the longest item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Pad {
    pub(crate) in_front: bool,
    pub(crate) length: Option<usize>,
    multiple: Option<usize>,
}

impl Pad {
    /// Puts the padding before the elements.
    pub fn left() -> Self {
        Self {
            in_front: true,
            length: None,
            multiple: None,
        }
    }

    /// Puts the padding after the elements.
    pub fn right() -> Self {
        Self {
            in_front: false,
            length: None,
            multiple: None,
        }
    }

    /// Pads to this length. A longer item is an error: nothing is cut off.
    pub fn length(self, length: usize) -> Self {
        Self {
            length: Some(length),
            ..self
        }
    }

    /// Rounds the padded length up to a multiple of this, also one that `length` gives.
    pub fn multiple_of(self, multiple: usize) -> Self {
        Self {
            multiple: Some(multiple),
            ..self
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        if self.multiple == Some(0) {
            bail!(
                Invalid,
                "expected a multiple of at least 1 to pad to, found 0"
            );
        }
        Ok(())
    }

    /// The padded size, where no item is longer than `length` and the longest has `largest`.
    pub(crate) fn size_from(self, largest: usize) -> usize {
        let size = self.length.unwrap_or(largest);
        size.checked_next_multiple_of(self.multiple.unwrap_or(1))
            .unwrap_or(usize::MAX)
    }
}
