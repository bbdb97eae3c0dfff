//! Types written by `macro_rules!`, whose parts arrive in invisible groups and with foreign hygiene.

use extype::{DynTensor, ErrorKind, ExtensionType, Tensor};

use crate::{assert_round_trip, failure, zeros};

#[test]
fn fragments_in_fields_and_attributes() {
    macro_rules! define {
        ($vis:vis $name:ident, $field:ident: $ty:ty, $pattern:expr, $size:expr, $dtype:ty, $pad:expr,
         $stored:literal, $check:path) => {
            #[derive(Clone, Debug, ExtensionType)]
            #[extype(validate = $check, vis = $vis)]
            $vis struct $name<T> {
                #[extype(shape = $pattern, dtype = $dtype, pad = $pad, rename = $stored)]
                $field: $ty,
                #[extype(shape = [n, $size * 2, {$size * 2}], default = zeros(&[1, $size * 2, 6]))]
                other: Tensor<f32>,
                inner: Option<T>,
            }
        };
    }
    fn check<T>(_: &Made<T>) -> Result<(), String> {
        Ok(())
    }
    define!(pub(crate) Made, data: Vec<DynTensor>, [n, _], 1 + 2, f32, -5_000_000_000, "stored", check);

    let made = Made::new(vec![zeros(&[1, 4]).into()], Some(1u8)).unwrap();
    assert_round_trip(&made);
    assert_eq!(crate::stored_names(&made), ["stored.0", "other"]);
    assert_eq!(
        failure(made.with_other(zeros(&[1, 5, 6]))),
        (ErrorKind::Shape, "other".into())
    );
}

#[test]
fn a_body_from_outside_the_macro() {
    macro_rules! derived {
        ($(struct $name:ident$(<$parameter:ident>)? { $($(#[$meta:meta])* $vis:vis $field:ident: $ty:ty,)* })*) => {$(
            #[derive(Clone, Debug, ExtensionType)]
            struct $name$(<$parameter>)? { $($(#[$meta])* $vis $field: $ty,)* }
        )*};
    }
    derived! {
        struct List<T> {
            size: u8,
            #[extype(shape = [{self.size}])]
            items: Vec<T>,
            next: Option<Box<Self>>,
        }
    }
    let list = List::new(2, vec![zeros(&[2])], None).unwrap();
    assert_round_trip(&list);
    assert_eq!(failure(list.with_size(3)).1, "items[0]");
}
