//! `Loader::set`.

use extype::{ErrorKind, ExtensionType, Field, Loader, Result, safetensors};

use crate::{T, assert_fails, numbered, one};

#[derive(Clone, Debug, ExtensionType)]
enum Activation {
    Relu,
    Leaky { slope: f32 },
}

#[derive(Clone, Debug, ExtensionType)]
struct Config {
    heads: usize,
    activation: Activation,
}

#[derive(Clone, Debug, ExtensionType)]
struct Norm {
    weight: T,
    #[extype(default = 1e-6)]
    eps: f32,
    window: Option<u16>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Block {
    norm: Norm,
    extra: Option<Norm>,
    config: Config,
}

const BLOCKS: [&str; 2] = ["0.norm.weight", "1.norm.weight"];

fn config(heads: usize) -> Config {
    Config::new(heads, Activation::Leaky { slope: 0.5 }).unwrap()
}

fn block(weight: f32, eps: f32, heads: usize) -> Block {
    let norm = Norm::new(one(weight), None).unwrap().with_eps(eps).unwrap();
    Block::new(norm, None, config(heads)).unwrap()
}

#[test]
fn a_static_or_a_struct_goes_to_each_place_that_matches() -> Result<()> {
    let loader = Loader::new()
        .set("**.eps", 1e-5)
        .set("*.config", config(12));
    let loaded: Vec<Block> = loader.from_bytes(&numbered(&BLOCKS))?;
    // The pattern would match in `extra` too, which stays absent.
    assert_eq!(loaded, [block(0.0, 1e-5, 12), block(1.0, 1e-5, 12)]);

    let loader = loader
        .set("1.norm.eps", 0.5)
        .set("0.config.heads", 3)
        .set("0.norm.window", 8);
    let loaded: Vec<Block> = loader
        .set("1.config.activation", Activation::Relu)
        .from_bytes(&numbered(&BLOCKS))?;
    assert_eq!(
        (loaded[0].config(), loaded[0].norm().window()),
        (&config(3), &Some(8))
    );
    assert_eq!(
        (*loaded[1].norm().eps(), loaded[1].config().activation()),
        (0.5, &Activation::Relu)
    );
    Ok(())
}

#[test]
fn a_setting_comes_before_the_file_and_a_template() -> Result<()> {
    let saved = safetensors::to_bytes(&vec![block(0.0, 0.1, 1)])?;
    let loader = Loader::new()
        .set("*.norm.eps", 0.2)
        .set("*.config", config(2));
    assert_eq!(
        loader.from_bytes::<Vec<Block>>(&saved)?,
        [block(0.0, 0.2, 2)]
    );

    // A template that is short is no fault where every item is set.
    let loaded: Vec<Block> = loader
        .template(&vec![block(9.0, 0.3, 3)])
        .from_bytes(&numbered(&BLOCKS))?;
    assert_eq!(loaded, [block(0.0, 0.2, 2), block(1.0, 0.2, 2)]);

    let labels = safetensors::to_bytes(&(vec![1u8, 2, 3], Some(4u8)))?;
    let loader = Loader::new().set("0", vec![7]).set("1", None::<u8>);
    assert_eq!(
        loader.from_bytes::<(Vec<u8>, Option<u8>)>(&labels)?,
        (vec![7], None)
    );
    Ok(())
}

#[test]
fn a_flattened_struct_is_set_under_the_key_of_its_owner() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Flat {
        weight: T,
        #[extype(flatten)]
        config: Config,
    }
    let loaded: Vec<Flat> = Loader::new()
        .set("*", config(2))
        .from_bytes(&numbered(&["0.weight"]))?;
    assert_eq!(loaded, [Flat::new(one(0.0), config(2))?]);
    Ok(())
}

#[test]
fn a_number_must_fit_its_field() {
    fn set<V: Field>(value: impl Field) -> Result<V> {
        Loader::new()
            .set("1", value)
            .from_bytes::<(T, V)>(&numbered(&["0"]))
            .map(|pair| pair.1)
    }
    assert_eq!(
        (
            set::<u8>(255).unwrap(),
            set::<f32>(2).unwrap(),
            set::<f64>(0.5f32).unwrap()
        ),
        (255, 2.0, 0.5)
    );
    assert_fails(
        set::<u8>(256),
        ErrorKind::Static,
        "expected a value of u8, found the i32 256",
    );
    assert_eq!(set::<usize>(1.0).unwrap(), 1);
    assert_fails(set::<usize>(1.5), ErrorKind::Static, "found the f64 1.5");
    assert_fails(
        set::<f32>(16_777_217),
        ErrorKind::Static,
        "expected a value of f32",
    );
    assert_fails(
        set::<f32>(1e300),
        ErrorKind::Static,
        "expected a value of f32",
    );
    assert_fails(
        set::<f32>(1e-300),
        ErrorKind::Static,
        "expected a value of f32",
    );
    assert_fails(
        set::<bool>(1),
        ErrorKind::Static,
        "expected a value of bool",
    );
    assert_fails(
        set::<T>(one(1.0)),
        ErrorKind::Invalid,
        "expected only statics",
    );
    assert_fails(
        set::<Config>(3),
        ErrorKind::Structure,
        "matches no place for 3",
    );
}

#[test]
fn a_default_is_not_replaced_by_a_part_of_it() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Rates {
        #[extype(default = 0.1)]
        dropout: f64,
        #[extype(default = 0.1)]
        decay: f64,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Tuned {
        weight: T,
        #[extype(default = Rates { dropout: 0.5, decay: 0.5 })]
        rates: Rates,
    }
    let bytes = numbered(&["weight"]);
    let loader = Loader::new().set("rates.dropout", 0.0);
    assert_fails(
        loader.from_bytes::<Tuned>(&bytes),
        ErrorKind::Static,
        "`rates` (`set` gives only a part of it)",
    );
    let loaded: Tuned = loader.set("**.decay", 0.2).from_bytes(&bytes)?;
    assert_eq!(
        loaded.rates,
        Rates {
            dropout: 0.0,
            decay: 0.2
        }
    );
    Ok(())
}
