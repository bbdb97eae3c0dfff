//! `shape![..]`.

use extype::shape;

#[test]
fn sizes_names_wildcards_and_rests() {
    assert_eq!(shape![].to_string(), "[]");
    assert_eq!(shape![batch, 3, _,].to_string(), "[batch, 3, _]");
    assert_eq!(shape![.., r#type].to_string(), "[.., type]");
    assert_eq!(shape![2, outer @ ..].to_string(), "[2, outer @ ..]");
}

#[test]
fn braces_hold_any_expression() {
    struct Layer(usize);
    impl Layer {
        fn shape(&self, rows: &[u8]) -> extype::TensorShape {
            shape![{ rows.len() }, { self.0 }, 2 * { self.0 + 1 }, (7 - 1) / 2]
        }
    }
    assert_eq!(Layer(4).shape(&[0; 5]), shape![5, 4, 10, 3]);
}

#[test]
fn a_string_is_a_label_and_is_not_parsed() {
    assert_eq!(shape!["seq"], shape![seq]);
    assert!(shape!["past + 1", 2].to_string().contains("past + 1"));
}

#[test]
fn fragments_of_another_macro_are_axes() {
    macro_rules! wrap {
        ($size:expr, $name:ident, $value:expr) => {
            shape![$size * 2, $name, { $value }]
        };
    }
    let rows = 5;
    assert_eq!(wrap!(1 + 2, seq, rows + 1), shape![6, seq, 6]);
}
