//! Each attribute, except the patterns of `shape` and `dims`.

use std::path::PathBuf;

use extype::__private::Derived;
use extype::{Complex, DType, DynTensor, ErrorKind, ExtensionType, Tensor, TypeSpec, tree};

use crate::{assert_round_trip, failure, stored_names, zeros};

#[test]
fn dtype_fixes_the_elements_of_a_dynamic_tensor() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Ids(#[extype(dtype = i64)] Vec<DynTensor>);

    let (good, bad) = (
        DynTensor::from(Tensor::from([1i64])),
        DynTensor::from(zeros(&[1])),
    );
    assert_round_trip(&Ids::new(vec![good.clone()]).unwrap());
    assert_eq!(
        failure(Ids::new(vec![good, bad])),
        (ErrorKind::DType, "0[1]".into())
    );
}

#[test]
fn dtype_takes_every_spelling_that_parses_at_run_time() {
    let mut covered = Vec::new();
    macro_rules! spellings {
        ($($dtype:ident)*) => {$({
            #[derive(Clone, ExtensionType)]
            struct Holder(#[extype(dtype = $dtype)] DynTensor);
            let expected: DType = stringify!($dtype).parse().unwrap();
            assert_eq!(Holder::declared_spec()._0().dtype(), Some(expected));
            covered.push(expected);
        })*};
    }
    spellings!(bool i8 int16 I32 i64 u8 uint16 U32 u64 f16 bfloat16 F32 float64 c64 complex128);
    spellings!(F8_E4M3 float8_e5m2 String);
    assert_eq!(covered, DType::ALL);
}

#[test]
fn dtype_may_repeat_what_the_type_says() {
    #[derive(Clone, ExtensionType)]
    struct Typed {
        #[extype(dtype = c64)]
        wave: Tensor<Complex<f32>>,
        #[extype(dtype = bf16)]
        weight: Tensor<extype::bf16>,
        #[extype(dtype = string)]
        words: Tensor<String>,
    }
    assert_eq!(Typed::declared_spec().wave().dtype(), Some(DType::C64));
}

#[test]
fn rename_and_flatten_change_stored_names_and_not_paths() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Norm {
        #[extype(rename = "gamma", shape = [_])]
        weight: Tensor<f32>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Block {
        #[extype(rename = "LayerNorm")]
        norm: Norm,
        #[extype(flatten)]
        inline: Norm,
    }
    let norm = Norm::new(zeros(&[2])).unwrap();
    assert_eq!(
        stored_names(&Block::new(norm.clone(), norm).unwrap()),
        ["LayerNorm.gamma", "gamma"]
    );
    assert_eq!(failure(Norm::new(zeros(&[]))).1, "weight");
}

#[test]
fn getter_names_the_getter_the_setter_and_the_spec_getter() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Audio(#[extype(getter = samples)] Tensor<f32>);
    #[derive(Clone, Debug, ExtensionType)]
    struct Job {
        #[extype(getter = merges)]
        merge: bool,
    }
    let job = Job::new(true).unwrap().with_merges(false).unwrap();
    assert!(!job.merges());
    assert_eq!(job.spec().merges(), Some(false));
    assert_eq!(
        job.spec()
            .merge(&JobFields { merge: true }.build().unwrap().spec())
            .unwrap()
            .merges(),
        None
    );
    assert_eq!(Audio::new(zeros(&[3])).unwrap().samples().dims(), [3]);
}

#[test]
fn a_default_is_left_out_of_new_and_still_checked() {
    fn width() -> usize {
        4
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Config {
        width: usize,
        // The parameter `width` of `new` must not hide the function.
        #[extype(default = width() * Self::FACTOR)]
        inner: usize,
        #[extype(default)]
        label: Option<String>,
        #[extype(default = std::collections::BTreeMap::<u8, bool>::new(), getter = table)]
        flags: std::collections::BTreeMap<u8, bool>,
        #[extype(default = zeros(&[2]), shape = [{self.width}])]
        bias: Tensor<f32>,
    }
    impl Config {
        const FACTOR: usize = 3;
    }
    let config = Config::new(2).unwrap();
    assert_eq!(
        (*config.inner(), config.label(), config.table().len()),
        (12, &None, 0)
    );
    assert_round_trip(&config.with_inner(1).unwrap());
    assert_eq!(failure(Config::new(3)), (ErrorKind::Shape, "bias".into()));
}

#[test]
fn pad_takes_numbers_of_any_width_bools_and_strings() {
    const FILL: u8 = 7;
    #[derive(Clone, ExtensionType)]
    struct Padded(
        #[extype(pad = -100)] Tensor<i64>,
        #[extype(pad = 18_446_744_073_709_551_615)] Tensor<u64>,
        #[extype(pad = f32::NEG_INFINITY)] Tensor<f32>,
        #[extype(pad = -0.5)] Option<Tensor<f64>>,
        #[extype(pad = true)] Tensor<bool>,
        #[extype(pad = "<pad>")] Tensor<String>,
        #[extype(pad = FILL)] Tensor<u8>,
        Tensor<u8>,
    );
    let pads: Vec<_> = Padded::__info().fields[0]
        .iter()
        .map(|field| field.pad.map(|pad| pad()))
        .collect();
    let pad = |value| Some(value);
    use extype::__private::PadValue;
    let expected = [
        pad((-100i64).into_static()),
        pad(u64::MAX.into_static()),
        pad(f64::NEG_INFINITY.into_static()),
        pad((-0.5f64).into_static()),
        pad(true.into_static()),
        pad("<pad>".into_static()),
        pad(7u8.into_static()),
        None,
    ];
    assert!(pads == expected);
}

#[derive(Clone, Debug, ExtensionType)]
struct Source {
    #[extype(opaque)]
    path: PathBuf,
    #[extype(opaque, default = 1..3)]
    rows: std::ops::Range<u32>,
}

#[test]
fn an_opaque_field_is_a_static() {
    let (a, b) = (
        Source::new("a".into()).unwrap(),
        Source::new("b".into()).unwrap(),
    );
    assert_ne!(a, b);
    assert_round_trip(&a);
    assert_round_trip(&a.with_rows(0..9).unwrap());
    assert_eq!(a.spec(), SourceSpec::new("a".into(), 1..3).unwrap());
    let merged = a.spec().merge(&b.spec()).unwrap();
    assert_eq!(
        (a.spec().path(), merged.path(), merged.rows()),
        (Some("a".into()), None, Some(1..3))
    );
}

#[test]
fn an_opaque_field_is_stored_only_at_its_default() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Cached(#[extype(opaque, default)] PathBuf);

    let value = Cached::new().unwrap();
    let json = serde_json::to_string(&value.spec()).unwrap();
    assert_eq!(
        serde_json::from_str::<CachedSpec>(&json).unwrap()._0(),
        Some(PathBuf::new())
    );
    assert!(serde_json::to_string(&value.with_0("a".into()).unwrap().spec()).is_err());
}

#[test]
fn validate_runs_after_the_shapes_on_every_way_in() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = Self::validate)]
    struct Positive(#[extype(shape = [1])] Tensor<f32>);
    impl Positive {
        fn validate(&self) -> Result<(), &str> {
            if self.0.as_slice()[0] > 0.0 {
                Ok(())
            } else {
                Err("not positive")
            }
        }
    }
    let value = Positive::new(Tensor::from([1.0])).unwrap();
    assert_eq!(failure(Positive::new(zeros(&[0]))).0, ErrorKind::Shape);
    assert_eq!(
        Positive::new(zeros(&[1])).unwrap_err().to_string(),
        "Positive: not positive"
    );
    assert_eq!(failure(value.with_0(zeros(&[1]))).0, ErrorKind::Validation);
    assert_eq!(
        failure(PositiveFields(zeros(&[1])).build()).0,
        ErrorKind::Validation
    );
    let rebuilt = tree::unflatten::<Positive>(&value.spec(), vec![zeros(&[1]).into()]);
    assert_eq!(failure(rebuilt).0, ErrorKind::Validation);
}

#[test]
fn constructor_frees_the_name_new() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(constructor = from_parts)]
    struct Square(#[extype(shape = [n, n])] Tensor<f32>);
    impl Square {
        fn new(side: usize) -> Self {
            Self::from_parts(zeros(&[side, side])).unwrap()
        }
    }
    assert_eq!(Square::new(2)._0().dims(), [2, 2]);
    assert_eq!(
        failure(Square::from_parts(zeros(&[1, 2]))).0,
        ErrorKind::Shape
    );
}

#[test]
fn no_eq_leaves_equality_to_the_user() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(no_eq)]
    struct Word(String);
    impl PartialEq for Word {
        fn eq(&self, other: &Self) -> bool {
            self.0.eq_ignore_ascii_case(&other.0)
        }
    }
    assert_eq!(
        Word::new("a".into()).unwrap(),
        Word::new("A".into()).unwrap()
    );
}

#[test]
fn name_spec_and_fields_rename_the_type_and_its_companions() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(name = "audio.Clip", spec = Signature, fields = Parts)]
    struct Clip {
        rate: u32,
    }
    let spec: Signature = Parts { rate: 8 }.build().unwrap().spec();
    assert_eq!(spec.to_string(), "audio.Clip { rate: 8 }");
}

pub mod narrow {
    use extype::{Element, ExtensionType, Tensor};

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(vis = pub(crate))]
    pub struct Weights<T: Element = f32, const N: usize = 1>([Tensor<T>; N]);

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(vis = pub(super))]
    pub enum Mode {
        Fast,
    }
}

#[test]
fn vis_may_be_narrower_than_the_type() {
    let weights: narrow::Weights = narrow::WeightsFields([zeros(&[2])]).build().unwrap();
    let spec: narrow::WeightsSpec = weights.spec();
    assert_eq!(narrow::WeightsSpec::<f32, 1>::new(spec._0()).unwrap(), spec);
    assert_eq!(narrow::ModeSpec::fast().unwrap(), narrow::Mode::Fast.spec());
}
