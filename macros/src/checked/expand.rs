//! The new body of a checked function: check the arguments, run the old body, check its result.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, ItemFn, ReturnType, Type, parse_quote};

use super::doubts;
use super::model::{Argument, Model};
use crate::attr::FieldAttrs;
use crate::declaration::{Head, Member, Sizes};
use crate::names;
use crate::pattern::AxisKind;
use crate::requirements::{Needs, Requirement, requirements};
use crate::tokens::{ends, generated_at, mentions, number, relocate, trait_item};

pub fn body(model: &Model, function: &ItemFn, locals: &[Ident], is_sound: bool) -> Block {
    let cx = Context {
        model,
        function,
        sizes: Sizes::new(&model.all_attrs(), None),
    };
    let private = &model.private;
    let signature = cx.signature();
    let own_sizes = cx.sizes.own.iter().map(|(expression, _)| {
        quote_spanned!(generated_at(expression.span())=> __p::OwnSize::size(&(#expression)))
    });
    let given = model.arguments.iter().map(
        |Argument {
             ident, ty, attrs, ..
         }| cx.given(quote!(&#ident), attrs, ty),
    );
    let values = cx
        .sizes
        .value_ranges(&model.argument_attrs(), TokenStream::clone);
    let enter = cx.or_fail(&quote! {
        __p::Call::enter(const { &#signature }, &[#(#given),*], __sizes, &[#(#values),*])
    });
    let locals = locals.iter().map(|local| {
        let slot = cx.sizes.slot(local);
        let size = cx.or_fail(&quote!(__call.size(#slot)));
        quote!(let #local = #size; let _ = &#local;)
    });
    let doubts =
        is_sound.then(|| doubts::checks(model, function, &cx.nameable(), &cx.sizes.dim_names));
    let statements = &function.block.stmts;
    let old_body = quote!({ #(#statements)* });
    let rest = if model.result_attrs().is_empty() {
        old_body
    } else {
        cx.with_checked_result(&old_body)
    };
    let statements = quote! {
        use #private as __p;
        #doubts
        let __sizes: &[::core::option::Option<::core::primitive::usize>] = &[#(#own_sizes),*];
        let __call = #enter;
        #(#locals)*
        #rest
    };
    // Verbatim, as parsing would lose the invisible groups of a `macro_rules!`.
    let verbatim = syn::Stmt::Expr(syn::Expr::Verbatim(statements), None);
    Block {
        brace_token: function.block.brace_token,
        stmts: vec![verbatim],
    }
}

struct Context<'a> {
    model: &'a Model,
    function: &'a ItemFn,
    sizes: Sizes<'a>,
}

impl Context<'_> {
    fn signature(&self) -> TokenStream {
        let head = Head {
            name: names::text(&self.function.sig.ident),
            ..Head::default()
        };
        let member = |name, attrs| Member {
            name,
            stored: None,
            attrs,
        };
        let arguments = self
            .model
            .arguments
            .iter()
            .map(|argument| member(&argument.name, &argument.attrs));
        let arguments = self
            .sizes
            .declaration(&head, &[(String::new(), arguments.collect())]);
        let parts = self
            .model
            .results
            .iter()
            .filter_map(|part| Some(member(&part.name, part.attrs.as_ref()?)));
        let result = self
            .sizes
            .declaration(&head, &[(String::new(), parts.collect())]);
        let origins = self.sizes.dim_names.iter().map(|name| self.origin(name));
        quote!(__p::FnAttributes { arguments: #arguments, result: #result, origins: &[#(#origins),*] })
    }

    /// Which argument gives a name its size, for the errors of the result.
    fn origin(&self, name: &str) -> String {
        let has_name = |argument: &&Argument| {
            argument
                .certain_uses()
                .iter()
                .any(|(own, _)| names::is(own, name))
        };
        let Some(Argument {
            name: argument,
            attrs,
            ..
        }) = self.model.arguments.iter().find(has_name)
        else {
            return "the arguments".into();
        };
        let mut before_any_group = attrs
            .axes()
            .iter()
            .take_while(|axis| !matches!(axis.kind, AxisKind::Rest(_)));
        match before_any_group.position(|axis| axis.kind.is_named(name)) {
            Some(axis) => format!("`{argument}`, axis {axis}"),
            None if attrs.has_len(name) => format!("the length of `{argument}`"),
            None => format!("`{argument}`"),
        }
    }

    /// The runtime's `Given` for a reference to a value, which the compiler holds to the attributes.
    fn given(&self, reference: TokenStream, attrs: &FieldAttrs, ty: impl ToTokens) -> TokenStream {
        let generics = &self.function.sig.generics;
        let is_parameter = |ident: &Ident| generics.type_params().any(|own| own.ident == *ident);
        let is_generic = mentions(&ty, &|ident| ident == "impl" || is_parameter(ident));
        let mut markers = Vec::new();
        for Requirement { marker, span, kind } in requirements(attrs, false) {
            // The signature has no such bound on its parameters, so the call checks it instead.
            if !(is_generic && kind == Needs::Elements) {
                markers.push(relocate(quote!(<_ as #marker>::HOLDS), span));
            }
        }
        let span = if ty.to_token_stream().is_empty() {
            reference.span()
        } else {
            ty.span()
        };
        let call = relocate(quote!(__p::Argument::given_as), span);
        let reference = relocate(reference, span);
        quote!(#call(#reference, &[#(#markers),*]))
    }

    fn returned(&self) -> Type {
        match &self.function.sig.output {
            ReturnType::Type(_, ty) => Type::clone(ty),
            ReturnType::Default => parse_quote!(()),
        }
    }

    /// The return type, where an expression can name it.
    fn nameable(&self) -> Type {
        let mut ty = self.returned();
        InferImplTrait.visit_type_mut(&mut ty);
        ty
    }

    /// A call of `<Returned as Outcome>::item`, with the span of the return type.
    fn outcome(&self, item: &str, argument: &TokenStream) -> TokenStream {
        let ty = self.nameable();
        let function = trait_item(&ty, &quote!(__p::CheckedReturn), item);
        let (_, last) = ends(&ty);
        let arguments = quote_spanned!(last=> (#argument));
        quote!(#function #arguments)
    }

    /// The value of a `Result` of ours, or a return with its error.
    fn or_fail(&self, result: &TokenStream) -> TokenStream {
        let failed = self.outcome("failed", &quote!(__error));
        quote! {
            match #result {
                ::core::result::Result::Ok(__value) => __value,
                ::core::result::Result::Err(__error) => return #failed,
            }
        }
    }

    /// Runs the body as a closure or an async block, so that an early `return` is checked too.
    fn with_checked_result(&self, body: &TokenStream) -> TokenStream {
        let ty = self.nameable();
        let run = if self.function.sig.asyncness.is_some() {
            // A block cannot declare its type, so a return that never happens gives it.
            quote! {
                async move {
                    if let ::core::option::Option::Some(__never) = ::core::option::Option::None::<#ty> {
                        return __never;
                    }
                    #body
                }
                .await
            }
        } else {
            quote!(__p::run_body(|| -> #ty #body))
        };
        let results = &self.model.results;
        let parts: Vec<Ident> = (0..results.len())
            .map(|index| format_ident!("__part_{index}"))
            .collect();
        let pattern = if self.model.is_tuple {
            quote!((#(#parts,)*))
        } else {
            quote!(#(#parts)*)
        };
        let checked = results
            .iter()
            .zip(&parts)
            .filter_map(|(result, part)| Some((result.attrs.as_ref()?, part)));
        let given = checked.map(|(attrs, part)| self.given(quote!(#part), attrs, self.returned()));
        let values = self
            .sizes
            .value_ranges(&self.model.result_attrs(), TokenStream::clone);
        let count = number(values.len());
        let leave = self.or_fail(&quote!(__call.leave(&[#(#given),*], __sizes, &__values)));
        let value = self.outcome("value", &quote!(&__result));
        quote! {
            let __values: [__p::ValueRange; #count] = [#(#values),*];
            let __result = #run;
            if let ::core::option::Option::Some(#pattern) = #value {
                #leave
            }
            __result
        }
    }
}

struct InferImplTrait;

impl VisitMut for InferImplTrait {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
