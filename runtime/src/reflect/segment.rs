use super::Static;
use crate::base::error::Error;
use crate::base::path::{OwnedSegment, Path};
use crate::base::scalar::Key;

/// One step of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Segment<'a> {
    /// A field.
    Field {
        /// Its name in Rust.
        name: &'a str,
        /// Its name in files; a flattened field has none.
        key: Option<&'a str>,
    },
    /// An item of a sequence.
    Index(usize),
    /// An entry of a map.
    Key(Static<'a>),
    /// In a spec, every item of a sequence or every other entry of a map.
    Every,
}

impl Path {
    /// The steps from the root.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = Segment<'_>> + ExactSizeIterator {
        self.steps().map(|step| match step {
            OwnedSegment::Field { name, stored } => Segment::Field {
                name,
                key: stored.as_deref(),
            },
            OwnedSegment::Index(index) => Segment::Index(*index),
            OwnedSegment::Key(key) => Segment::Key(Static::of_key(key.as_ref())),
            OwnedSegment::Every => Segment::Every,
        })
    }
}

impl Error {
    /// Puts a step in front of the error's path. A walk calls it at each level, on its way out.
    ///
    /// ```
    /// use extype::reflect::Segment;
    /// use extype::{Error, ErrorKind};
    ///
    /// let error = Error::new(ErrorKind::Format, "expected a number, found text")
    ///     .within(Segment::Index(3))
    ///     .within(Segment::Field { name: "layers", key: Some("h") });
    /// assert_eq!(error.to_string(), "layers[3]: expected a number, found text");
    /// assert_eq!(error.key(), "h.3");
    /// ```
    #[must_use]
    pub fn within(self, segment: Segment<'_>) -> Self {
        self.under(match segment {
            Segment::Field { name, key } => OwnedSegment::Field {
                name: name.into(),
                stored: key.map(Into::into),
            },
            Segment::Index(index) => OwnedSegment::Index(index),
            Segment::Key(key) => OwnedSegment::Key(
                key.to_key()
                    .unwrap_or_else(|| Key::Str(format!("{key:?}").into())),
            ),
            Segment::Every => OwnedSegment::Every,
        })
    }
}
