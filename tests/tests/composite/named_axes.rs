//! A dim name on a ragged axis.

use extype::{
    DType, ExtensionType, RaggedSpec, RaggedTensor, Result, SpecOf, Tensor, TypeSpec, batch, json,
    shape, tree,
};
use proptest::prelude::*;

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Tagged {
    #[extype(shape = [batch @ .., words])]
    ids: RaggedTensor<i64>,
    #[extype(shape = [batch @ .., words])]
    tags: RaggedTensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Weighted {
    #[extype(dims(batch, words = tokens))]
    text: Tagged,
    #[extype(shape = [batch @ .., tokens])]
    weights: RaggedTensor<i64>,
}

fn rows(lengths: &[i64]) -> RaggedTensor<i64> {
    RaggedTensor::from_row_lengths(Tensor::from_iter(0..lengths.iter().sum()), lengths).unwrap()
}

fn tagged(lengths: &[i64]) -> Tagged {
    Tagged::new(rows(lengths), rows(lengths)).unwrap()
}

#[test]
fn two_ragged_tensors_must_line_up() {
    assert_eq!(
        Tagged::new(rows(&[1, 3, 2]), rows(&[1, 2, 3]))
            .unwrap_err()
            .to_string(),
        "Tagged.tags: axis 1 has length 2 in row 1, but `words` has length 3 in row 1 (from Tagged.ids, axis 1); \
         declared [batch @ .., words]"
    );
    assert!(Weighted::new(tagged(&[1, 2]), rows(&[1, 2])).is_ok());
    assert!(
        Weighted::new(tagged(&[1, 2]), rows(&[2, 1]))
            .unwrap_err()
            .to_string()
            .contains("`tokens` has length 1 in row 0")
    );

    #[derive(Clone, Debug, ExtensionType)]
    struct Nested(#[extype(shape = [_, _, words])] [RaggedTensor<i64>; 2]);
    let grouped =
        |lengths: [i64; 2]| RaggedTensor::from_row_lengths(rows(&[1, 2, 3]), lengths).unwrap();
    assert!(Nested::new([grouped([1, 2]), grouped([1, 2])]).is_ok());
    assert!(
        Nested::new([grouped([1, 2]), grouped([2, 1])])
            .unwrap_err()
            .to_string()
            .contains("in row 0 of axis 1")
    );
}

#[test]
fn the_name_is_no_number() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Uses {
        #[extype(shape = [_, words])]
        ids: RaggedTensor<i64>,
        #[extype(shape = [words])]
        dense: Option<Tensor<i64>>,
        #[extype(shape = [words + 1])]
        computed: Option<Tensor<i64>>,
        #[extype(len = words)]
        list: Option<Vec<u8>>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Heads(#[extype(shape = [_, words], values = 0..words)] RaggedTensor<i64>);

    let (uses, two) = (
        Uses::new(rows(&[2, 2]), None, None, None).unwrap(),
        Some(Tensor::from([0, 0])),
    );
    for error in [
        uses.with_dense(two.clone()).unwrap_err(),
        uses.with_computed(two).unwrap_err(),
        uses.with_list(Some(vec![0; 2])).unwrap_err(),
        Heads::new(rows(&[2, 2])).unwrap_err(),
        tree::dim_size(&uses, "words").unwrap_err(),
        batch::gather_along("words", &tagged(&[2, 1]), &[1]).unwrap_err(),
    ] {
        assert!(error.to_string().contains("ragged"), "{error}");
    }
    assert_eq!(uses.spec().check(&uses).unwrap().get("words"), None);
}

#[test]
fn calls_keep_both_in_line() -> Result<()> {
    let value = Weighted::new(tagged(&[3, 0, 1]), rows(&[3, 0, 1]))?;
    let short = batch::slice_along("tokens", &value, ..2)?;
    assert_eq!(
        [short.text.tags.row_lengths(), short.weights.row_lengths()],
        [[2, 0, 1]; 2]
    );
    assert_eq!(
        batch::concat_along("tokens", [&value, &short])?
            .text
            .ids
            .row_lengths(),
        [5, 0, 2]
    );
    assert_eq!(
        batch::stack(&batch::unstack(&value).collect::<Result<Vec<_>>>()?)?,
        value
    );
    assert_eq!(
        json::from_str::<Weighted>(&json::to_string(&value)?)?,
        value
    );
    Ok(())
}

proptest! {
    #![proptest_config(extype_tests::strategies::seeded(64))]

    #[test]
    fn specs_keep_their_laws(lengths in [0..3i64, 0..3, 0..3, 0..3]) {
        type Both = (RaggedTensor<i64>, RaggedTensor<i64>);
        let spec = |a, b| SpecOf::<Both>::from((RaggedSpec::new(DType::I64, a, 1), RaggedSpec::new(DType::I64, b, 1)));
        let pair: Both = (rows(&lengths[..2]), rows(&lengths[2..]));
        let tied = spec(shape![n, w], shape![n, w]);
        prop_assert_eq!(tied.accepts(&pair), lengths[..2] == lengths[2..]);

        let specs = [tied.clone(), spec(shape![_, w], shape![_, v]), spec(shape![2, w], shape![2, w]), extype::spec_of(&pair)];
        for a in specs.iter().filter(|a| a.accepts(&pair)) {
            prop_assert!(a.unbatched()?.accepts(&batch::index(&pair, 1)?));
            prop_assert!(a.batched(None)?.accepts(&batch::stack([&pair, &pair])?));
            for b in &specs {
                prop_assert!(a.merge(b)?.accepts(&pair));
                prop_assert!(!a.is_subtype_of(b) || b.accepts(&pair));
                prop_assert!(!b.accepts(&pair) || a.is_compatible_with(b));
            }
        }
        let value = tagged(&lengths);
        let stored: TaggedSpec = serde_json::from_str(&serde_json::to_string(&value.spec())?)?;
        prop_assert!(stored.accepts(&value) && stored.is_subtype_of(&Tagged::declared_spec()));
        prop_assert_eq!(stored.to_string(), "Tagged<rows = batch> { ids: ragged(1) i64[4, words], tags: ragged(1) i64[4, words] }");
    }
}
