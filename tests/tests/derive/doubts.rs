//! What settles a doubtful declaration. `compile_errors/doubts` has the errors of those that are not settled.

use std::collections::BTreeMap;

use extype::{ExtensionType, Field, Result, Tensor, TypeSpec, batch, tree};

use crate::zeros;

#[derive(Clone, Debug, ExtensionType)]
struct Mask(#[extype(shape = [batch, seq])] Tensor<f32>);

fn mask(dims: &[usize]) -> Mask {
    Mask::new(zeros(dims)).unwrap()
}

#[allow(dead_code, reason = "compiling them is the test")]
mod settled {
    use super::{ExtensionType, Mask, Result, Tensor};

    #[derive(Clone, ExtensionType)]
    pub struct Tree {
        #[extype(shape = [batch, heads])]
        own: Tensor<f32>,
        left: Option<Box<Tree>>,
        right: Branch,
        heads: Vec<usize>,
    }

    #[derive(Clone, ExtensionType)]
    pub enum Branch {
        End,
        More(Box<Tree>),
    }

    #[derive(Clone, ExtensionType)]
    pub enum Even {
        Zero(Mask),
        Next(Box<Odd>, Box<Even>),
    }

    #[derive(Clone, ExtensionType)]
    pub enum Odd {
        Next(Box<Even>),
    }

    #[derive(Clone, ExtensionType)]
    pub struct HoldsEnumsThatHoldEachOther(
        #[extype(dims(batch, seq))] Odd,
        #[extype(dims(batch, seq = _))] Even,
    );

    const PAD_ID: i32 = 255;

    fn pad_id() -> u8 {
        7
    }

    #[derive(Clone, ExtensionType)]
    pub struct Pads(
        #[extype(pad = PAD_ID)] Tensor<u8>,
        #[extype(pad = pad_id())] Vec<Tensor<u8>>,
    );

    #[extype::checked(shape = [batch, boxes @ 1..])]
    pub fn detect(
        #[extype(dims(batch))] mask: &Mask,
        _name: &str,
        _each: &mut dyn FnMut(),
    ) -> Result<Tensor<f32>> {
        Ok(mask._0().clone())
    }
}

#[test]
fn a_name_that_is_kept_apart_may_differ() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Apart(
        #[extype(shape = [seq])] Tensor<f32>,
        #[extype(dims(seq = _))] Mask,
    );

    assert!(Apart::new(zeros(&[1]), mask(&[1, 2])).is_ok());
}

#[derive(Clone, Debug, ExtensionType)]
enum Attention {
    Causal,
    Masked(Mask),
    Layered {
        inner: Box<Attention>,
        by_name: BTreeMap<String, (u8, Mask)>,
    },
}

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch, seq])]
    ids: Tensor<f32>,
    #[extype(dims(batch, seq))]
    attention: Attention,
}

#[test]
fn dims_reaches_through_enums_and_tuples() -> Result<()> {
    let ids = zeros(&[2, 3]);
    let layered = |mask| Attention::Layered {
        inner: Attention::Causal.into(),
        by_name: [("a".into(), (0, mask))].into(),
    };
    let error = |attention| Tokens::new(ids.clone(), attention).unwrap_err().to_string();
    let reason = "its `batch` is 1, but `batch` is 2 (from Tokens.ids, axis 0); declared dims(batch = batch)";
    assert_eq!(
        error(Attention::Masked(mask(&[1, 3]))),
        format!("Tokens.attention: {reason}")
    );
    assert_eq!(
        error(layered(mask(&[1, 3]))),
        format!("Tokens.attention.by_name[\"a\"].1: {reason}")
    );
    assert_eq!(
        batch::len(&Tokens::new(ids.clone(), Attention::Causal)?)?,
        2
    );

    let tokens = Tokens::new(ids, layered(mask(&[2, 3])))?;
    let shorter = batch::slice_along("seq", &tokens, ..1)?;
    assert!(
        tree::flatten(&shorter)?
            .iter()
            .all(|tensor| tensor.dims() == [2, 1])
    );

    let one_row = Attention::Masked(mask(&[1, 3])).spec();
    assert!(TokensSpec::new(tokens.spec().ids(), one_row).is_err());
    assert!(Tokens::declared_spec().accepts(&tokens));
    Ok(())
}

#[test]
fn a_generic_field_is_kept_apart_whether_or_not_its_type_has_the_name() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Extra<T: Field>(
        #[extype(shape = [seq])] Tensor<f32>,
        #[extype(dims(seq = _))] T,
    );

    assert!(Extra::new(zeros(&[1]), mask(&[2, 3])).is_ok());
    assert!(Extra::new(zeros(&[1]), 7u8).is_ok());
}
