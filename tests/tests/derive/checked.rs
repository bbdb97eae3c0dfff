//! `#[checked]`.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use extype::{DynTensor, Element, ErrorKind, ExtensionType, Leaf, Result, Tensor, checked};

use crate::zeros;

fn message<T: std::fmt::Debug, E: ToString>(outcome: Result<T, E>) -> String {
    outcome.map_err(|error| error.to_string()).unwrap_err()
}

#[derive(Clone, Debug, ExtensionType)]
struct Cache(#[extype(shape = [batch, seq, size])] Option<Tensor<f32>>);

fn cache(dims: &[usize]) -> Cache {
    Cache::new(Some(zeros(dims))).unwrap()
}

#[checked(shape = [batch, q, d])]
fn attend(
    #[extype(shape = [batch, q, d])] query: &Tensor<f32>,
    #[extype(dims(batch, seq = k, size = d))] cache: &Cache,
    returns_early: bool,
) -> Result<Tensor<f32>> {
    if returns_early {
        return Tensor::zeros([batch, q, k]);
    }
    Tensor::zeros([batch, q, d])
}

#[test]
fn a_name_is_one_size_across_the_arguments_and_the_result() {
    let query = zeros(&[2, 3, 64]);
    assert_eq!(
        attend(&query, &cache(&[2, 5, 64]), false).unwrap().dims(),
        [2, 3, 64]
    );
    let error = attend(&query, &cache(&[2, 5, 32]), false).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Shape);
    assert_eq!(
        error.to_string(),
        "attend: `cache`: its `size` is 32, but `d` is 64 (from `query`, axis 2); declared dims(size = d)"
    );
    assert_eq!(
        message(attend(&query, &cache(&[2, 5, 64]), true)),
        "attend: `result`: axis 2 is 5, but `d` is 64 (from `query`, axis 2); declared [batch, q, d]"
    );
    assert_eq!(
        message(attend(&query, &Cache::new(None).unwrap(), false)),
        "attend: expected one size for `k`, which the body uses, found no argument that gives it one"
    );
}

#[test]
fn an_argument_may_be_owned_or_borrowed_in_any_usual_way() {
    #[checked]
    fn forms(
        #[extype(shape = [n])] owned: Tensor<f32>,
        #[extype(shape = [n])] mutable: &mut Tensor<f32>,
        #[extype(shape = [n])] optional: Option<&Tensor<f32>>,
        #[extype(shape = [n], len = count)] slice: &[Tensor<f32>],
        #[extype(shape = [n])] references: &[&Tensor<f32>],
        #[extype(len = count)] names: Option<&[String]>,
    ) -> Result<[usize; 2]> {
        *mutable = owned;
        Ok([n, count])
    }
    let [two, three] = [zeros(&[2]), zeros(&[3])];
    let call = |optional, slice, references, names| {
        forms(
            two.clone(),
            &mut two.clone(),
            optional,
            slice,
            references,
            names,
        )
    };
    let (good, bad) = ([two.clone()], [two.clone(), three.clone()]);
    let (good_references, bad_references) = ([&two], [&three]);
    assert_eq!(call(None, &good, &good_references, None).unwrap(), [2, 1]);
    assert!(
        message(call(Some(&three), &[], &[], None)).starts_with("forms: `optional`: axis 0 is 3")
    );
    assert!(message(call(None, &bad, &[], None)).starts_with("forms: `slice[1]`: axis 0 is 3"));
    assert!(
        message(call(None, &[], &bad_references, None))
            .starts_with("forms: `references[0]`: axis 0 is 3")
    );
    assert_eq!(
        message(call(None, &good, &[], Some(&[]))),
        "forms: `names`: its length is 0, but `count` is 1 (from the length of `slice`); declared len = count"
    );
}

#[test]
fn braces_may_name_another_argument_and_all_the_grammar_holds() {
    #[checked((shape = [{heads}, size]), (), (values = ..{limit}))]
    fn split(
        #[extype(shape = [{heads} * size], dtype = float)] packed: DynTensor,
        #[extype(shape = [1..=2], values = 0..size)] ids: &Tensor<i64>,
        mut heads: u32,
        limit: &i64,
    ) -> Result<(DynTensor, std::cell::Cell<u32>, Tensor<i64>)> {
        let split = packed.reshape([heads as usize, size])?;
        // The result is held to what the arguments were.
        heads = 0;
        Ok((split, heads.into(), ids.clone()))
    }
    let call = |size, ids: &[i64], limit| split(zeros(&[size]).into(), &ids.into(), 3, &limit);
    assert_eq!(call(12, &[3], 9).unwrap().0.dims(), [3, 4]);
    assert!(message(call(13, &[0], 9)).contains("no whole `size` makes `3 * size`"));
    assert!(message(call(12, &[], 9)).contains("`ids`: axis 0 is 0, but expected 1..=2"));
    assert!(message(call(12, &[4], 9)).contains("`ids`: element [0] is 4, but expected 0..4"));
    assert!(message(call(12, &[3], 3)).starts_with("split: `result.2`: element [0] is 3"));
    assert_eq!(
        split(Tensor::from([1, 2, 3]).into(), &[0].into(), 3, &1)
            .unwrap_err()
            .kind(),
        ErrorKind::DType
    );
}

impl Cache {
    #[checked(shape = [_, _, size])]
    fn keys(
        #[extype(dims(size))] &self,
        #[extype(shape = [size])] _query: &Tensor<f32>,
    ) -> Result<&Option<Tensor<f32>>> {
        Ok(&self.0)
    }

    #[checked(dims(seq = past + 1))]
    fn grown(
        #[extype(dims(seq = past))] self,
        by: usize,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        Ok(cache(&[1, past + by, 1]))
    }
}

trait Project {
    fn width(&self) -> usize;

    #[checked(shape = [{self.width()}])]
    fn project<'a>(
        &mut self,
        #[extype(shape = [_])] input: &'a mut Tensor<f32>,
    ) -> Result<&'a mut Tensor<f32>> {
        Ok(input)
    }
}

impl Project for usize {
    fn width(&self) -> usize {
        *self
    }
}

#[test]
fn methods_are_checked_and_may_return_what_they_borrow() {
    assert!(cache(&[1, 2, 3]).keys(&zeros(&[3])).is_ok());
    assert!(message(cache(&[1, 2, 3]).keys(&zeros(&[4]))).contains("`size` is 3 (from `self`)"));
    assert!(cache(&[1, 2, 1]).grown(1).is_ok());
    assert!(
        message(cache(&[1, 2, 1]).grown(2))
            .starts_with("grown: `result`: its `seq` is 4, but `past + 1` is 3")
    );
    assert!(2.project(&mut zeros(&[2])).is_ok() && 3.project(&mut zeros(&[2])).is_err());
}

#[test]
fn generic_functions_are_checked() {
    #[checked(shape = [n, {N}])]
    fn pick<L: Leaf, T: Element, const N: usize>(
        #[extype(shape = [n, _], dtype = float)] first: &L,
        #[extype(shape = [n], values = 0..)] _second: &Tensor<T>,
        #[extype(shape = [n])] _third: impl Leaf,
    ) -> Result<L> {
        Ok(first.clone())
    }
    #[checked((shape = [n]), ())]
    fn with_sizes(
        #[extype(shape = [n])] input: Tensor<f32>,
    ) -> Result<(Tensor<f32>, impl Iterator<Item = usize>)> {
        Ok((input, 0..n))
    }
    assert!(pick::<_, i8, 3>(&zeros(&[1, 3]), &[1].into(), zeros(&[1])).is_ok());
    assert!(pick::<_, i8, 4>(&zeros(&[1, 3]), &[1].into(), zeros(&[1])).is_err());
    assert!(pick::<_, i8, 3>(&zeros(&[1, 3]), &[-1].into(), zeros(&[1])).is_err());
    assert_eq!(with_sizes(zeros(&[2])).unwrap().1.count(), 2);
}

#[test]
fn an_async_function_is_checked_and_stays_send() {
    #[checked(shape = [n])]
    async fn later(
        #[extype(shape = [n])] input: &Tensor<f32>,
        extra: usize,
    ) -> Result<Tensor<f32>, Box<dyn std::error::Error + Send + Sync>> {
        let extra = std::future::ready(extra).await;
        if extra > 5 {
            return Err(Box::new(std::fmt::Error));
        }
        Ok(Tensor::zeros([n + extra])?)
    }
    fn finish<F: Future + Send>(future: F) -> F::Output {
        let Poll::Ready(output) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) else {
            unreachable!()
        };
        output
    }
    assert!(finish(later(&zeros(&[2]), 0)).is_ok());
    assert!(message(finish(later(&zeros(&[2]), 1))).starts_with("later: `result`: axis 0 is 3"));
    assert!(
        message(finish(later(&zeros(&[2, 2]), 0))).starts_with("later: `input`: expected rank 1")
    );
}

#[test]
fn only_a_name_that_the_body_reads_becomes_a_local() {
    fn len(text: &str) -> usize {
        text.len()
    }
    #[derive(Clone, ExtensionType)]
    struct Item(#[extype(shape = [batch @ ..])] Tensor<f32>);

    // `batch` is no single size here, so the call would fail if the body were taken to use it.
    #[checked]
    fn describe(
        #[extype(shape = [len, r#type])] input: &Tensor<f32>,
        #[extype(dims(batch))] item: &Item,
    ) -> Result<String> {
        let rows = extype::batch::len(input)?;
        let batch = item._0().len();
        Ok(format!("{rows} {batch} {type} {}", len("abc")))
    }
    assert_eq!(
        describe(&zeros(&[4, 5]), &Item::new(zeros(&[])).unwrap()).unwrap(),
        "4 1 5 3"
    );
}

#[test]
fn it_survives_macro_rules() {
    macro_rules! function {
        ($name:ident, $input:ident: $ty:ty, $size:expr, $body:block) => {
            #[checked(shape = [n])]
            fn $name(#[extype(shape = [n, 2 * $size])] $input: $ty) -> Result<Tensor<f32>> $body
        };
    }
    function!(first_column, input: &Tensor<f32>, 1 + 1, { input.slice_axis(1, ..1)?.reshape([n]) });
    assert_eq!(first_column(&zeros(&[3, 4])).unwrap().dims(), [3]);
    assert!(first_column(&zeros(&[3, 3])).is_err());
}

#[test]
fn it_survives_cfg() {
    #[checked]
    fn conditional(
        #[extype(shape = [n])] first: &Tensor<f32>,
        #[cfg(not(test))]
        #[extype(shape = [n])]
        absent: &Missing,
        #[cfg(test)]
        #[extype(shape = [n])]
        second: &Tensor<f32>,
        #[cfg_attr(test, extype(shape = [n]))]
        #[cfg_attr(not(test), extype(shape = [9]))]
        third: &Tensor<f32>,
    ) -> Result<()> {
        Ok(())
    }
    let [one, two] = [zeros(&[1]), zeros(&[2])];
    assert!(conditional(&one, &one, &one).is_ok());
    assert!(conditional(&one, &two, &one).is_err() && conditional(&one, &one, &two).is_err());
}

#[no_implicit_prelude]
mod shadowed {
    #![allow(dead_code, non_camel_case_types)]

    use ::extype as renamed;

    struct usize;
    struct Option;
    struct Result;
    enum Shadows {
        Ok,
        Err,
        Some,
        None,
    }
    #[allow(unused_imports)]
    use self::Shadows::*;

    #[renamed::checked(crate = renamed, shape = [n @ 1..], values = 0..)]
    pub(super) fn same(
        #[extype(shape = [n])] r#in: renamed::Tensor<f32>,
    ) -> renamed::Result<renamed::Tensor<f32>> {
        r#in.reshape([n])
    }
}

#[test]
fn it_survives_a_renamed_crate_and_shadowed_names() {
    assert!(shadowed::same(zeros(&[1])).is_ok());
    assert!(message(shadowed::same(zeros(&[]))).starts_with("same: `in`: expected rank 1"));
}
