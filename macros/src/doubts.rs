//! The checks that need to know a field's type. Each is a constant that calls the runtime, and fails the build.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

use crate::attr::FieldAttrs;
use crate::declaration::widened;
use crate::names;
use crate::pattern::AxisKind;
use crate::tokens::{number, option, relocate};

/// A field, an argument or a part of a result.
pub struct Subject<'a> {
    pub name: &'a str,
    /// An expression for the `Reach` of its type.
    pub reach: TokenStream,
    pub attrs: Option<&'a FieldAttrs>,
    /// Whether its type depends on a parameter.
    pub is_generic: bool,
    pub span: Span,
}

pub fn reach_of(ty: impl ToTokens) -> TokenStream {
    quote!(__p::Probe::<#ty>::REACH)
}

/// An expression that panics with the message unless `condition` holds.
pub fn require(condition: &TokenStream, message: &str, span: Span) -> TokenStream {
    relocate(quote!(__p::require(#condition, #message)), span)
}

impl Subject<'_> {
    /// The checks of its own attributes against its type.
    pub fn attribute_checks(&self) -> Vec<TokenStream> {
        let Some(attrs) = self.attrs else {
            return Vec::new();
        };
        let mut checks = self.tie_checks(attrs);
        checks.extend(self.rank_check(attrs));
        checks.extend(self.pad_check(attrs));
        checks
    }

    fn tie_checks(&self, attrs: &FieldAttrs) -> Vec<TokenStream> {
        // A generic field may have the name with only some of its types.
        let apart = attrs.apart.iter().filter(|_| !self.is_generic);
        let check = |inner: &syn::Ident| {
            let (reach, name) = (&self.reach, names::text(inner));
            let message = format!(
                "the type of `{}` has no dim `{name}`; the left side of a tie is a name from the nested type's own \
                 `shape` or `dims` attributes, and a tensor takes `shape = [..]`",
                self.name
            );
            require(&quote!(#reach.can_tie(#name)), &message, inner.span())
        };
        attrs
            .ties
            .iter()
            .map(|tie| &tie.inner)
            .chain(apart)
            .map(check)
            .collect()
    }

    fn rank_check(&self, attrs: &FieldAttrs) -> Option<TokenStream> {
        let shape = attrs.shape.as_ref()?;
        let axes = shape
            .axes
            .iter()
            .filter(|axis| !matches!(axis.kind, AxisKind::Rest(_)))
            .count();
        let has_rest = axes < shape.axes.len();
        let message = format!(
            "the type of `{}` has a fixed rank, which a pattern of {}{axes} axes cannot meet; write one item for \
             each of its axes, or change the type",
            self.name,
            if has_rest { "at least " } else { "" },
        );
        let (reach, axes) = (&self.reach, number(axes));
        Some(require(
            &quote!(#reach.allows_axes(#axes, #has_rest)),
            &message,
            shape.key,
        ))
    }

    fn pad_check(&self, attrs: &FieldAttrs) -> Option<TokenStream> {
        let (_, pad) = attrs.pad.as_ref()?;
        let (reach, value) = (&self.reach, constant(pad)?);
        let dtype = option(attrs.dtype.as_ref().map(crate::dtype::DType::value));
        Some(relocate(
            quote!(#reach.refuse_pad(#dtype, __p::PadProbe(&#value).read())),
            pad.span(),
        ))
    }

    /// False where its attributes show that it holds no struct.
    pub fn may_be_nested(&self) -> bool {
        self.attrs.is_none_or(|attrs| {
            let holds_leaves = attrs.shape.is_some()
                || attrs.dtype.is_some()
                || attrs.pad.is_some()
                || attrs.values.is_some();
            !holds_leaves && !attrs.opaque
        })
    }

    fn nested(&self, owner: &TokenStream) -> TokenStream {
        let Self { name, reach, .. } = self;
        let settled = self
            .attrs
            .iter()
            .flat_map(|attrs| attrs.inner_names())
            .map(names::text);
        quote!(__p::NestedField { name: #name, reach: #reach, settled: &[#(#settled),*], owner: #owner })
    }

    /// The check that its type has none of its owner's `dim_names`, unless `dims` mentions them.
    pub fn untied_check(&self, owner: &TokenStream, dim_names: &[String]) -> Option<TokenStream> {
        let nested = self.nested(owner);
        (!dim_names.is_empty())
            .then(|| relocate(quote!(#nested.refuse_untied(&[#(#dim_names),*])), self.span))
    }
}

/// The check that no two subjects have rows which `dims` does not mention.
pub fn twin_check(
    subjects: &[&Subject<'_>],
    owner: &TokenStream,
    dim_names: &[String],
    span: Span,
) -> Option<TokenStream> {
    let nested = subjects.iter().map(|subject| subject.nested(owner));
    (subjects.len() > 1).then(|| {
        relocate(
            quote!(__p::refuse_twins(&[#(#nested),*], &[#(#dim_names),*])),
            span,
        )
    })
}

/// The `pad` with a type of its own, if it is a literal or the name of a constant. A call may not be `const`.
fn constant(pad: &Expr) -> Option<TokenStream> {
    match pad {
        Expr::Group(group) => constant(&group.expr),
        Expr::Paren(paren) => constant(&paren.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            constant(&unary.expr).map(|inner| quote!((-#inner)))
        }
        Expr::Lit(literal) => match &literal.lit {
            Lit::Float(float) if float.suffix().is_empty() => {
                Some(quote!((#float as ::core::primitive::f64)))
            }
            Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Str(_) => Some(widened(pad)),
            _ => None,
        },
        Expr::Path(path) => Some(path.to_token_stream()),
        _ => None,
    }
}
