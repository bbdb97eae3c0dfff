//! Fields that have an `alias`, in files of ours and under the loader's options.

use extype::{ErrorKind, ExtensionType, Loader, safetensors};

use crate::{T, assert_fails, numbered, one};

#[derive(Clone, Debug, ExtensionType)]
struct OldNorm {
    gamma: T,
    eps: f64,
}

#[derive(Clone, Debug, ExtensionType)]
struct Norm {
    #[extype(alias = "gamma")]
    weight: T,
    #[extype(alias = "eps", default = 1.0)]
    epsilon: f64,
}

fn norm(weight: f32, epsilon: f64) -> Norm {
    NormFields {
        weight: one(weight),
        epsilon,
    }
    .build()
    .unwrap()
}

#[test]
fn tensors_and_statics_that_were_saved_under_an_alias_load() {
    let old = safetensors::to_bytes(&OldNorm::new(one(2.0), 0.5).unwrap()).unwrap();
    assert_eq!(
        safetensors::from_bytes::<Norm>(&old).unwrap(),
        norm(2.0, 0.5)
    );
    let renamed = Loader::new().rename_keys(|key| Ok(key.replace("gamma", "weight")));
    assert_eq!(renamed.from_bytes::<Norm>(&old).unwrap(), norm(2.0, 0.5));
}

#[test]
fn both_names_of_a_static_are_an_error_until_one_is_ignored() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Both {
        weight: T,
        epsilon: f64,
        eps: f64,
    }
    let both = safetensors::to_bytes(&Both::new(one(2.0), 0.5, 0.25).unwrap()).unwrap();
    let lenient = Loader::new().ignore_unused();
    assert_fails(
        lenient.from_bytes::<Norm>(&both),
        ErrorKind::Structure,
        "found `epsilon`, `eps`",
    );
    assert_eq!(
        Loader::new()
            .ignore("eps")
            .from_bytes::<Norm>(&both)
            .unwrap(),
        norm(2.0, 0.5)
    );
    assert_eq!(
        Loader::new()
            .ignore("epsilon")
            .from_bytes::<Norm>(&both)
            .unwrap(),
        norm(2.0, 0.25)
    );
}

#[test]
fn set_and_a_template_reach_a_place_that_is_under_an_alias() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Block {
        #[extype(alias = "ln")]
        norm: Norm,
    }
    let file = numbered(&["0.norm.weight", "1.ln.gamma"]);
    let epsilons = |loader: Loader| {
        Vec::from_iter(
            loader
                .from_bytes::<Vec<Block>>(&file)
                .unwrap()
                .iter()
                .map(|block| block.norm.epsilon),
        )
    };
    assert_eq!(
        epsilons(Loader::new().set("*.norm.epsilon", 0.5)),
        [0.5, 0.5]
    );
    assert_eq!(epsilons(Loader::new().set("*.ln.epsilon", 0.5)), [1.0, 0.5]);

    let template = vec![Block::new(norm(0.0, 0.25)).unwrap()];
    assert_eq!(
        epsilons(Loader::new().template(&template).set("1.ln.epsilon", 0.5)),
        [0.25, 0.5]
    );
}
