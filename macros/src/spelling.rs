//! How a type is spelled, which is all that a macro can know of it.

use syn::{GenericArgument, PathArguments, PathSegment, Type};

/// `Vec<T>` in `std::vec::Vec<T>`.
pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// `K` and `V` in `BTreeMap<K, V>`.
pub fn type_arguments(segment: &PathSegment) -> Vec<&Type> {
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return Vec::new();
    };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

pub fn is_map(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|last| last.ident == "BTreeMap" || last.ident == "HashMap")
}
