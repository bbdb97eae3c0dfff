//! The one error type.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::base::path::{OwnedSegment, Path};
use crate::base::text::{Name, clip};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages quote their parts briefly; this bounds text that comes from elsewhere.
const LONGEST_MESSAGE: usize = 4000;

/// What went wrong: where, what was expected and what was found.
///
/// Its message keeps 4,000 characters after the place, 80 of a quoted value, and 8 segments at each
/// end of a path. Text is cut at a `…`, and a list ends in a count. [`path`](Self::path) is whole.
///
/// ```
/// use extype::{DType, ErrorKind, Tensor, TensorSpec, TypeSpec, shape};
///
/// let spec = TensorSpec::new(DType::I32, shape![_, 3]);
/// let error = spec.check(&Tensor::from([[1, 2]])).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Shape);
/// assert_eq!(error.to_string(), "expected shape [_, 3], found [1, 2]");
/// ```
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    place: Location,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone, Debug, Default)]
struct Location {
    /// What lies outside the value, innermost first: an item, a row, a file.
    contexts: Vec<String>,
    root: Option<Name>,
    path: Path,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A shape or rank does not fit.
    Shape,
    /// A dtype does not fit.
    DType,
    /// A type, length, key, variant or tensor count does not fit.
    Structure,
    /// A static value does not fit.
    Static,
    /// Two specs have no common spec, or a value is outside a signature or a loop invariant.
    Incompatible,
    /// A type's own `validate` function refused the value.
    Validation,
    /// An index is out of range.
    Index,
    /// A `TensorArray` slot was written or read before.
    Occupied,
    /// An earlier read emptied the `TensorArray` slot.
    Cleared,
    /// The result needs a full shape, and there is none.
    UnknownShape,
    /// The `TensorArray` was closed.
    Closed,
    /// An argument is malformed: sizes, splits, lengths, counts or coordinates.
    Invalid,
    /// A size is past a stated limit, or its memory cannot be had.
    Limit,
    /// The operation cannot be done on this type or dtype.
    Unsupported,
    /// Stored data is malformed, or newer than this version reads.
    Format,
    /// Reading or writing a file failed.
    Io,
    /// A file or folder is not there, or a folder holds nothing of the kind asked for.
    NotFound,
    /// Another library, such as candle or ONNX Runtime, failed.
    Backend,
    /// An error of your own, from [`Error::other`].
    Other,
}

impl Error {
    /// Makes an error, for use in a [`Leaf`](crate::Leaf) or a closure of your own.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = clip(message, LONGEST_MESSAGE);
        Self(Box::new(Details {
            kind,
            place: Location::default(),
            message,
            source: None,
        }))
    }

    /// Wraps an error of your own, or a message, for a closure or a trait method that returns ours.
    ///
    /// ```
    /// use std::error::Error as _;
    /// use std::num::ParseIntError;
    /// use extype::{Error, Tensor, control};
    ///
    /// let error = control::map_fn(&Tensor::from(["1", "x"]), |text| {
    ///     Ok(Tensor::scalar(text.as_slice()[0].parse::<i32>().map_err(Error::other)?))
    /// }).unwrap_err();
    /// assert_eq!(error.to_string(), "iteration 1: invalid digit found in string");
    /// assert!(error.source().unwrap().is::<ParseIntError>());
    /// ```
    #[cold]
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = error.into();
        Self::new(ErrorKind::Other, &error).with_source(error)
    }

    /// Keeps `source` as the cause that [`std::error::Error::source`] returns.
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the value or spec the error is. It is empty for the root.
    pub fn path(&self) -> &Path {
        &self.0.place.path
    }

    /// The same place under its names in files and requests, as [`Path::to_dotted`] spells it.
    pub fn key(&self) -> String {
        self.path().to_dotted()
    }

    #[cold]
    pub(crate) fn mismatch(kind: ErrorKind, expected: impl Display, found: impl Display) -> Self {
        Self::new(kind, format_args!("expected {expected}, found {found}"))
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Adds advice to the message.
    #[cold]
    pub(crate) fn hint(mut self, advice: impl Display) -> Self {
        self.0.message += &format!("; {advice}");
        self
    }

    /// Moves the error one step away from the root, on the way out of a walk.
    #[cold]
    pub(crate) fn under(mut self, segment: OwnedSegment) -> Self {
        self.0.place.root = None;
        self.0.place.path.push_front(segment);
        self
    }

    /// Gives a new error its whole path at once.
    #[cold]
    pub(crate) fn at(mut self, path: &Path) -> Self {
        self.0.place.path = path.clone();
        self
    }

    /// For a caller that words the place itself.
    #[cold]
    pub(crate) fn without_path(mut self) -> Self {
        self.0.place.root = None;
        self.at(&Path::default())
    }

    /// Names the type that the path starts from.
    #[cold]
    pub(crate) fn in_type(mut self, name: &Name) -> Self {
        self.0.place.root = (!name.is_empty()).then(|| name.clone());
        self
    }

    /// Puts a place outside the value in front of the message, such as `item 3` or a file's name.
    #[cold]
    #[must_use]
    pub fn context(mut self, context: impl Display) -> Self {
        self.add_context(context);
        self
    }

    #[cold]
    pub(crate) fn add_context(&mut self, context: impl Display) {
        self.0.place.contexts.push(clip(context, LONGEST_MESSAGE));
    }
}

/// Makes the error for a failed action on a file, such as "open the file".
pub(crate) fn cannot(action: &'static str) -> impl Fn(std::io::Error) -> Error {
    move |error| {
        Error::new(kind_of(&error), format_args!("cannot {action}: {error}")).with_source(error)
    }
}

fn kind_of(error: &std::io::Error) -> ErrorKind {
    match error.kind() {
        std::io::ErrorKind::NotFound => ErrorKind::NotFound,
        _ => ErrorKind::Io,
    }
}

/// Returns early with an [`Error`] of the given kind and a formatted message.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+)))
    };
}
pub(crate) use bail;

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.message)
    }
}

// By hand, so that the source is the error itself, which can be downcast, and not its `Arc`.
impl std::error::Error for Details {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for context in self.contexts.iter().rev() {
            write!(f, "{context}: ")?;
        }
        if self.root.is_none() && self.path.is_empty() {
            return Ok(());
        }
        write!(
            f,
            "{}: ",
            self.path.brief(self.root.as_deref().unwrap_or(""))
        )
    }
}

// `unwrap` and `main` print this form, so it is the message and not a dump of fields.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind())
    }
}

/// An error of the kind [`ErrorKind::Io`] or [`ErrorKind::NotFound`], so that `?` works on files
/// in a closure.
impl From<std::io::Error> for Error {
    #[cold]
    fn from(error: std::io::Error) -> Self {
        let kind = kind_of(&error);
        Self::other(error).with_kind(kind)
    }
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
