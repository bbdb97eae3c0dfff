//! Ragged, sparse and string tensors.

use std::cell::RefCell;

use extype::{DynTensor, ExtensionType, RaggedTensor, RingBuffer, SparseTensor, Tensor, batch};

use crate::plain::{Plain, indices};
use crate::table::{Size, Table, Tensors};

pub fn rows(table: &mut Table) {
    for size in Size::BOTH {
        table.start("composites", size);
        let (count, longest) = size.pick((13, 9), (2_900, 70));
        let row =
            |(row, len): (usize, usize)| Vec::from_iter((0..=len).map(|at| (row + at) as i64));
        let rows = Vec::from_iter(indices(count, longest).into_iter().enumerate().map(row));
        ragged(table, &rows);
        sparse(table, &rows);
        strings(table, count);
    }
}

struct Lists {
    values: Vec<i64>,
    splits: Vec<i64>,
}

impl Lists {
    fn of<'a>(rows: impl Iterator<Item = &'a [i64]> + Clone) -> Self {
        let mut values = Vec::with_capacity(rows.clone().map(<[i64]>::len).sum());
        let mut splits = Vec::with_capacity(rows.size_hint().0 + 1);
        splits.push(0);
        for row in rows {
            values.extend_from_slice(row);
            splits.push(values.len() as i64);
        }
        Self { values, splits }
    }

    fn row(&self, row: usize) -> &[i64] {
        &self.values[self.splits[row] as usize..self.splits[row + 1] as usize]
    }
}

impl Tensors for Lists {
    fn tensors(&self) -> Vec<DynTensor> {
        [&self.values, &self.splits]
            .map(|list| Tensor::from(list.clone()).into())
            .into()
    }
}

fn ragged(table: &mut Table, rows: &[Vec<i64>]) {
    let by_hand = || Lists::of(rows.iter().map(Vec::as_slice));
    let from_rows = || RaggedTensor::<i64>::from_rows(rows.iter().map(Vec::as_slice)).unwrap();
    table.row("ragged from_rows", from_rows, by_hand);
    let items = Vec::from_iter(rows.iter().map(|row| RaggedTensor::from(row.clone())));
    table.row("ragged stack", || batch::stack(&items).unwrap(), by_hand);

    let (ours, hand, picks) = (from_rows(), by_hand(), indices(rows.len() / 2, rows.len()));
    table.row(
        "ragged gather",
        || batch::gather(&ours, &picks).unwrap(),
        || Lists::of(picks.iter().map(|&row| hand.row(row))),
    );
    let shared = Plain::new(hand.values.clone(), &[hand.values.len()]);
    table.row(
        "ragged unstack",
        || {
            batch::unstack(&ours)
                .map(Result::unwrap)
                .collect::<Vec<_>>()
        },
        || {
            Vec::from_iter(
                hand.splits
                    .windows(2)
                    .map(|ends| shared.narrow(0, ends[0] as usize..ends[1] as usize)),
            )
        },
    );
    table.row(
        "ragged to_tensor",
        || ours.to_tensor_with(-1).unwrap(),
        || {
            let longest = hand
                .splits
                .windows(2)
                .map(|ends| ends[1] - ends[0])
                .max()
                .unwrap() as usize;
            let mut elements = Vec::with_capacity(rows.len() * longest);
            for row in 0..rows.len() {
                elements.extend_from_slice(hand.row(row));
                elements.resize((row + 1) * longest, -1);
            }
            Plain::new(elements, &[rows.len(), longest])
        },
    );
}

/// Each row is the ascending positions of its entries, and their values too.
fn sparse(table: &mut Table, rows: &[Vec<i64>]) {
    let width = rows.iter().map(Vec::len).max().unwrap() * 3;
    let positions = |row: &Vec<i64>| Vec::from_iter((0..row.len() as i64).map(|at| at * 3));
    let hand = Vec::from_iter(rows.iter().map(|row| (positions(row), row.clone(), width)));
    let item = |(positions, values, _): &(Vec<i64>, Vec<i64>, _)| {
        let positions = Tensor::from_vec(positions.clone(), [positions.len(), 1]).unwrap();
        SparseTensor::new(positions, Tensor::from(values.clone()), [width]).unwrap()
    };
    let items = Vec::from_iter(hand.iter().map(item));
    let stack = || {
        let count = hand.iter().map(|(_, values, _)| values.len()).sum();
        let (mut coordinates, mut all) = (Vec::with_capacity(2 * count), Vec::with_capacity(count));
        for (row, (positions, values, _)) in hand.iter().enumerate() {
            coordinates.extend(
                positions
                    .iter()
                    .flat_map(|&position| [row as i64, position]),
            );
            all.extend_from_slice(values);
        }
        let shape = vec![
            hand.len() as i64,
            hand.iter().map(|item| item.2).max().unwrap() as i64,
        ];
        vec![
            Plain::new(coordinates, &[count, 2]),
            Plain::new(all, &[count]),
            Plain::new(shape, &[2]),
        ]
    };
    table.row("sparse stack", || batch::stack(&items).unwrap(), stack);

    let (ours, parts) = (batch::stack(&items).unwrap(), stack());
    table.row(
        "sparse to_dense",
        || ours.to_dense().unwrap(),
        || {
            let (mut elements, mut next) = (vec![0; rows.len() * width], 0);
            for (at, &value) in parts[0].elements().chunks_exact(2).zip(parts[1].elements()) {
                let position = at[0] as usize * width + at[1] as usize;
                assert!(position >= next, "out of order, or repeated");
                (elements[position], next) = (value, position + 1);
            }
            Plain::new(elements, &[rows.len(), width])
        },
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Captions {
    #[extype(shape = [batch @ .., 3])]
    texts: Tensor<String>,
}

fn strings(table: &mut Table, count: usize) {
    let texts = |item: usize| {
        Plain::new(
            (0..3)
                .map(|at| format!("caption {at} of picture {item}"))
                .collect(),
            &[3],
        )
    };
    let hand_items = Vec::from_iter((0..count).map(texts));
    let items = Vec::from_iter(
        hand_items
            .iter()
            .map(|item| Captions::new(item.ours()).unwrap()),
    );
    let checked = |texts: Plain<String>| {
        Some(texts)
            .filter(|texts| texts.dims.last() == Some(&3))
            .unwrap()
    };
    let stack = || checked(Plain::stack(&Vec::from_iter(&hand_items), 0));
    table.row("strings stack", || batch::stack(&items).unwrap(), stack);

    let ([ours, twin], [hand, hand_twin]) = (
        [(); 2].map(|()| batch::stack(&items).unwrap()),
        [stack(), stack()],
    );
    let picks = indices(count / 2, count);
    table.row(
        "strings index",
        || batch::index(&ours, 4).unwrap(),
        || checked(hand.pick(0, 4)),
    );
    table.row(
        "strings gather",
        || batch::gather(&ours, &picks).unwrap(),
        || checked(hand.take(0, &picks)),
    );
    table.row_eq("strings ==", || ours == twin, || hand == hand_twin);

    let mut buffer = RingBuffer::new(count).unwrap();
    buffer.extend(&ours).unwrap();
    table.row(
        "strings RingBuffer gather",
        || buffer.gather(&picks).unwrap(),
        || checked(hand.take(0, &picks)),
    );
    let (buffer, store, mut next) = (
        RefCell::new(buffer),
        RefCell::new(hand.elements().to_vec()),
        0,
    );
    table.row_by(
        "strings RingBuffer push",
        || buffer.borrow_mut().push(&items[5]).unwrap(),
        || {
            store.borrow_mut()[next * 3..][..3].clone_from_slice(hand_items[5].elements());
            next = (next + 1) % count;
        },
        |(), ()| {
            (
                buffer
                    .borrow()
                    .gather(&[count - 1])
                    .unwrap()
                    .texts()
                    .as_slice()
                    .to_vec(),
                store.borrow()[..3].to_vec(),
            )
        },
    );
}
