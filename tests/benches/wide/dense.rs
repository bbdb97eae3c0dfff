//! The functions over values, on one backend.

use std::collections::HashMap;
use std::sync::RwLock;

use extype::{
    ExtensionType, Function, GrowingBuffer, Pad, Padder, RingBuffer, TensorArray, batch, control,
    tree,
};
use smallvec::smallvec;

use crate::native::{Backend, Native};
use crate::pairs::{ByHand, Pair, RowsFirst, RowsFirstSpec, RowsSecond, both, many, weight_dims};
use crate::plain::{Sizes, floats, indices};
use crate::table::{Size, Table, Tensors};

type Hand<L> = ByHand<<L as Backend>::Native>;

pub fn rows<L: Backend>(table: &mut Table) {
    for size in Size::BOTH {
        table.start(L::NAME, size);
        let [rows, seq, width] = size.pick([11, 5, 7], [83, 47, 131]);
        whole_values::<L>(table, [rows, seq, width]);
        on_rows::<L, RowsFirst<L>>(table, [rows, seq, width]);
        on_rows::<L, RowsSecond<L>>(table, [seq, rows, width]);
        by_name::<L>(table, [rows, seq, width]);
        growing::<L>(table, size.pick(23, 410), [1, size.pick(3, 9), width]);
        if L::RANK.is_none() {
            padding::<L>(table, [rows, seq, width]);
            ring::<L>(table, size.pick(97, 1_300), [seq, width]);
            loops::<L>(table, [rows, seq, width]);
        }
    }
    // No time may grow with the rows that are not taken.
    let (ours, hand) = both::<L, RowsFirst<L>>(1, &[190_000, 3, 7]);
    let picks = indices(230, 190_000);
    table.row(
        "gather from 190,000 rows",
        || batch::gather(&ours, &picks).unwrap(),
        || hand.each(|leaf| leaf.take(0, &picks)),
    );
    table.start(L::NAME, Size::Small);
    calls::<L>(table, [3, 5, 7]);
}

#[derive(Clone, Debug, ExtensionType)]
struct Probabilities<L: Backend> {
    #[extype(values = 0..1)]
    all: L,
}

fn whole_values<L: Backend>(table: &mut Table, dims: [usize; 3]) {
    let ((ours, hand), (twin, hand_twin)) = (
        both::<L, RowsFirst<L>>(1, &dims),
        both::<L, RowsFirst<L>>(1, &dims),
    );
    table.row(
        "new",
        || RowsFirst::new(ours.features().clone(), ours.weights().clone()).unwrap(),
        || ByHand::new(hand.features.clone(), hand.weights.clone()),
    );
    table.row(
        "with_",
        || ours.with_weights(twin.weights().clone()).unwrap(),
        || ByHand::new(hand.features.clone(), hand_twin.weights.clone()),
    );
    table.row_eq(
        "==",
        || ours == twin,
        || hand.features.same(&hand_twin.features) && hand.weights.same(&hand_twin.weights),
    );
    table.row(
        "map",
        || tree::map(&ours, L::doubled).unwrap(),
        || hand.each(Native::doubled),
    );
    table.row(
        "zip_map",
        || tree::zip_map(&ours, &twin, |_: &L, b| b.doubled()).unwrap(),
        || hand_twin.each(Native::doubled),
    );
    // New elements for each call, since a scan of ours is remembered.
    let halves = floats(2, &dims).ours().map(|x| x / 2.0);
    let halves = crate::plain::Plain::new(halves.into_vec(), &dims);
    let (leaf, native) = (L::from_plain(&halves), L::Native::from_plain(&halves));
    table.row(
        "compute, then `values`",
        || Probabilities::new(leaf.doubled()).unwrap(),
        || {
            Lone(
                Some(native.doubled())
                    .filter(|made| made.all_within(0.0..1.0))
                    .unwrap(),
            )
        },
    );
}

struct Lone<N>(N);

impl<N: Native> Tensors for Lone<N> {
    fn tensors(&self) -> Vec<extype::DynTensor> {
        vec![self.0.to_ours()]
    }
}

fn on_rows<L: Backend, P: Pair<L>>(table: &mut Table, dims: [usize; 3]) {
    let (axis, rows) = (P::AXIS, dims[P::AXIS]);
    let on_axis = |what: &str| format!("{what} on axis {axis}");
    let (ours, hand) = both::<L, P>(1, &dims);
    let picks = indices(rows / 2 + 1, rows);
    table.row(
        &on_axis("slice"),
        || batch::slice(&ours, 2..rows - 3).unwrap(),
        || hand.each(|leaf| leaf.narrow(axis, 2..rows - 3)),
    );
    table.row(
        &on_axis("gather"),
        || batch::gather(&ours, &picks).unwrap(),
        || hand.each(|leaf| leaf.take(axis, &picks)),
    );
    let (parts, hand_parts) = many::<L, P>(3, |_| Sizes::from_slice(&dims));
    table.row(
        &on_axis("concat"),
        || batch::concat(&parts).unwrap(),
        || ByHand::join(&hand_parts, |leaves| Native::concat(leaves, axis)),
    );
    if L::RANK.is_some() {
        return;
    }
    let (items, hand_items) = many::<L, P>(rows, |_| smallvec![dims[1 - axis], dims[2]]);
    table.row(
        &on_axis("stack"),
        || batch::stack(&items).unwrap(),
        || ByHand::join(&hand_items, |leaves| Native::stack(leaves, axis)),
    );
    table.row(
        &on_axis("index"),
        || batch::index(&ours, 4).unwrap(),
        || hand.each(|leaf| leaf.pick(axis, 4)),
    );
    table.row(
        &on_axis("unstack"),
        || {
            batch::unstack(&ours)
                .map(Result::unwrap)
                .collect::<Vec<_>>()
        },
        || Vec::from_iter((0..rows).map(|row| hand.each(|leaf| leaf.pick(axis, row)))),
    );
}

fn by_name<L: Backend>(table: &mut Table, dims @ [_, seq, width]: [usize; 3]) {
    let (parts, hand_parts) = many::<L, RowsFirst<L>>(2, |_| Sizes::from_slice(&dims));
    let (ours, hand) = (&parts[0], &hand_parts[0]);
    table.row(
        "slice_along",
        || batch::slice_along("seq", ours, 1..seq - 1).unwrap(),
        || hand.each(|leaf| leaf.narrow(1, 1..seq - 1)),
    );
    table.row(
        "concat_along",
        || batch::concat_along("seq", &parts).unwrap(),
        || ByHand::join(&hand_parts, |leaves| Native::concat(leaves, 1)),
    );
    let picks = indices(seq / 2 + 1, seq);
    table.row(
        "gather_along",
        || batch::gather_along("seq", ours, &picks).unwrap(),
        || hand.each(|leaf| leaf.take(1, &picks)),
    );
    let picks = indices(width / 2 + 1, width);
    table.row(
        "gather_along the last axis",
        || batch::gather_along("width", ours, &picks).unwrap(),
        || ByHand::new(hand.features.take(2, &picks), hand.weights.clone()),
    );
}

fn padding<L: Backend>(table: &mut Table, [rows, seq, width]: [usize; 3]) {
    let (items, hand_items) =
        many::<L, RowsFirst<L>>(rows, |item| smallvec![1 + item * 7 % seq, width]);
    let padder = Padder::new().pad("seq", Pad::right());
    let by_hand = || {
        let lengths = Vec::from_iter(
            hand_items
                .iter()
                .map(|item| item.features.sizes().as_ref()[0]),
        );
        let longest = *lengths.iter().max().unwrap();
        (
            ByHand::join(&hand_items, |leaves| Native::pad_stack(leaves, longest)),
            lengths,
        )
    };
    table.row(
        "pad and stack",
        || padder.stack(&items).unwrap().0,
        || by_hand().0,
    );
    let ((ours, padding), (hand, lengths)) = (padder.stack(&items).unwrap(), by_hand());
    let item = |(row, &len): (usize, &usize)| hand.each(|leaf| leaf.pick(0, row).narrow(0, 0..len));
    table.row(
        "unpad",
        || batch::unpad(&ours, &padding).unwrap(),
        || Vec::from_iter(lengths.iter().enumerate().map(item)),
    );
}

fn stores<N: Native>(len: usize, row: &[usize]) -> [N::Store; 2] {
    let dims = Sizes::from_iter([len].into_iter().chain(row.iter().copied()));
    [N::store(&dims), N::store(&weight_dims(&dims))]
}

fn write<N: Native>([features, weights]: &mut [N::Store; 2], start: usize, part: &ByHand<N>) {
    N::write(features, start, &part.features);
    N::write(weights, start, &part.weights);
}

fn ring<L: Backend>(table: &mut Table, capacity: usize, dims: [usize; 2]) {
    let (items, hand_items) = many::<L, RowsFirst<L>>(7, |_| Sizes::from_slice(&dims));
    let (mut buffer, mut store) = (
        RingBuffer::new(capacity).unwrap(),
        stores::<L::Native>(capacity, &dims),
    );
    for position in 0..capacity {
        buffer.push(&items[position % 7]).unwrap();
        write(&mut store, position, &hand_items[position % 7]);
    }
    let picks = indices(19, capacity);
    let sample = |[features, weights]: &[_; 2], picks: &[usize]| {
        Hand::<L>::new(
            Native::sample(features, picks),
            Native::sample(weights, picks),
        )
    };
    table.row(
        "RingBuffer gather",
        || buffer.gather(&picks).unwrap(),
        || sample(&store, &picks),
    );

    let (buffer, store, mut next) = (
        std::cell::RefCell::new(buffer),
        std::cell::RefCell::new(store),
        0,
    );
    table.row_by(
        "RingBuffer push",
        || buffer.borrow_mut().push(&items[3]).unwrap(),
        || {
            write(&mut store.borrow_mut(), next, &hand_items[3]);
            next = (next + 1) % capacity;
        },
        |(), ()| {
            let newest = buffer.borrow().gather(&[capacity - 1]).unwrap();
            (
                tree::flatten(&newest).unwrap(),
                sample(&store.borrow(), &[0]).tensors(),
            )
        },
    );
}

/// The rival knows the final length, as a decoder with a limit on its context does.
fn growing<L: Backend>(table: &mut Table, steps: usize, dims: [usize; 3]) {
    let (step, hand_step) = both::<L, RowsSecond<L>>(1, &dims);
    table.row(
        "GrowingBuffer appends and a value",
        || {
            let mut buffer = GrowingBuffer::along("seq", &step).unwrap();
            buffer.reserve(steps - 1).unwrap();
            (1..steps).for_each(|_| buffer.append(&step).unwrap());
            buffer.value().unwrap()
        },
        || {
            let mut store = stores::<L::Native>(steps, &dims[1..]);
            (0..steps).for_each(|position| write(&mut store, position, &hand_step));
            let [features, weights] = store.map(|store| L::Native::front(store, steps));
            ByHand::new(features, weights)
        },
    );
}

fn loops<L: Backend>(table: &mut Table, dims @ [rows, seq, width]: [usize; 3]) {
    let (ours, hand) = both::<L, RowsFirst<L>>(1, &dims);
    let stack = |items: &[Hand<L>]| ByHand::join(items, |leaves| Native::stack(leaves, 0));
    table.row(
        "map_fn",
        || control::map_fn(&ours, |row| tree::map(&row, L::doubled)).unwrap(),
        || {
            stack(&Vec::from_iter((0..rows).map(|row| {
                hand.each(|leaf| leaf.pick(0, row)).each(Native::doubled)
            })))
        },
    );
    let (item, hand_item) = both::<L, RowsFirst<L>>(1, &[seq, width]);
    table.row(
        "while_loop",
        || {
            control::while_loop(
                item.clone(),
                |done, _| Ok(done < 20),
                |_, state| tree::map(&state, L::doubled),
            )
            .unwrap()
        },
        || {
            (0..20).fold(hand_item.clone(), |state, _| {
                let next = state.each(Native::doubled);
                assert_eq!(next.features.sizes().as_ref(), [seq, width]);
                next
            })
        },
    );
    table.row(
        "TensorArray writes and a stack",
        || {
            let array = TensorArray::builder(rows).build().unwrap();
            (0..rows).for_each(|row| array.write(row, item.clone()).unwrap());
            array.stack().unwrap()
        },
        || {
            let mut slots: Vec<Option<Hand<L>>> = vec![None; rows];
            (0..rows).for_each(|row| assert!(slots[row].replace(hand_item.clone()).is_none()));
            stack(&Vec::from_iter(slots.into_iter().map(Option::unwrap)))
        },
    );
}

#[extype::checked(shape = [batch, seq, width])]
fn scaled<L: Backend>(
    #[extype(dtype = f32, shape = [batch, seq, width])] features: &L,
    #[extype(dtype = f32, shape = [batch, seq, 2])] weights: &L,
) -> extype::Result<L> {
    std::hint::black_box(weights);
    Ok(features.doubled())
}

fn calls<L: Backend>(table: &mut Table, dims: [usize; 3]) {
    let (ours, hand) = both::<L, RowsFirst<L>>(1, &dims);
    table.row(
        "checked call",
        || scaled(ours.features(), ours.weights()).unwrap(),
        || {
            let (features, weights) = (hand.features.sizes(), hand.weights.sizes());
            let &[batch, seq, _] = features.as_ref() else {
                panic!("bad rank")
            };
            assert_eq!(weights.as_ref(), [batch, seq, 2]);
            let result = hand.features.doubled();
            assert_eq!(result.sizes().as_ref(), features.as_ref());
            Lone(result)
        },
    );
    let function = Function::new(|_: &RowsFirstSpec<L>| Ok(|_: &RowsFirst<L>| Ok(7)));
    let key =
        || [&hand.features, &hand.weights].map(|leaf| Sizes::from_slice(leaf.sizes().as_ref()));
    let plans = RwLock::new(HashMap::from([(key(), 7)]));
    table.row_eq(
        "Function hit",
        || function.call(&ours).unwrap(),
        || plans.read().unwrap()[&key()],
    );
}
