//! The calls that read or move single elements of our tensors.

use extype::{DType, DynTensor, Element, ExtensionType, Tensor, batch, bf16, tree};

use crate::native::all_within;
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
