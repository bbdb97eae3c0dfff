use extype::{Complex, ExtensionType, Tensor, bf16, safetensors};
use tempfile::tempdir;

use crate::{extype, fixture, vector, write, zeros};

#[test]
fn each_kind_of_difference_gets_a_line() {
    let folder = tempdir().unwrap();
    let pairs = [
        (
            "same",
            vector([f32::NAN, 0.0, f32::INFINITY]),
            vector([-f32::NAN, -0.0, f32::INFINITY]),
        ),
        ("shape", zeros(&[2, 3]), zeros(&[3, 2])),
        (
            "dtype",
            vector([1.0f32, 2.5]),
            vector([bf16::ONE, bf16::from_f32(2.0)]),
        ),
        (
            "values",
            vector([1.0f32, 2.0, 3.0]),
            vector([1.25f32, 2.0, 2.0]),
        ),
        ("nan", vector([f32::NAN, 1.0]), vector([0.0f32, 9.0])),
        ("ids", vector([u64::MAX]), vector([u64::MAX - 1])),
        (
            "complex",
            vector([Complex::new(3.0f32, 4.0)]),
            vector([Complex::new(0.0f32, 0.0)]),
        ),
        ("text", vector(["a".to_owned()]), vector(["b".to_owned()])),
    ];
    let ours = pairs.clone().map(|(key, a, _)| (key, a));
    let theirs = pairs.map(|(key, _, b)| (key, b));
    let a = write(
        folder.path().join("a.safetensors"),
        &[&ours[..], &[("old", zeros(&[1]))]].concat(),
    );
    let b = write(
        folder.path().join("b.safetensors"),
        &[&theirs[..], &[("new", zeros(&[]))]].concat(),
    );
    let expected = [
        "ids largest error 1.0, 1 of 1 differ",
        "complex largest error 5.0, 1 of 1 differ",
        "shape f32[2, 3] in A, f32[3, 2] in B",
        "dtype f32[2] in A, bf16[2] in B; largest error 0.5, 1 of 2 differ",
        "values largest error 1.0, 2 of 3 differ",
        "nan largest error NaN, 2 of 2 differ",
        "old only in A: f32[1]",
        "text 1 of 1 differ",
        "new only in B: f32[]",
        "9 differences",
    ];
    assert_eq!(extype(&[&"diff", &a, &b]).rows(1), expected);
    assert_eq!(extype(&[&"diff", &a, &a]).exits(0), "");
}

#[test]
fn the_tolerance_is_relative_to_the_second_file_and_is_for_finite_floats() {
    let folder = tempdir().unwrap();
    let status = |a, b, option: &str| {
        let a = write(folder.path().join("a.safetensors"), &[("x", a)]);
        let b = write(folder.path().join("b.safetensors"), &[("x", b)]);
        extype(&[&"diff", &a, &b, &option]).status
    };
    assert_eq!(status(vector([1.0]), vector([2.0]), "--rtol=0.5"), 0);
    assert_eq!(status(vector([2.0]), vector([1.0]), "--rtol=0.5"), 1);
    assert_eq!(status(vector([2.0]), vector([1.0]), "--atol=1"), 0);
    assert_eq!(status(vector([2.0]), vector([1.0]), "--atol=0.99"), 1);
    assert_eq!(status(vector([2]), vector([1]), "--atol=5"), 1);
    assert_eq!(
        status(vector([1.0]), vector([f64::INFINITY]), "--rtol=1"),
        1
    );
    assert_eq!(status(vector([1.0]), vector([1.0]), "--atol=-1"), 2);
    assert_eq!(status(vector([1.0]), vector([1.0]), "--rtol=nan"), 2);

    let mut long = vec![0.0f32; 50_000];
    long[49_999] = 1.0;
    assert_eq!(
        status(
            Tensor::from_vec(long, [50_000]).unwrap().into(),
            zeros(&[50_000]),
            "--atol=0.5"
        ),
        1
    );
}

#[test]
fn formats_compare_with_each_other() {
    for (a, b) in [
        ("views.pt", "views.safetensors"),
        ("numbers.npz", "numbers.safetensors"),
        ("packed.pt", "packed.safetensors"),
    ] {
        let [a, b] = [a, b].map(|name| fixture("arrays").join(name));
        assert_eq!(extype(&[&"diff", &a, &b]).exits(0), "", "{a:?}");
    }
    let odd = fixture("arrays/unreadable.pt");
    extype(&[&"diff", &odd, &odd]).fails_with("`--skip-unreadable` passes over it");
    extype(&[&"diff", &odd, &odd, &"--skip-unreadable"]).exits(0);
}

#[test]
fn saved_statics_and_variants_count() {
    #[derive(Clone, ExtensionType)]
    enum Mode {
        Train(Tensor<f32>),
        Test(Tensor<f32>),
    }
    let folder = tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
    safetensors::save(&(100, Mode::Train([1.0].into())), &a).unwrap();
    safetensors::save(&(200, Mode::Test([1.0].into())), &b).unwrap();
    let expected = [
        "0 100 in A, 200 in B",
        "1 variant Train in A, Test in B",
        "2 differences",
    ];
    assert_eq!(extype(&[&"diff", &a, &b]).rows(1), expected);
}

#[test]
fn metadata_nones_and_empty_containers_count() {
    let folder = tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
    let saver = safetensors::Saver::new().metadata("same", "1");
    let ours = saver.clone().metadata("alpha", "8").metadata("run", "7");
    ours.save(&(None::<u8>, None::<u8>, Vec::<u8>::new()), &a)
        .unwrap();
    let theirs = saver.metadata("alpha", "16").metadata("format", "np");
    theirs.save(&(None::<u8>, Some(3u8)), &b).unwrap();
    let expected = [
        "1 None in A, 3 in B",
        "2 only in A: empty",
        r#"metadata alpha "8" in A, "16" in B"#,
        r#"metadata run only in A: "7""#,
        "4 differences",
    ];
    assert_eq!(extype(&[&"diff", &a, &b]).rows(1), expected);
}
