//! The calls that read or move single elements of our tensors.

use extype::testing::{RowCheck, Sampler};
use extype::{DType, DynTensor, Element, ExtensionType, Padder, Tensor, batch, bf16, tree};

use crate::native::{Backend, Native, all_within};
use crate::pairs::{ByHand, RowsFirst, both, many};
use crate::plain::{Plain, Sizes, floats, indices, product};
use crate::table::{Size, Table};

pub fn rows(table: &mut Table) {
    for size in Size::BOTH {
        table.start("elements", size);
        let dims = size.pick([11, 5, 7], [83, 47, 131]);
        casts(table, &dims);
        bounds(table, &dims);
        mixing(table, dims);
        everyday(table, dims);
        testing(table, dims);
    }
}

fn converted<A: Element, B: Element>(from: &Plain<A>, convert: impl Fn(&A) -> B) -> Plain<B> {
    Plain::new(from.elements().iter().map(convert).collect(), &from.dims)
}

/// `fits` is the check that `cast` makes.
fn cast<A: Element, B: Element>(
    table: &mut Table,
    from: &Plain<A>,
    convert: impl Fn(&A) -> B,
    fits: impl Fn(&A) -> bool,
) {
    let ours = DynTensor::from(from.ours());
    table.row(
        &format!("cast {} to {}", A::DTYPE, B::DTYPE),
        || ours.cast(B::DTYPE).unwrap(),
        || {
            assert!(from.elements().iter().fold(true, |all, x| all & fits(x)));
            converted(from, &convert)
        },
    );
}

fn casts(table: &mut Table, dims: &[usize]) {
    let reals = floats(1, dims);
    cast(
        table,
        &converted(&reals, |x| (x * 255.0) as u8),
        |&x| f32::from(x),
        |_| true,
    );
    cast(
        table,
        &converted(&reals, |x| (x * 9e4) as i64),
        |&x| x as i32,
        |&x| i32::try_from(x).is_ok(),
    );
    cast(
        table,
        &converted(&reals, |x| (x * 9e4) as i32),
        |&x| i64::from(x),
        |_| true,
    );
    cast(
        table,
        &converted(&reals, |&x| f64::from(x)),
        |&x| x as f32,
        |&x| (x as f32).is_finite() | !x.is_finite(),
    );
    cast(
        table,
        &converted(&reals, |&x| bf16::from_f32(x)),
        |x| x.to_f32(),
        |_| true,
    );
    cast(
        table,
        &reals,
        |&x| bf16::from_f32(x),
        |x| (x.abs() < 3.39e38) | !x.is_finite(),
    );

    let near = converted(&reals, |x| x + 1e-6);
    let (a, b) = (reals.ours(), near.ours());
    let is_close = |all, (a, b): (&f32, &f32)| {
        all & ((a == b) | ((a - b).abs() <= 1e-5 + 1e-4 * b.abs()) & b.is_finite())
    };
    table.row_eq(
        "allclose",
        || tree::allclose(&a, &b, 1e-4, 1e-5),
        || {
            reals.dims == near.dims
                && reals
                    .elements()
                    .iter()
                    .zip(near.elements())
                    .fold(true, is_close)
        },
    );
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Scored {
    #[extype(shape = [batch, ..], values = 0..2)]
    scores: DynTensor,
    #[extype(shape = [batch])]
    ids: Tensor<f32>,
}

fn bounds(table: &mut Table, dims: &[usize]) {
    fn scan<T: Element + PartialOrd>(
        table: &mut Table,
        scores: &Plain<T>,
        bounds: std::ops::Range<T>,
    ) {
        let ids = floats(2, &scores.dims[..1]);
        let our_ids = ids.ours();
        // New memory for each call, since a scan of ours is remembered.
        table.row_by(
            &format!("copy, then `values` on {}", T::DTYPE),
            || Scored::new(scores.ours().into(), our_ids.clone()).unwrap(),
            || {
                let copy = Plain::new(scores.elements().to_vec(), &scores.dims);
                assert!(copy.dims[..1] == ids.dims[..] && all_within(copy.elements(), &bounds));
                (copy, ids.clone())
            },
            |ours, (copy, _)| (ours.scores().clone(), copy.ours().into()),
        );
    }
    let (scores, ids) = (floats(1, dims), floats(2, &dims[..1]));
    scan(table, &scores, 0.0..2.0);
    scan(table, &converted(&scores, |x| (x * 2.0) as i64), 0..2);
    scan(
        table,
        &converted(&scores, |&x| bf16::from_f32(x)),
        bf16::ZERO..bf16::from_f32(2.0),
    );

    let ours = Scored::new(scores.ours().into(), ids.ours()).unwrap();
    assert_eq!(ours.scores().dtype(), DType::F32);
    let checked = |scores: Plain, ids: Plain| {
        assert!(scores.dims[..1] == ids.dims[..]);
        ByHand {
            features: scores,
            weights: ids,
        }
    };
    table.row(
        "with_ beside `values`",
        || ours.with_ids(ours.ids().clone()).unwrap(),
        || checked(scores.clone(), ids.clone()),
    );
    table.row(
        "slice under `values`",
        || batch::slice(&ours, 1..dims[0]).unwrap(),
        || checked(scores.narrow(0, 1..dims[0]), ids.narrow(0, 1..dims[0])),
    );
}

fn mixing(table: &mut Table, dims @ [rows, seq, width]: [usize; 3]) {
    type Ours = RowsFirst<Tensor<f32>>;
    let (ours, hand) = many::<_, Ours>(2, |_| Sizes::from_slice(&dims));
    let mask = Vec::from_iter(indices(rows, 2).iter().map(|&bit| bit == 1));
    let choose = |sides: &[&Plain]| {
        assert!(sides[0].dims == sides[1].dims && sides[0].dims[0] == mask.len());
        let len = product(&sides[0].dims[1..]);
        let mut elements = Vec::with_capacity(rows * len);
        for (row, &is_first) in mask.iter().enumerate() {
            elements
                .extend_from_slice(&sides[usize::from(!is_first)].elements()[row * len..][..len]);
        }
        Plain::new(elements, &sides[0].dims)
    };
    table.row(
        "choose",
        || batch::choose(&mask, &ours[0], &ours[1]).unwrap(),
        || ByHand::join(&hand, choose),
    );

    let places = [rows - 1, 0, 4];
    let (new, hand_new) = both::<_, Ours>(5, &[places.len(), seq, width]);
    let scatter = |old: &Plain, new: &Plain| {
        assert!(old.dims[1..] == new.dims[1..] && new.dims[0] == places.len());
        let (mut elements, mut seen) = (old.elements().to_vec(), vec![false; rows]);
        for (&place, row) in places
            .iter()
            .zip(new.elements().chunks_exact(product(&new.dims[1..])))
        {
            assert!(!std::mem::replace(&mut seen[place], true));
            elements[place * row.len()..][..row.len()].copy_from_slice(row);
        }
        Plain::new(elements, &old.dims)
    };
    table.row(
        "scatter",
        || batch::scatter(&ours[0], &places, &new).unwrap(),
        || {
            ByHand::new(
                scatter(&hand[0].features, &hand_new.features),
                scatter(&hand[0].weights, &hand_new.weights),
            )
        },
    );

    let (rollout, hand_rollout) = both::<_, Ours>(1, &[rows, seq, 1, width]);
    let swap = |leaf: &Plain| {
        let (len, mut elements) = (leaf.dims[3], Vec::with_capacity(leaf.elements().len()));
        for column in 0..seq {
            (0..rows).for_each(|row| {
                elements.extend_from_slice(&leaf.elements()[(row * seq + column) * len..][..len])
            });
        }
        Plain::new(elements, &[seq, rows, 1, len])
    };
    table.row(
        "swap_axes",
        || batch::swap_axes(&rollout, 0, 1).unwrap(),
        || hand_rollout.each(swap),
    );
}

fn everyday(table: &mut Table, dims @ [rows, seq, width]: [usize; 3]) {
    let (ours, hand) = both::<Tensor<f32>, RowsFirst<_>>(1, &dims);
    let mask = Vec::from_iter(indices(rows, 2).iter().map(|&bit| bit == 1));
    table.row(
        "filter",
        || batch::filter(&ours, &mask).unwrap(),
        || {
            assert_eq!(hand.features.dims[0], mask.len());
            let kept = Vec::from_iter((0..rows).filter(|&row| mask[row]));
            hand.each(|leaf| leaf.take(0, &kept))
        },
    );
    table.row(
        "windows_along",
        || {
            batch::windows_along("seq", &ours, 3, 2)
                .unwrap()
                .map(Result::unwrap)
                .collect::<Vec<_>>()
        },
        || {
            Vec::from_iter(
                (0..seq - 2)
                    .step_by(2)
                    .map(|start| hand.each(|leaf| leaf.narrow(1, start..start + 3))),
            )
        },
    );
    table.row(
        "full",
        || Tensor::full(dims, 0.5f32).unwrap(),
        || Plain::new(vec![0.5f32; product(&dims)], &dims),
    );
    table.row(
        "from_fn",
        || Tensor::from_fn(dims, |index| index[2] <= index[1]).unwrap(),
        || {
            let mut elements = Vec::with_capacity(product(&dims));
            (0..rows * seq)
                .for_each(|line| elements.extend((0..width).map(|last| last <= line % seq)));
            Plain::new(elements, &dims)
        },
    );
    let (tensor, plain, array) = (ours.features(), &hand.features, ours.features().view());
    table.row_eq(
        "get",
        || {
            (0..rows)
                .map(|row| tensor.get([row, 2, 3]).unwrap())
                .sum::<f32>()
        },
        || {
            (0..rows)
                .map(|row| array.get(&[row, 2, 3][..]).unwrap())
                .sum()
        },
    );
    table.row_eq(
        "view_as",
        || tensor.view_as::<ndarray::Ix3>().unwrap(),
        || {
            ndarray::ArrayView3::from_shape(
                <[usize; 3]>::try_from(&plain.dims[..]).unwrap(),
                plain.elements(),
            )
            .unwrap()
        },
    );
    let corners = |text: String| {
        [text.split(',').next(), text.rsplit(',').next()].map(|end| end.unwrap().replace(' ', ""))
    };
    table.row_by(
        "print",
        || format!("{tensor:.3}"),
        || format!("{array:.3}"),
        |ours, theirs| (corners(ours), corners(theirs)),
    );
}

fn testing(table: &mut Table, dims @ [rows, seq, width]: [usize; 3]) {
    type Ours = RowsFirst<Tensor<f32>>;
    let mut sampler = Sampler::new(1)
        .dim("batch", rows)
        .dim("seq", seq)
        .dim("width", width);
    table.row_by(
        "Sampler",
        || sampler.sample::<Ours>().unwrap(),
        || ByHand::new(floats(1, &dims), floats(2, &[rows, seq, 2])),
        |ours, hand| (ours.weights().dims().to_vec(), hand.weights.dims.to_vec()),
    );
    let items: Vec<Ours> = Sampler::new(1)
        .dim("seq", seq)
        .dim("width", width)
        .items(rows, &Padder::new())
        .unwrap();
    let (_, hand) = many::<Tensor<f32>, Ours>(rows, |_| Sizes::from_slice(&[seq, width]));
    let is_close = |a: &Plain, b: &Plain| {
        a.dims == b.dims
            && a.elements()
                .iter()
                .zip(b.elements())
                .fold(true, |all, (a, b)| {
                    all & ((a - b).abs() <= 1e-5 + 1e-4 * b.abs())
                })
    };
    table.row_eq(
        "RowCheck",
        || {
            RowCheck::new()
                .run(&items, |batch| {
                    tree::map(batch, <Tensor<f32> as Backend>::doubled)
                })
                .is_ok()
        },
        || {
            let run = |items: &[ByHand<Plain>]| {
                ByHand::join(items, |leaves| Plain::stack(leaves, 0)).each(Native::doubled)
            };
            let (all, reversed) = (run(&hand), run(&Vec::from_iter(hand.iter().rev().cloned())));
            (0..rows).all(|row| {
                let [alone, again] = [(); 2].map(|()| run(&hand[row..=row]));
                [
                    (&alone, 0),
                    (&again, 0),
                    (&all, row),
                    (&reversed, rows - 1 - row),
                ]
                .iter()
                .all(|(other, at)| {
                    is_close(&alone.features, &other.features.narrow(0, *at..at + 1))
                        && is_close(&alone.weights, &other.weights.narrow(0, *at..at + 1))
                })
            })
        },
    );
}
