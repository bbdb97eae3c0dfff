//! The operations that take any `Field`.

use std::collections::BTreeMap;
use std::fmt::Debug;

use extype::{
    DynTensor, Error, Field, Function, GrowingBuffer, Layer, Loop, Pad, Padder, Result, RingBuffer,
    Scan, Stacker, Tensor, TensorArray, TypeSpec, assert_close, batch, control, infer_spec,
    spec_of, tree,
};
use extype::{Loader, safetensors};

use crate::sweep::Sweep;

pub fn everything<V: Field + Debug + PartialEq>(sweep: &Sweep<V>) {
    zeros(sweep);
    names(sweep);
    all_that_ragged_tensors_allow(sweep);
}

pub fn all_that_ragged_tensors_allow<V: Field + Debug + PartialEq>(sweep: &Sweep<V>) {
    rows(sweep);
    padding(sweep);
    loops(sweep);
    arrays(sweep);
    trees(sweep);
    specs(sweep);
    files(sweep);
}

pub fn rows<V: Field>(sweep: &Sweep<V>) {
    sweep.answers("len", batch::len);
    sweep.answers("index", |value| {
        batch::index(value, batch::len(value)?.saturating_sub(1))
    });
    sweep.try_out("slice", |value| {
        batch::slice(value, batch::len(value)? / 2..)
    });
    sweep.answers("gather", |value| batch::gather(value, &[0, 0]));
    sweep.answers("gather of nothing", |value| batch::gather(value, &[]));
    sweep.try_out("split", |value| {
        batch::split(value, &[0, batch::len(value)?])
    });
    sweep.answers("the first of unstack", |value| {
        batch::unstack(value).next().transpose()
    });
    sweep.answers("the last of unstack", |value| {
        batch::unstack(value).last().transpose()
    });
    sweep.answers("the count of unstack", |value| {
        Ok(batch::unstack(value).count())
    });
    sweep.answers("unstack backwards", |value| {
        batch::unstack(value)
            .nth_back(batch::len(value)? / 2)
            .transpose()
    });
    sweep.answers("stack", |value| batch::stack([value, value]));
    sweep.answers("Stacker", |value| Stacker::new().stack([value, value]));
    sweep.try_out("concat", |value| batch::concat([value, value]));
    sweep.try_out("scatter", |value| {
        batch::scatter(value, &[0], &batch::gather(value, &[0])?)
    });
    sweep.answers("choose", |value| {
        batch::choose(
            &[true],
            &batch::gather(value, &[0])?,
            &batch::gather(value, &[0])?,
        )
    });
    sweep.try_out("RingBuffer", |value| {
        let mut buffer = RingBuffer::new(2)?;
        buffer.push(value)?;
        buffer.push(value)?;
        buffer.gather(&[1, 0])
    });
    sweep.try_out("RingBuffer::extend", |value| {
        RingBuffer::new(2)?.extend(value)
    });
    sweep.answers("batches", |value| {
        batch::batches([value; 3], 2).collect::<Result<Vec<V>>>()
    });
    sweep.answers("padded batches", |value| {
        batch::batches([value; 3], 2)
            .padded(Padder::new())
            .collect::<Result<Vec<_>>>()
    });
}

fn padding<V: Field>(sweep: &Sweep<V>) {
    sweep.try_out("pad_stack, masks and unpad", |value| {
        let shorter = batch::slice(value, ..batch::len(value)? / 2)?;
        let (padded, padding) = Padder::new()
            .pad_all(Pad::left())
            .stack([value, &shorter])?;
        padding
            .paths()
            .try_for_each(|path| padding.mask(path).map(drop))?;
        batch::unpad(&padded, &padding)
    });
}

fn loops<V: Field>(sweep: &Sweep<V>) {
    sweep.try_out("map_fn", |value| {
        control::map_fn(value, |_| Ok(Tensor::scalar(1)))
    });
    sweep.try_out("scan without outputs", |value| {
        control::scan((), value, |(), _| Ok(((), ())))
    });
    sweep.try_out("scan backwards", |value| {
        Scan::new().reverse().map(value, |_| Ok(()))
    });
    sweep.answers("scan with such a state", |value| {
        control::scan(value.clone(), &Tensor::from([1, 2]), |state, _| {
            Ok((state.clone(), state))
        })
    });
    sweep.answers("scan of no rows", |value| {
        let no_rows = Tensor::<f32>::zeros([0])?;
        Scan::<(), V>::new()
            .output_spec(spec_of(value))
            .map(&no_rows, |_| Ok(value.clone()))
    });
    sweep.answers("Loop", |value| {
        Loop::new()
            .max_iterations(2)
            .run(value.clone(), |_, _| Ok(true), |_, state| Ok(state))
    });
    sweep.answers("select", |value| {
        control::select(true, value, value).map(drop)
    });
    sweep.answers("cond_within", |value| {
        control::cond_within(
            &spec_of(value),
            true,
            || Ok(value.clone()),
            || Ok(value.clone()),
        )
    });
}

fn arrays<V: Field>(sweep: &Sweep<V>) {
    let growing = || TensorArray::<V>::builder(0).dynamic_size(true).build();
    let holding_two = |value: &V| -> Result<TensorArray<V>> {
        let array = growing()?;
        array.write(0, value.clone())?;
        array.push(value.clone())?;
        Ok(array)
    };
    sweep.answers("TensorArray::read", |value| holding_two(value)?.read(1));
    sweep.answers("TensorArray::gather", |value| {
        holding_two(value)?.gather(&[1, 0])
    });
    sweep.answers("TensorArray::stack", |value| holding_two(value)?.stack());
    sweep.answers("TensorArray::pad_stack", |value| {
        holding_two(value)?.pad_stack()
    });
    sweep.try_out("TensorArray::concat", |value| holding_two(value)?.concat());
    sweep.try_out("TensorArray::unstack", |value| growing()?.unstack(value));
    sweep.answers("TensorArray::scatter", |value| {
        growing()?.scatter(&[2, 0, 1], value)
    });
    sweep.try_out("TensorArray::split", |value| {
        growing()?.split(value, &[0, batch::len(value)?])
    });
}

/// A tensor with a ragged axis has no zeros.
pub fn zeros<V: Field>(sweep: &Sweep<V>) {
    sweep.answers("an unwritten slot", |value| {
        let array = TensorArray::<V>::builder(2)
            .identical_element_shapes(true)
            .build()?;
        array.write(1, value.clone())?;
        array.read(0)
    });
}

/// Names cannot give a ragged tensor that has no ragged axis.
pub fn names<V: Field>(sweep: &Sweep<V>) {
    sweep.answers("from_named", |value| {
        tree::from_named::<V>(tree::to_named(value)?)
    });
}

fn trees<V: Field + Debug + PartialEq>(sweep: &Sweep<V>) {
    sweep.answers("comparisons", |value| {
        let copy: V = tree::unflatten(&spec_of(value), tree::flatten(value)?)?;
        assert!(*value == copy && tree::allclose(value, &copy, 0.1, 0.1));
        assert!(tree::diff(value, &copy).is_empty());
        assert_close!(value, copy);
        Ok(())
    });
    sweep.try_out("diff of other shapes", |value| {
        let shorter = batch::slice(value, ..batch::len(value)? / 2)?;
        Ok(Vec::from_iter(
            tree::diff(value, &shorter).iter().map(ToString::to_string),
        ))
    });
    sweep.answers("Debug", |value| Ok(format!("{value:?}")));
    sweep.answers("summary", |value| Ok(tree::summary(value).to_string()));
    sweep.answers("leaves_dyn", tree::leaves_dyn);
    sweep.answers("map_dyn", |value| tree::map_dyn(value, DynTensor::clone));
    sweep.answers("try_map_dyn", |value| {
        tree::try_map_dyn(value, |_, leaf| Ok::<_, Error>(leaf.clone()))
    });
    sweep.answers("convert", |value| {
        tree::convert::<V>(value, |_, leaf| Ok(leaf.clone()))
    });
}

struct Identity<V>(std::marker::PhantomData<fn(V)>);

impl<V: Field> Layer for Identity<V> {
    type Input = V;
    type Output = V;

    fn call(&self, input: &V) -> Result<V> {
        Ok(input.clone())
    }

    fn output_spec(&self, input: &V::Spec) -> Result<V::Spec> {
        Ok(input.clone())
    }
}

fn specs<V: Field>(sweep: &Sweep<V>) {
    sweep.answers("specs", |value| {
        let spec = infer_spec([value, value])?.merge(&spec_of(value))?;
        assert!(spec.accepts(value) && spec.is_subtype_of(&spec));
        spec.check(value)?;
        let json = serde_json::to_string(&spec.erase()).map_err(Error::other)?;
        Ok((
            json,
            spec.to_string(),
            spec.tensor_specs(),
            spec.batched(Some(2))?.unbatched()?,
        ))
    });
    sweep.answers("Function", |value| {
        let builder = Function::<V, V>::builder(|_| Ok(|input: &V| Ok(input.clone())));
        let function = builder.reduce_retracing(true).build()?;
        function.call(value)?;
        function.call(value)
    });
    sweep.answers("Layer", |value| {
        Identity(Default::default())
            .build(&spec_of(value))?
            .call(value)
    });
}

fn files<V: Field + PartialEq>(sweep: &Sweep<V>) {
    sweep.answers("bytes", |value| {
        assert!(safetensors::from_bytes::<V>(&safetensors::to_bytes(value)?)? == *value);
        Ok(())
    });
    sweep.answers("a file", |value| {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("empty.safetensors");
        safetensors::save(value, &path)?;
        safetensors::read_spec(&path)?;
        Loader::new()
            .cast_floats()
            .template(value)
            .load::<V>(&path)?;
        // SAFETY: nothing else knows the file.
        unsafe { safetensors::load_mapped::<V>(&path) }
    });
    sweep.answers("a file by its keys", |value| {
        let named: BTreeMap<String, DynTensor> = tree::to_named(value)?.into_iter().collect();
        safetensors::from_bytes::<BTreeMap<String, DynTensor>>(&safetensors::to_bytes(&named)?)
    });
}

/// For a value whose last two axes are named `outer` and `inner`.
pub fn along<V: Field>(sweep: &Sweep<V>) {
    for name in ["outer", "inner"] {
        sweep.answers("slice_along", |value| batch::slice_along(name, value, 1..));
        sweep.answers("gather_along", |value| {
            batch::gather_along(name, value, &[0, 0])
        });
        sweep.answers("concat_along", |value| {
            batch::concat_along(name, [value, value])
        });
        sweep.answers("GrowingBuffer", |value| {
            let mut buffer = GrowingBuffer::along(name, value)?;
            buffer.append(value)?;
            buffer.value()
        });
        for how in [Pad::right(), Pad::left(), Pad::right().multiple_of(4)] {
            let padder = Padder::new().pad(name, how);
            sweep.try_out("Padder::pad", |value| {
                let shorter = batch::slice_along(name, value, 1..)?;
                let (padded, padding) = padder.stack([value, &shorter])?;
                padding.lengths_along(name)?;
                batch::unpad_along(name, &padded, &padding)?;
                padding.mask_along(name)
            });
        }
        sweep.try_out("Padder::length", |value| {
            let none = batch::slice_along(name, value, ..0)?;
            Padder::new()
                .pad(name, Pad::right().length(2))
                .stack([&none])
        });
    }
}
