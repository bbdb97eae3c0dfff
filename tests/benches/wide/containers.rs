//! Maps and enums of tensors.

use std::collections::{BTreeMap, HashMap};

use extype::{DynTensor, ExtensionType, Field, Tensor, batch, tree};

use crate::native::{Backend, Native};
use crate::plain::{Plain, floats};
use crate::table::{Size, Table, Tensors};

pub fn rows(table: &mut Table) {
    for size in Size::BOTH {
        table.start("containers", size);
        let keys = size.pick(5, 270);
        maps::<BTreeMap<_, _>, BTreeMap<_, _>>(table, "BTreeMap", keys);
        maps::<HashMap<_, _>, HashMap<_, _>>(table, "HashMap", keys);
        enums(table, size.pick(&[7], &[61, 130]));
    }
}

trait PlainMap: FromIterator<(String, Plain)> + PartialEq {
    fn entries(&self) -> impl ExactSizeIterator<Item = (&String, &Plain)>;
    fn at(&self, key: &str) -> &Plain;
}

macro_rules! plain_map {
    ($map:ident) => {
        impl PlainMap for $map<String, Plain> {
            fn entries(&self) -> impl ExactSizeIterator<Item = (&String, &Plain)> {
                self.iter()
            }
            fn at(&self, key: &str) -> &Plain {
                &self[key]
            }
        }

        impl Tensors for $map<String, Plain> {
            fn tensors(&self) -> Vec<DynTensor> {
                BTreeMap::from_iter(self)
                    .into_values()
                    .flat_map(Plain::tensors)
                    .collect()
            }
        }
    };
}
plain_map!(BTreeMap);
plain_map!(HashMap);

fn maps<Ours, Hand>(table: &mut Table, name: &str, keys: usize)
where
    Ours: Field + PartialEq + FromIterator<(String, Tensor<f32>)>,
    Hand: PlainMap + Tensors,
{
    let item = |seed: usize| {
        Hand::from_iter(
            (0..keys).map(|key| (format!("feature_{key}"), floats((seed + key) as u64, &[6]))),
        )
    };
    let convert =
        |hand: &Hand| Ours::from_iter(hand.entries().map(|(key, leaf)| (key.clone(), leaf.ours())));
    let each = |map: &Hand, make: &dyn Fn(&str, &Plain) -> Plain| {
        Hand::from_iter(
            map.entries()
                .map(|(key, leaf)| (key.clone(), make(key, leaf))),
        )
    };
    let hand_items = Vec::from_iter((0..29).map(item));
    let items = Vec::from_iter(hand_items.iter().map(convert));
    let stack = || {
        assert!(hand_items.iter().all(|item| item.entries().len() == keys));
        each(&hand_items[0], &|key, _| {
            Plain::stack(
                &Vec::from_iter(hand_items.iter().map(|item| item.at(key))),
                0,
            )
        })
    };
    table.row(
        &format!("{name} stack"),
        || batch::stack(&items).unwrap(),
        stack,
    );

    let (hand, hand_twin) = (stack(), stack());
    let (ours, twin) = (convert(&hand), convert(&hand));
    table.row(
        &format!("{name} index"),
        || batch::index(&ours, 4).unwrap(),
        || {
            assert!(
                hand.entries()
                    .all(|(_, leaf)| leaf.dims[0] == hand_items.len())
            );
            each(&hand, &|_, leaf| leaf.pick(0, 4))
        },
    );
    table.row(
        &format!("{name} zip_map"),
        || tree::zip_map(&ours, &twin, |_: &Tensor<f32>, b| b.doubled()).unwrap(),
        || {
            assert_eq!(hand.entries().len(), hand_twin.entries().len());
            each(&hand, &|key, _| hand_twin.at(key).doubled())
        },
    );
    table.row_eq(&format!("{name} =="), || ours == twin, || hand == hand_twin);
}

#[derive(Clone, Debug, ExtensionType)]
enum Signal {
    Mono(Tensor<f32>),
    Stereo {
        left: Tensor<f32>,
        right: Tensor<f32>,
    },
}

enum PlainSignal {
    Mono(Plain),
    Stereo([Plain; 2]),
}

impl Tensors for PlainSignal {
    fn tensors(&self) -> Vec<DynTensor> {
        match self {
            Self::Mono(samples) => samples.tensors(),
            Self::Stereo(sides) => sides.to_vec().tensors(),
        }
    }
}

impl PlainSignal {
    fn stack(items: &[Self]) -> Self {
        let side = |side: usize| {
            let leaves = items.iter().map(|item| match (item, &items[0]) {
                (Self::Mono(samples), Self::Mono(_)) => samples,
                (Self::Stereo(sides), Self::Stereo(_)) => &sides[side],
                _ => panic!("other variants"),
            });
            Plain::stack(&Vec::from_iter(leaves), 0)
        };
        match items[0] {
            Self::Mono(_) => Self::Mono(side(0)),
            Self::Stereo(_) => Self::Stereo([side(0), side(1)]),
        }
    }
}

fn enums(table: &mut Table, dims: &[usize]) {
    let stereo = |seed: u64| {
        let sides = [floats(seed, dims), floats(!seed, dims)];
        (
            Signal::Stereo {
                left: sides[0].ours(),
                right: sides[1].ours(),
            },
            PlainSignal::Stereo(sides),
        )
    };
    let mono = |seed: u64| {
        (
            Signal::Mono(floats(seed, dims).ours()),
            PlainSignal::Mono(floats(seed, dims)),
        )
    };
    for (name, (ours, hand)) in [
        (
            "enum stack, one tensor",
            (0..29).map(mono).unzip::<_, _, Vec<_>, Vec<_>>(),
        ),
        ("enum stack, two tensors", (0..29).map(stereo).unzip()),
    ] {
        table.row(
            name,
            || batch::stack(&ours).unwrap(),
            || PlainSignal::stack(&hand),
        );
    }
}
