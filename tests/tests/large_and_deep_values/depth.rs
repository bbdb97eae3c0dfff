//! Walks recurse. What comes from outside stops at 128 levels, which a thread's default stack holds.

use extype::{
    AnySpec, DynTensor, ErrorKind, ExtensionType, Tensor, TypeSpec, batch, safetensors, tree,
};

/// Each link is one level.
#[derive(Clone, Debug, ExtensionType)]
enum Chain {
    End(Tensor<f32>),
    Link { next: Box<Chain> },
}

fn chain(links: usize) -> Chain {
    (0..links).fold(Chain::End(Tensor::from([1.0])), |next, _| Chain::Link {
        next: next.into(),
    })
}

fn on_2_mib(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

fn use_spec(spec: &AnySpec) {
    assert!(spec.is_subtype_of(spec) && spec.merge(spec).unwrap() == *spec);
    assert!(spec.is_compatible_with(&spec.batched(None).unwrap().unbatched().unwrap()));
    assert!(format!("{spec:#}").len() >= spec.to_string().len());
    assert_eq!(spec.tensor_specs().len(), 1);
}

fn use_value(value: &Chain) {
    use_spec(&value.spec().erase());
    assert!(Chain::declared_spec().accepts(value) && tree::diff(value, &value.clone()).is_empty());
    assert!(
        tree::unflatten::<Chain>(&value.spec(), tree::flatten(value).unwrap()).unwrap() == *value
    );
    assert!(tree::map(value, Tensor::<f32>::clone).unwrap() == *value);
    assert!(batch::index(&batch::stack([value, value]).unwrap(), 0).unwrap() == *value);
    assert_eq!(
        batch::pad_stack([value]).unwrap().1.paths().len(),
        tree::to_named(value).unwrap().len()
    );
    assert!(
        value
            .spec()
            .check(&Chain::Link {
                next: value.clone().into()
            })
            .is_err()
    );
}

/// `EXTYPE_TEST_DEPTH` sets another depth, to find where the stack ends.
#[test]
fn a_value_in_memory_may_be_deeper_than_a_stored_one() {
    let links = std::env::var("EXTYPE_TEST_DEPTH").map_or(150, |depth| depth.parse().unwrap());
    on_2_mib(move || {
        let value = chain(links);
        use_value(&value);
        assert_eq!(
            safetensors::to_bytes(&value).unwrap_err().kind(),
            ErrorKind::Limit
        );
    });
}

#[test]
fn the_deepest_stored_value_loads() {
    on_2_mib(|| {
        let value = chain(126);
        assert!(
            safetensors::from_bytes::<Chain>(&safetensors::to_bytes(&value).unwrap()).unwrap()
                == value
        );
        assert!(tree::from_named::<Chain>(tree::to_named(&value).unwrap()).unwrap() == value);
        assert_eq!(
            safetensors::to_bytes(&chain(127)).unwrap_err().kind(),
            ErrorKind::Limit
        );
    });
}

#[test]
fn deep_json_is_refused() {
    on_2_mib(|| {
        let read = |nodes: String| {
            serde_json::from_str::<AnySpec>(&format!(r#"{{"version":1,"nodes":[{nodes}]}}"#))
        };
        let leaf = |shape: &str| format!(r#"{{"tensor":{{"dtype":"f32","shape":[{shape}]}}}}"#);
        for node in [
            r#"{"items":1},"#,
            r#"{"repeated":{}},"#,
            r#"{"map":{"key_type":"u8","keys":["0"]}},"#,
        ] {
            use_spec(&read(node.repeat(127) + &leaf("1")).unwrap());
            for levels in [128, 100_000] {
                let error = read(node.repeat(levels) + &leaf("1")).unwrap_err();
                assert!(error.to_string().contains("at most 128 levels"), "{error}");
            }
        }
        assert!(read(leaf(&("[".repeat(100_000) + &"]".repeat(100_000)))).is_err());
    });
}

#[test]
fn deep_keys_are_refused_or_left_whole() {
    on_2_mib(|| {
        let key = ["next"; 100_000].join(".");
        let named = tree::from_named::<Chain>([(&key, DynTensor::from(Tensor::from([1f32])))]);
        assert_eq!(named.unwrap_err().kind(), ErrorKind::Limit);

        let header = format!(r#"{{"{key}":{{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}}}"#);
        let bytes = [
            &(header.len() as u64).to_le_bytes(),
            header.as_bytes(),
            &[0; 4],
        ]
        .concat();
        assert_eq!(
            safetensors::from_bytes::<Chain>(&bytes).unwrap_err().kind(),
            ErrorKind::Limit
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let spec = safetensors::read_spec(&file).unwrap();
        use_spec(&spec);
        assert!(spec.tensor_specs()[0].name() == key);
    });
}

#[test]
fn arithmetic_that_could_not_be_read_back_is_not_written() {
    macro_rules! sum {
        ($($term:tt)*) => {
            #[derive(Clone, Debug, ExtensionType)]
            struct Sum {
                #[extype(shape = [n, n $(+ $term + $term + $term + $term + $term + $term + $term + $term)*])]
                values: Tensor<f32>,
            }
        };
    }
    sum!(n n n n n n n n n n n n n n n n);
    let error =
        safetensors::to_bytes(&Sum::new(Tensor::zeros([1, 129]).unwrap()).unwrap()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected at most 255 operands and operators in a stored size, found 257"
    );
}

macro_rules! wide {
    ($name:ident: $($field:ident)*) => {
        #[derive(Clone, Debug, ExtensionType)]
        struct $name {
            $($field: Tensor<f32>,)*
            next: Option<Box<$name>>,
        }

        impl $name {
            fn file(links: usize) -> Vec<u8> {
                let tensor = Tensor::scalar(1.0);
                let link = |next: Option<Self>| Self { $($field: tensor.clone(),)* next: next.map(Box::new) };
                safetensors::to_bytes(&(0..links).fold(link(None), |next, _| link(Some(next)))).unwrap()
            }
        }
    };
}
wide!(Wide: a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae af);

#[test]
fn a_wide_type_loads_at_a_depth_that_fits_the_stack() {
    let file = Wide::file(40);
    on_2_mib(move || {
        assert_eq!(
            tree::summary(&safetensors::from_bytes::<Wide>(&file).unwrap()).tensors(),
            41 * 32
        )
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_file_too_deep_for_the_stack_is_an_error() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Bulky {
        #[extype(default = [0; 16384])]
        table: [u8; 16384],
        value: Tensor<f32>,
        next: Option<Box<Bulky>>,
    }
    let named = |links: usize| {
        (0..links).map(|depth| ("next.".repeat(depth) + "value", Tensor::scalar(1f32).into()))
    };
    on_2_mib(move || {
        assert!(tree::from_named::<Bulky>(named(3)).is_ok());
        let error = tree::from_named::<Bulky>(named(63)).map(drop).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(
            error
                .to_string()
                .ends_with("load it on a thread with a larger stack"),
            "{error}"
        );
    });
}
