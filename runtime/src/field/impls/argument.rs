//! What a checked function can take or return: a field, or a borrowed form of one.

use std::marker::PhantomData;

use crate::field::{Field, Given, Read, Slice};

/// `Kind` is inferred. Without it, the impl for every `Field` would overlap with the others.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be checked",
    label = "not a tensor, an extension type or a container of them",
    note = "an argument with attributes is a `Field`, a reference to one, a slice of them, or an `Option` of such",
    note = "the elements of a `Tensor` are of a type such as `f32` or `i64`, and never `usize`"
)]
#[doc(hidden)]
pub trait Argument<Kind> {
    /// The field type that the same attributes would be on.
    type Owned;

    fn given(&self) -> Given<'_>;

    /// [`given`](Self::given), with the `HOLDS` of each marker trait that the attributes require.
    #[inline(always)]
    fn given_as(&self, _: &[PhantomData<Self::Owned>]) -> Given<'_> {
        self.given()
    }
}

pub enum ByValue {}
pub enum AsSlice {}
pub enum AsSliceOfReferences {}
pub struct ByReference<Kind>(PhantomData<Kind>);
pub struct Optional<Kind>(PhantomData<Kind>);

#[diagnostic::do_not_recommend]
impl<T: Field> Argument<ByValue> for T {
    type Owned = T;

    #[inline]
    fn given(&self) -> Given<'_> {
        Given::Value(self.__erased())
    }
}

macro_rules! borrowed_arguments {
    ($($mutability:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl<Kind, A: Argument<Kind>> Argument<ByReference<Kind>> for &$($mutability)? A {
            type Owned = A::Owned;

            #[inline]
            fn given(&self) -> Given<'_> {
                A::given(self)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, Kind, A: ?Sized> Argument<Optional<Kind>> for Option<&'a $($mutability)? A>
        where
            &'a $($mutability)? A: Argument<Kind>,
        {
            type Owned = Option<<&'a $($mutability)? A as Argument<Kind>>::Owned>;

            #[inline]
            fn given(&self) -> Given<'_> {
                self.as_ref().map_or(Given::Absent, Argument::given)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Field> Argument<AsSlice> for &$($mutability)? [T] {
            type Owned = Vec<T>;

            fn given(&self) -> Given<'_> {
                Given::Slice(self)
            }
        }

        impl<T: Field> Slice for &$($mutability)? [T] {
            fn count(&self) -> usize {
                self.len()
            }

            fn item(&self, index: usize) -> &dyn Read {
                self[index].__erased()
            }
        }
    };
}
borrowed_arguments!();
borrowed_arguments!(mut);

#[diagnostic::do_not_recommend]
impl<T: Field> Argument<AsSliceOfReferences> for &[&T] {
    type Owned = Vec<T>;

    fn given(&self) -> Given<'_> {
        // SAFETY: the wrapper is transparent, and the reference keeps its lifetime.
        Given::Slice(unsafe { &*std::ptr::from_ref(self).cast::<References<'_, T>>() })
    }
}

/// A slice of references, under a type of its own so that its impl overlaps with no other.
#[repr(transparent)]
struct References<'a, T>(&'a [&'a T]);

impl<T: Field> Slice for References<'_, T> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn item(&self, index: usize) -> &dyn Read {
        self.0[index].__erased()
    }
}
