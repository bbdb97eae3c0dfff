//! serde's traits for typed specs, ours and derived ones, and for types marked `#[extype(serde)]`.

/// The body of a spec's `Deserialize`.
#[cfg(feature = "serde")]
pub fn deserialize_spec<'de, S: crate::field::TypeSpec, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<S, D::Error> {
    S::__from_checked(serde::Deserialize::deserialize(from)?).map_err(serde::de::Error::custom)
}

/// Implements serde's traits for a spec handle: `[generic parameters] [type] [where predicates]`.
///
/// The feature is tested here, as a `cfg` in generated code would test the user's features.
#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __serde_for_spec {
    ([$($generics:tt)*] [$spec:ty] [$($predicates:tt)*]) => {
        #[automatically_derived]
        impl<$($generics)*> $crate::__private::serde::Serialize for $spec where $($predicates)* {
            fn serialize<__S>(&self, __to: __S) -> ::core::result::Result<__S::Ok, __S::Error>
            where
                __S: $crate::__private::serde::Serializer,
            {
                $crate::__private::serde::Serialize::serialize(&*$crate::__private::Handle::__as_any(self), __to)
            }
        }

        #[automatically_derived]
        impl<'__de, $($generics)*> $crate::__private::serde::Deserialize<'__de> for $spec where $($predicates)* {
            fn deserialize<__D>(__from: __D) -> ::core::result::Result<Self, __D::Error>
            where
                __D: $crate::__private::serde::Deserializer<'__de>,
            {
                $crate::__private::deserialize_spec(__from)
            }
        }
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __serde_for_spec {
    ($($ignored:tt)*) => {};
}

/// Implements serde's traits for a derived type, from the same input as `__serde_for_spec`.
#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __serde_for_value {
    ([$($generics:tt)*] [$ty:ty] [$($predicates:tt)*]) => {
        #[automatically_derived]
        impl<$($generics)*> $crate::__private::serde::Serialize for $ty where $($predicates)* {
            fn serialize<__S>(&self, __to: __S) -> ::core::result::Result<__S::Ok, __S::Error>
            where
                __S: $crate::__private::serde::Serializer,
            {
                $crate::__private::serialize(self, __to)
            }
        }

        #[automatically_derived]
        impl<'__de, $($generics)*> $crate::__private::serde::Deserialize<'__de> for $ty where $($predicates)* {
            fn deserialize<__D>(__from: __D) -> ::core::result::Result<Self, __D::Error>
            where
                __D: $crate::__private::serde::Deserializer<'__de>,
            {
                $crate::__private::deserialize(__from)
            }
        }
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __serde_for_value {
    ($($ignored:tt)*) => {
        ::core::compile_error!(
            "`#[extype(serde)]` needs the feature `serde` of extype, which `json` turns on too"
        );
    };
}
