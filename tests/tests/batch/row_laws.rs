//! Over many declarations, every row function either refuses or keeps a row's tensors together.
//!
//! Each element encodes its own position under each dim name, one decimal digit a name. In a value that
//! was not torn, all tensors that carry a name then agree on which positions it holds.

use std::collections::HashMap;

use extype::reflect::{Value, ValueView};
use extype::{
    ExtensionType, Field, Padder, Result, RingBuffer, Tensor, TensorArray, batch, control,
};
use extype_tests::strategies::seeded;
use proptest::collection::vec;
use proptest::prelude::*;

/// The dim of each axis of each tensor, a letter each. Dims that are not tied have different letters.
type Layout = &'static [&'static str];

fn digit_of(dim: char) -> i64 {
    10i64.pow(dim as u32 - 'a' as u32)
}

/// A dim on two axes of one tensor is encoded by the first.
fn encoded(axes: &str, size: usize) -> Tensor<i64> {
    let axes = axes.to_ascii_lowercase();
    let dims = vec![size; axes.len()];
    let element = |flat: usize| {
        let firsts = axes
            .char_indices()
            .filter(|&(axis, dim)| axes.find(dim) == Some(axis));
        firsts
            .map(|(axis, dim)| coordinate(flat, &dims, axis) as i64 * digit_of(dim))
            .sum()
    };
    Tensor::from_vec((0..dims.iter().product()).map(element).collect(), &dims).unwrap()
}

fn coordinate(flat: usize, dims: &[usize], axis: usize) -> usize {
    flat / dims[axis + 1..].iter().product::<usize>() % dims[axis]
}

/// The tensors of a value, where a `Vec` of scalars counts as one.
fn tensors_of(value: Value<'_>) -> Vec<Tensor<i64>> {
    if let Some(entries) = value.downcast::<Vec<i64>>() {
        return vec![entries.as_slice().into()];
    }
    match value.view() {
        ValueView::Record {
            fields: children, ..
        }
        | ValueView::Sequence(children) => children.into_iter().flat_map(tensors_of).collect(),
        ValueView::Optional(inner) => inner.map_or(Vec::new(), tensors_of),
        _ => Vec::from_iter(value.downcast().cloned()),
    }
}

/// For each dim, the positions that it holds, in order; `None` if two tensors disagree on them.
fn positions(value: &impl Field, layout: Layout) -> Option<HashMap<char, Vec<i64>>> {
    let mut held: HashMap<char, Vec<i64>> = HashMap::new();
    for (tensor, axes) in tensors_of(Value::of(value)).into_iter().zip(layout) {
        let axes = axes.to_ascii_lowercase();
        assert_eq!(tensor.dims().len(), axes.len());
        for dim in axes.chars() {
            let axis = axes.find(dim).unwrap();
            let stride: usize = tensor.dims()[axis + 1..].iter().product();
            let along = (0..tensor.dims()[axis])
                .map(|at| tensor.as_slice()[at * stride] / digit_of(dim) % 10);
            let along: Vec<i64> = along.collect();
            if *held.entry(dim).or_insert_with(|| along.clone()) != along {
                return None;
            }
        }
    }
    Some(held)
}

/// Each way to take the rows at `picks` of a value with `size` rows, as a batch.
fn row_functions<T: Field>(
    value: &T,
    size: usize,
    picks: &[usize],
) -> Vec<(&'static str, Result<T>)> {
    let each = |take: &dyn Fn(usize) -> Result<T>| {
        picks.iter().map(|&at| take(at)).collect::<Result<Vec<T>>>()
    };
    let items = || each(&|at| batch::index(value, at));
    let slices = || each(&|at| batch::slice(value, at..=at));
    let array = || {
        TensorArray::<T>::builder(size)
            .clear_after_read(false)
            .build()
    };
    let through_array = || {
        let array = array()?;
        array.unstack(value)?;
        array.gather(picks)
    };
    let split_and_concat = || {
        let array = array()?;
        array.split(value, &vec![1; size])?;
        batch::concat(&each(&|at| array.read(at))?)
    };
    let scanned = || {
        let mut next = picks.iter();
        let rows: Vec<T> = batch::unstack(value).collect::<Result<_>>()?;
        control::map_fn(&Tensor::<u8>::zeros([picks.len()])?, |_| {
            Ok(rows[*next.next().unwrap()].clone())
        })
    };
    let through_ring = || {
        let mut buffer = RingBuffer::new(size)?;
        buffer.extend(value)?;
        buffer.gather(picks)
    };
    let scattered = || {
        let mut rows = slices()?.into_iter().enumerate();
        rows.try_fold(value.clone(), |all, (at, row)| {
            batch::scatter(&all, &[at], &row)
        })
    };
    vec![
        ("gather", batch::gather(value, picks)),
        (
            "slice, concat",
            slices().and_then(|parts| batch::concat(&parts)),
        ),
        (
            "slice, Padder::concat",
            slices().and_then(|parts| Ok(Padder::new().concat(&parts)?.0)),
        ),
        (
            "index, stack",
            items().and_then(|items| batch::stack(&items)),
        ),
        (
            "index, pad_stack",
            items().and_then(|items| Ok(batch::pad_stack(&items)?.0)),
        ),
        ("TensorArray::unstack, gather", through_array()),
        ("TensorArray::split, concat", split_and_concat()),
        ("unstack, map_fn", scanned()),
        ("RingBuffer::extend, gather", through_ring()),
        ("slice, scatter", scattered()),
    ]
}

/// The outcome of each row function, after checking that none tore the value.
fn check<T: Field>(value: &T, layout: Layout, picks: &[usize]) -> Vec<Result<()>> {
    // The rows are marked by a capital, or else are the first axis.
    let marked = layout.concat().chars().find(char::is_ascii_uppercase);
    let rows = marked
        .or(layout[0].chars().next())
        .unwrap()
        .to_ascii_lowercase();
    let expected: Vec<i64> = picks.iter().map(|&at| at as i64).collect();
    let size = picks.len();
    let outcomes = row_functions(value, size, picks);

    for (function, outcome) in &outcomes {
        let Ok(result) = outcome else { continue };
        let held =
            positions(result, layout).unwrap_or_else(|| panic!("{function} tore {layout:?}"));
        assert_eq!(held[&rows], expected, "{function} on {layout:?}");
        if marked.is_some() {
            let is_whole = |(&dim, along): (&char, &Vec<i64>)| {
                dim == rows || along.iter().copied().eq(0..size as i64)
            };
            assert!(
                held.iter().all(is_whole),
                "{function} cut another dim of {layout:?}"
            );
        }
    }
    outcomes
        .into_iter()
        .map(|(_, outcome)| outcome.map(drop))
        .collect()
}

#[derive(Clone, Debug, ExtensionType)]
struct Leading(#[extype(shape = [n, rest @ ..])] Tensor<i64>);

#[derive(Clone, Debug, ExtensionType)]
struct Matrix(#[extype(shape = [r, c])] Tensor<i64>);

#[derive(Clone, Debug, ExtensionType)]
struct Wrapped(#[extype(dims(r = first, c = second))] Matrix);

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = b)]
struct State(#[extype(shape = [l, b @ .., d])] Tensor<i64>);

#[derive(Clone, Debug, ExtensionType)]
struct Listed(#[extype(len = n)] Vec<i64>);

/// Builds a field from the next encoded tensors.
trait Fill: Sized {
    fn fill(next: &mut dyn FnMut() -> Tensor<i64>) -> Self;
}

macro_rules! fills {
    ($($ty:ty => |$next:ident| $value:expr;)*) => {$(
        impl Fill for $ty {
            fn fill($next: &mut dyn FnMut() -> Tensor<i64>) -> Self {
                $value
            }
        }
    )*};
}
fills! {
    Tensor<i64> => |next| next();
    Option<Tensor<i64>> => |next| Some(next());
    Vec<i64> => |next| next().into_vec();
    State => |next| State::new(next()).unwrap();
    Listed => |next| Listed::new(Fill::fill(next)).unwrap();
    Leading => |next| Leading::new(next()).unwrap();
    Matrix => |next| Matrix::new(next()).unwrap();
    Wrapped => |next| Wrapped::new(Fill::fill(next)).unwrap();
    Vec<Matrix> => |next| vec![Fill::fill(next), Fill::fill(next)];
}

/// Declares each struct, and checks it with each of its layouts.
macro_rules! declarations {
    ($($(#[$own:meta])? ($($(#[$attribute:meta])? $ty:ty),*) $($legal:literal $layout:expr),*;)*) => {
        fn check_all(size: usize, picks: &[usize]) {$({
            #[derive(Clone, Debug, ExtensionType)]
            $(#[$own])?
            struct Case($($(#[$attribute])? $ty),*);

            for (is_legal, layout) in [$(($legal, &$layout as Layout)),*] {
                let mut tensors = layout.iter().map(|axes| encoded(axes, size));
                let next = &mut || tensors.next().unwrap();
                let outcomes = check(&Case::new($(<$ty>::fill(next)),*).unwrap(), layout, picks);
                assert_eq!(outcomes[0].is_ok(), is_legal, "{layout:?}: {:?}", outcomes[0]);
            }
        })*}
    };
}

type T = Tensor<i64>;

declarations! {
    (#[extype(shape = [b])] T, #[extype(shape = [l, b])] T) false ["b", "ab"];
    (#[extype(shape = [l, b, d])] T, #[extype(shape = [b, d])] Option<T>) false ["abd", "bd"];
    (#[extype(shape = [n, m])] T, #[extype(shape = [m, n])] T) false ["ab", "ba"];
    (#[extype(shape = [d])] T, #[extype(shape = [b @ .., d])] T) false ["d", "bd"], false ["d", "d"];
    (#[extype(shape = [b @ ..])] T, #[extype(shape = [l, b @ .., d])] T) false ["b", "abd"], false ["bc", "abcd"];
    (#[extype(shape = [b @ .., s])] T, #[extype(shape = [b @ .., s, d])] T) false ["a", "ad"], true ["bca", "bcad"];
    (#[extype(shape = [b @ .., s])] T, #[extype(shape = [b @ .., d, s])] T) false ["a", "da"], true ["ba", "bda"];
    (#[extype(shape = [t, b @ ..])] T, #[extype(shape = [t, b @ .., d])] T) false ["ab", "abd"], false ["a", "ad"];
    (#[extype(shape = [.., n])] T, #[extype(shape = [n, ..])] T) false ["a", "ab"], false ["ca", "ab"];
    (#[extype(shape = [n, n])] T, #[extype(shape = [n])] T) false ["aa", "a"];
    (#[extype(shape = [n, n])] T) false ["aa"];
    (#[extype(shape = [x])] T, #[extype(shape = [y])] T) false ["a", "b"];
    (#[extype(shape = [c, h, w])] T, #[extype(shape = [_])] T, T) false ["abc", "d", "ef"];
    (#[extype(shape = [b])] T, #[extype(dims(r = b))] Matrix) false ["b", "bc"];
    (#[extype(shape = [b])] T, #[extype(dims(c = b))] Matrix) false ["b", "ab"];
    (#[extype(shape = [b])] T, #[extype(dims(r = b, c = b))] Matrix) false ["b", "bb"];
    (#[extype(shape = [b])] T, #[extype(dims(second = b))] Wrapped) false ["b", "ab"];
    (#[extype(shape = [b])] T, Matrix) false ["b", "ac"];
    (#[extype(dims(n = b))] Leading, #[extype(dims(c = b))] Vec<Matrix>) false ["bd", "ab", "cb"];
    (#[extype(dims(n = b))] Leading, #[extype(dims(r = b))] Vec<Matrix>) false ["bd", "ba", "bc"];
    (#[extype(dims(r = x, c = y))] Matrix, #[extype(dims(first = y, second = x))] Wrapped) false ["ab", "ba"];

    #[extype(rows = b)] (#[extype(shape = [b])] T, #[extype(shape = [l, b])] T) true ["B", "ab"];
    #[extype(rows = b)] (#[extype(shape = [t, b @ ..])] T, #[extype(shape = [t, d, b @ ..])] T) true ["aB", "adb"], true ["aBc", "adbc"];
    #[extype(rows = b)] (#[extype(shape = [.., b])] T, #[extype(shape = [b, ..])] T) true ["acB", "bd"];
    #[extype(rows = b)] (#[extype(shape = [b, b])] T, #[extype(len = b)] Vec<i64>) true ["Bb", "b"];
    #[extype(rows = b)] (#[extype(shape = [d, b @ ..])] T, #[extype(shape = [d], shared)] T) true ["dB", "d"];
    #[extype(rows = b)] (#[extype(shape = [s, b @ ..])] T, #[extype(len = s)] Vec<i64>) true ["aB", "a"];
    #[extype(rows = b)] (#[extype(dims(n = b))] Listed, #[extype(dims(second = b))] Wrapped) true ["B", "ab"];
    #[extype(rows = b)] (#[extype(dims(b))] State, #[extype(len = b)] Vec<i64>) true ["aBd", "b"];
    #[extype(rows = t)] (#[extype(shape = [t, b])] T, #[extype(dims(b))] State) false ["Cb", "abd"];
    #[extype(rows = t)] (#[extype(shape = [t])] T, #[extype(dims(l = t))] State) false ["A", "abd"];
    #[extype(rows = b)] (#[extype(shape = [d, b])] T, #[extype(dims(r = d))] Matrix) false ["dB", "dc"];
    (#[extype(shape = [b @ ..])] T, #[extype(dims(b))] State) true ["B", "abd"];
    (#[extype(shape = [t, b @ ..])] T, #[extype(dims(b))] State) false ["cb", "abd"];
    (#[extype(shape = [b @ .., d])] T, #[extype(shape = [d], shared)] T) true ["Bd", "d"], false ["d", "d"];
    (#[extype(shape = [b @ .., d])] T, #[extype(len = b)] Vec<i64>) true ["Bd", "b"];
    (#[extype(shape = [b @ .., d])] T, #[extype(len = d)] Vec<i64>) true ["Bd", "d"], false ["d", "d"];
    (#[extype(shape = [b])] T, #[extype(dims(n = b))] Listed) true ["b", "b"];
    (#[extype(shape = [b])] T, #[extype(len = b * 1)] Vec<i64>) false ["b", "b"];
}

type Next<'a> = &'a mut dyn FnMut() -> Tensor<i64>;

/// A random declaration, and the same one with every attribute that it lacks.
struct RandomCase<Doubtful, Settled> {
    layout: Layout,
    /// The attributes that only the second has.
    missing: &'static [&'static str],
    /// Whether the rows are a `..`, so that there are single items.
    has_items: bool,
    doubtful: fn(Next<'_>) -> Result<Doubtful>,
    settled: fn(Next<'_>) -> Result<Settled>,
}

impl<Doubtful: Field, Settled: Field> RandomCase<Doubtful, Settled> {
    fn outcomes<V: Field>(
        &self,
        make: fn(Next<'_>) -> Result<V>,
        picks: &[usize],
    ) -> Vec<Result<()>> {
        let mut tensors = self.layout.iter().map(|axes| encoded(axes, picks.len()));
        check(
            &make(&mut || tensors.next().unwrap()).unwrap(),
            self.layout,
            picks,
        )
    }

    fn check(&self, picks: &[usize]) {
        let case = std::any::type_name::<Doubtful>();
        let settled = self.outcomes(self.settled, picks);
        let must_pass = if self.has_items {
            &settled[..]
        } else {
            &settled[..3]
        };
        assert!(must_pass.iter().all(Result::is_ok), "{case}: {settled:?}");
        if let Err(error) = &self.outcomes(self.doubtful, picks)[0] {
            let advice = error.to_string();
            assert!(
                self.missing
                    .iter()
                    .any(|attribute| advice.contains(attribute)),
                "{case}: {advice}"
            );
        }
    }
}

/// Written by `build/declarations.rs`.
mod random {
    include!(concat!(env!("OUT_DIR"), "/declarations.rs"));
}

proptest! {
    #![proptest_config(seeded(16))]

    // Every dim has one size, and as many rows are picked: then no check of sizes can save a call.
    #[test]
    fn a_row_function_refuses_or_keeps_rows_together(picks in (1..4usize).prop_flat_map(|n| vec(0..n, n))) {
        check_all(picks.len(), &picks);
        random::check_all(&picks);
    }
}
