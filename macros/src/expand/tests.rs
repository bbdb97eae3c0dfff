//! A snapshot of one expansion, so that a change to generated code shows in review.

use std::{env, fs};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/expand/tokens.snapshot");

#[test]
fn the_expansion_matches_its_snapshot() {
    let input = syn::parse_quote! {
        #[extype(validate = Self::validate)]
        pub struct Tokens<T: Element> {
            #[extype(shape = [batch @ .., seq, 2 * {self.heads}], pad = -100, rename = "input_ids")]
            ids: Tensor<T>,
            #[extype(default = 12)]
            heads: usize,
        }
    };
    let expansion = prettyplease::unparse(&syn::parse2(super::derive(&input)).unwrap());
    if env::var_os("SNAPSHOT").is_some_and(|mode| mode == "overwrite") {
        fs::write(SNAPSHOT, &expansion).unwrap();
    }
    let snapshot = fs::read_to_string(SNAPSHOT).unwrap();
    assert!(
        expansion.lines().eq(snapshot.lines()),
        "run with SNAPSHOT=overwrite and read the diff"
    );
}
