//! Impls for a type that was refused, so that the types which hold it do not fail as well.
//!
//! They come with a compile error, so they never run.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::Model;

pub fn impls(model: &Model) -> TokenStream {
    let Model {
        ident,
        private,
        generics,
        ..
    } = model;
    let (parameters, arguments, clause) = generics.split_for_impl();
    let declared = clause.iter().flat_map(|clause| &clause.predicates);
    // The `for` keeps the compiler from rejecting the bound where it has no parameters and is false.
    let rest = quote!(#ident #arguments where #(#declared,)* for<'__any> Self: ::core::clone::Clone + 'static);
    quote! {
        const _: () = {
            use #private as __p;

            #[automatically_derived]
            impl #parameters __p::Field for #rest {
                type Spec = __p::AnySpec;
                type SpecInput = __p::AnySpec;
                type SpecOutput = __p::AnySpec;

                const __REACH_0: __p::Reach = __p::Reach::Unknown;

                fn __erased(&self) -> &dyn __p::Read {
                    ::core::unreachable!()
                }

                fn __describe() -> __p::TypeInfo {
                    ::core::unreachable!()
                }

                fn __build<__S: __p::Source>(_: &mut __S, _: &__S::Place) -> __p::Result<Self> {
                    ::core::unreachable!()
                }
            }
        };
    }
}
