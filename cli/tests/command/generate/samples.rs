//! Files to generate from.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::builder::{Int64Builder, ListBuilder};
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Decimal128Array, Int64Array, ListArray, RecordBatch};
use extype::arrow::{Columns, Writer};
use extype::{DType, DynTensor, ExtensionType, Tensor, safetensors, spec_of};
use parquet::arrow::ArrowWriter;

use crate::{write, zeros};

/// Three layers, of which the last has a gate, and this width.
pub fn transformer(path: PathBuf, last_width: usize) -> PathBuf {
    let mut tensors = vec![("embed.weight".to_owned(), zeros(&[50, 8]))];
    for (layer, width) in [8, 8, last_width].into_iter().enumerate() {
        let mut add = |key: &str, dims: &[usize]| {
            tensors.push((format!("encoder.layers.{layer}.{key}"), zeros(dims)))
        };
        add("LayerNorm.weight", &[width]);
        add("LayerNorm.bias", &[width]);
        for (name, output, input) in [("up", 4 * width, width), ("down", width, 4 * width)] {
            add(&format!("{name}.weight"), &[output, input]);
            add(&format!("{name}.bias"), &[output]);
        }
        if layer == 2 {
            add("gate", &[width]);
        }
    }
    write(path, &tensors)
}

/// Only layers. The first has a dense part where the others have experts, and the last has this width.
pub fn experts(path: PathBuf, last_width: usize) -> PathBuf {
    let mut tensors = Vec::new();
    for (layer, width) in [8, 8, 8, 8, last_width].into_iter().enumerate() {
        let mut add = |key: &str, dims: &[usize]| {
            tensors.push((format!("layers.{layer}.{key}"), zeros(dims)))
        };
        add("norm.weight", &[width]);
        if layer == 0 {
            add("mlp.up.weight", &[20, width]);
            add("mlp.down.weight", &[width, 20]);
        } else {
            add("mlp.gate.weight", &[2, width]);
            add("mlp.experts.0.weight", &[6, width]);
            add("mlp.experts.1.weight", &[6, width]);
        }
    }
    write(path, &tensors)
}

pub fn optimizer(path: PathBuf) -> PathBuf {
    let moment = |index: usize| {
        (
            format!("state.{index}.exp_avg"),
            zeros(&[3, 2][index % 2..]),
        )
    };
    write(path, &Vec::from_iter((0..40).map(moment)))
}

pub fn odd_keys(path: PathBuf) -> PathBuf {
    let listed = r#"a"b a\b type self Self super crate gen _ __ 0 1x é 名前 a-b a_b A_B aB new spec clone check with_new
        x with_x with_with_x p p.q p.q.r .lead trail. two..dots . .. {x} */ //x #[x] r#type value Vec.a Vec.b
        string.a string.c part.a part.d part_spec.a part_spec.e model.a model.f 9.a 9.g option.b option.g"#;
    let long = [70, 80, 85, 200].map(|len| "k".repeat(len));
    let unprintable = ["", " ", "a\nb", "a\rb", "a\0b", "\u{202e}"].map(String::from);
    let deep = ["d"; 300].join(".");
    let keys = listed
        .split_whitespace()
        .map(String::from)
        .chain(long)
        .chain(unprintable)
        .chain([deep]);
    write(path, &Vec::from_iter(keys.map(|key| (key, zeros(&[2])))))
}

/// A seeded tree of keys, with layers that mostly repeat, and sizes that often agree by chance.
pub fn random(path: PathBuf, seed: u64) -> PathBuf {
    let mut tensors = Vec::new();
    let mut dice = fastrand::Rng::with_seed(seed);
    for name in ["encoder", "head", "layer1", "layer2"] {
        grow(name.into(), 3, &mut dice.fork(), &mut dice, &mut tensors);
    }
    write(path, &tensors)
}

/// Layers share the dice of their `plan`, and `noise` makes them differ.
fn grow(
    key: String,
    depth: usize,
    plan: &mut fastrand::Rng,
    noise: &mut fastrand::Rng,
    tensors: &mut Vec<(String, DynTensor)>,
) {
    match plan.usize(..=depth.min(2)).max(depth.saturating_sub(2)) {
        0 => {
            let sizes = [0, 1, 2, 3, 4, 4, 4, 8, 8, 12];
            let mut dims =
                Vec::from_iter((0..plan.usize(..4)).map(|_| sizes[plan.usize(..sizes.len())]));
            match noise.u8(..40) {
                0..4 => return,
                4..8 => dims.iter_mut().for_each(|size| *size *= 2),
                8 => dims.push(2),
                _ => {}
            }
            let dtype = if noise.u8(..40) == 0 {
                DType::BF16
            } else {
                DType::F32
            };
            tensors.push((key, DynTensor::zeros(dtype, dims).unwrap()));
        }
        1 => {
            let layer = plan.fork();
            for index in (0..plan.usize(1..7)).map(|index| index + usize::from(index == 5)) {
                grow(
                    format!("{key}.{index}"),
                    depth - 1,
                    &mut layer.clone(),
                    noise,
                    tensors,
                );
            }
        }
        _ => {
            for name in &["weight", "bias", "attn", "batch"][plan.usize(..2)..plan.usize(2..5)] {
                grow(format!("{key}.{name}"), depth - 1, plan, noise, tensors);
            }
        }
    }
}

/// So many sizes in one nested type that its `dims` take several lines.
pub fn many_ties(path: PathBuf, config: &Path) -> PathBuf {
    let mut tensors = Vec::new();
    let mut settings = serde_json::Map::new();
    for count in 5..=12 {
        for size in 2..2 + count {
            tensors.extend(
                ["a", "b"].map(|twin| (format!("{twin}{count}.t{size}"), zeros(&[size * 7]))),
            );
            settings.insert(format!("dim_{size}"), (size * 7).into());
        }
    }
    fs::write(config, serde_json::to_string(&settings).unwrap()).unwrap();
    write(path, &tensors)
}

pub fn saved(path: PathBuf) -> PathBuf {
    #[derive(Clone, ExtensionType)]
    #[allow(non_camel_case_types)]
    enum Step {
        Stop,
        Scale(Tensor<f32>),
        Pair(u8, Tensor<i64>),
        Named { rate: f64 },
        r#move,
    }
    #[derive(Clone, ExtensionType)]
    enum Short {
        One { a: u8 },
        Two,
    }
    #[derive(Clone, ExtensionType)]
    struct Node {
        #[extype(shape = [{self.size}, batch], rename = "W")]
        weights: Tensor<f32>,
        size: usize,
        children: Vec<Node>,
    }
    let leaf = Node::new(Tensor::zeros([2, 3]).unwrap(), 2, Vec::new()).unwrap();
    let tree = Node::new(Tensor::zeros([4, 3]).unwrap(), 4, vec![leaf]).unwrap();
    let steps = vec![
        Step::Stop,
        Step::Scale([1.0].into()),
        Step::Scale([[1.0]].into()),
        Step::Pair(1, [2].into()),
        Step::Named { rate: 0.5 },
        Step::r#move,
    ];
    let options = vec![None, Some(None), Some(Some('x'))];
    let map = BTreeMap::from([
        (-1i8, zeros(&[2])),
        (5, DynTensor::zeros(DType::U8, [2]).unwrap()),
    ]);
    safetensors::save(
        &(
            tree,
            steps,
            options,
            map,
            [Short::One { a: 1 }, Short::Two],
            None::<u8>,
        ),
        &path,
    )
    .unwrap();
    path
}

/// A value of types that say where their rows are.
pub fn declared(path: PathBuf) -> PathBuf {
    #[derive(Clone, ExtensionType)]
    struct Part {
        #[extype(shape = [batch @ .., depth])]
        values: Tensor<f32>,
    }
    #[derive(Clone, ExtensionType)]
    struct Reward {
        #[extype(shape = [batch @ ..])]
        values: Tensor<f32>,
    }
    #[derive(Clone, ExtensionType)]
    enum Choice {
        Some(#[extype(shared)] Part),
    }
    #[derive(Clone, ExtensionType)]
    #[extype(rows = envs)]
    struct Agents {
        #[extype(shape = [depth @ 1..=8, envs @ .., {self.width}])]
        memory: Tensor<f32>,
        #[extype(shape = [2 * depth], shared)]
        scale: Tensor<f32>,
        #[extype(len = envs)]
        names: Vec<String>,
        #[extype(dims(batch = envs))]
        tied: Reward,
        #[extype(dims(depth = _, batch = _), shared)]
        apart: Choice,
        width: usize,
        #[extype(shape = [spare], shared)]
        absent: Option<Tensor<f32>>,
        #[extype(shape = [2 * spare], shared)]
        doubled: Tensor<f32>,
    }
    let zeros = |dims: &[usize]| Tensor::zeros(dims).unwrap();
    // Every size is 2, so none tells which axis is which.
    let agents = Agents {
        memory: zeros(&[2, 2, 2]),
        scale: zeros(&[4]),
        names: vec!["a".into(); 2],
        tied: Reward {
            values: zeros(&[2]),
        },
        apart: Choice::Some(Part {
            values: zeros(&[2, 2]),
        }),
        width: 2,
        absent: None,
        doubled: zeros(&[2]),
    };
    safetensors::save(&agents, &path).unwrap();
    path
}

/// PyTorch's older format, with `{"step": 7, "*": argparse.Namespace()}`.
pub fn starred(path: PathBuf) -> PathBuf {
    let pickles: [&[u8]; 5] = [
        b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19",
        b"M\xe9\x03",
        b"}X\x0d\0\0\0little_endian\x88s",
        b"}(X\x04\0\0\0stepK\x07X\x01\0\0\0*cargparse\nNamespace\n)\x81u",
        b"]",
    ];
    let framed = pickles.map(|pickle| [b"\x80\x02", pickle, b"."].concat());
    fs::write(&path, framed.concat()).unwrap();
    path
}

/// Two files under `year=` folders, with every column declared nullable.
pub fn partitioned(folder: &Path) -> PathBuf {
    for (year, hole) in [(2024, Some(1)), (2025, None)] {
        let lists = |last| {
            ListArray::from_iter_primitive::<Int64Type, _, _>([Some(vec![]), Some(vec![last])])
        };
        let mut nested = ListBuilder::new(ListBuilder::new(Int64Builder::new()));
        nested.append_value([Some(vec![Some(1)]), Some(vec![])]);
        nested.append(true);
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            ("full", Arc::new(Int64Array::from(vec![1, 2]))),
            ("holes", Arc::new(Int64Array::from(vec![Some(1), hole]))),
            ("tokens", Arc::new(lists(Some(1)))),
            ("Sparse Tokens", Arc::new(lists(hole))),
            ("nested.lists", Arc::new(nested.finish())),
            ("price", Arc::new(Decimal128Array::from(vec![1, 2]))),
        ];
        columns.extend(hole.is_none().then(|| ("late", columns[0].1.clone())));
        let table = RecordBatch::try_from_iter_with_nullable(
            columns.into_iter().map(|(name, array)| (name, array, true)),
        );
        let table = table.unwrap();
        let part = folder.join(format!("year={year}"));
        fs::create_dir_all(&part).unwrap();
        let mut writer = ArrowWriter::try_new(
            File::create(part.join("0.parquet")).unwrap(),
            table.schema(),
            None,
        )
        .unwrap();
        writer.write(&table).unwrap();
        writer.close().unwrap();
    }
    folder.to_owned()
}

/// A batch of three rows, which lie on the second axis of `states` and on the last but one of `late`.
pub fn late_rows(path: PathBuf, is_portable: bool) -> PathBuf {
    #[derive(Clone, ExtensionType)]
    #[extype(rows = batch)]
    struct Rollout {
        #[extype(shape = [batch])]
        reward: Tensor<f32>,
        #[extype(shape = [time, batch, width])]
        states: Tensor<f32>,
        #[extype(shape = [.., batch, 2])]
        late: Tensor<f32>,
    }
    let zeros = |dims: &[usize]| Tensor::zeros(dims).unwrap();
    let rollout = Rollout::new(zeros(&[3]), zeros(&[5, 3, 4]), zeros(&[6, 3, 2])).unwrap();
    let mut columns = Columns::for_batches(&spec_of(&rollout)).unwrap();
    if is_portable {
        columns = columns.portable().unwrap();
    }
    let mut writer = Writer::parquet(&path, &columns).unwrap();
    writer.write_batch(&rollout).unwrap();
    writer.finish().unwrap();
    path
}
