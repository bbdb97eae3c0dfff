//! A spec that was stored before its type's attributes changed keeps its own rules.

use std::collections::BTreeMap;

use extype::{AnySpec, ErrorKind, ExtensionType, Tensor, TypeSpec};
use serde_json::json;

use crate::{fails, floats};

fn stored(spec: impl TypeSpec) -> AnySpec {
    serde_json::from_str(&serde_json::to_string(&spec.erase()).unwrap()).unwrap()
}

/// The ways that a tie reaches a nested type.
type Holder<T> = (Option<T>, Vec<T>, BTreeMap<String, T>);

/// The same `Outer` around each `Inner`, so that only the nested declaration differs.
macro_rules! version {
    ($module:ident, $($pattern:tt)*) => {
        mod $module {
            use super::*;

            #[derive(Clone, ExtensionType)]
            pub struct Inner {
                #[extype(shape = [$($pattern)*])]
                grid: Tensor<f32>,
            }

            #[derive(Clone, ExtensionType)]
            pub struct Outer {
                #[extype(dims(n))]
                inner: Holder<Inner>,
                #[extype(shape = [n])]
                line: Tensor<f32>,
            }
        }
    };
}
version!(by_row, n, _);
version!(by_column, _, n);

/// A value for each place in a `Holder`.
fn by_columns(rows: usize, columns: usize) -> [by_column::Outer; 3] {
    let inner = || by_column::Inner::new(floats(&[rows, columns])).unwrap();
    [
        (Some(inner()), vec![], [].into()),
        (None, vec![inner()], [].into()),
        (None, vec![], [("a".into(), inner())].into()),
    ]
    .map(|holder| by_column::Outer::new(holder, floats(&[columns])).unwrap())
}

#[test]
fn a_tie_means_the_axis_that_the_spec_names() {
    let declared = by_row::Outer::declared_spec();
    for spec in [declared.erase(), stored(declared)] {
        for square in by_columns(3, 3) {
            assert_eq!(spec.check(&square).unwrap().get("n"), Some(3));
        }
        let places = ["inner.0", "inner.1[0]", r#"inner.2["a"]"#];
        for (wide, place) in by_columns(2, 3).iter().zip(places) {
            assert!(!spec.accepts(wide) && !spec.is_compatible_with(&wide.spec().erase()));
            let message =
                format!("Outer.line: axis 0 is 3, but `n` is 2 (from Outer.{place}); declared [n]");
            fails(spec.check(wide), ErrorKind::Shape, &message);
        }
    }
}

mod untied {
    use super::*;

    #[derive(Clone, ExtensionType)]
    pub struct Inner {
        grid: Tensor<f32>,
    }

    #[derive(Clone, ExtensionType)]
    pub struct Outer {
        inner: Holder<Inner>,
        line: Tensor<f32>,
    }
}

#[test]
fn a_tie_holds_after_the_type_has_lost_the_name() {
    let spec = stored(by_row::Outer::declared_spec());
    for (length, fits) in [(2, true), (3, false)] {
        let inner = untied::Inner::new(floats(&[2, 3])).unwrap();
        let value = untied::Outer::new((Some(inner), vec![], [].into()), floats(&[length]));
        assert_eq!(spec.accepts(&value.unwrap()), fits);
    }
}

#[test]
fn a_tie_holds_at_each_level_that_the_spec_has() {
    mod before {
        use super::*;

        #[derive(Clone, ExtensionType)]
        pub struct Tree {
            #[extype(shape = [width, _])]
            value: Tensor<f32>,
            #[extype(dims(width))]
            children: Vec<Tree>,
        }
    }

    #[derive(Clone, ExtensionType)]
    struct Tree {
        #[extype(shape = [_, width])]
        value: Tensor<f32>,
        #[extype(dims(width))]
        children: Vec<Tree>,
    }

    let [two, three] = [2, 3].map(|rows| {
        let child = before::Tree::new(floats(&[rows, 1]), vec![]).unwrap();
        before::Tree::new(floats(&[rows, 1]), vec![child])
            .unwrap()
            .spec()
    });
    let one_child = stored(two.merge(&three).unwrap());
    let any_children = stored(before::Tree::declared_spec());
    assert!(one_child.is_subtype_of(&any_children));
    for (rows, fits) in [(2, true), (3, false)] {
        let child = Tree::new(floats(&[rows, 1]), vec![]).unwrap();
        let tree = Tree::new(floats(&[2, 1]), vec![child]).unwrap();
        assert_eq!(one_child.accepts(&tree), fits);
        assert_eq!(one_child.is_compatible_with(&tree.spec().erase()), fits);
        assert!(any_children.accepts(&tree));
    }
}

#[test]
fn a_size_from_a_field_holds_after_the_type_has_dropped_it() {
    #[derive(Clone, ExtensionType)]
    struct Config {
        heads: usize,
    }

    let spec = {
        #[derive(Clone, ExtensionType)]
        struct Layer {
            config: Config,
            #[extype(shape = [{self.config.heads}])]
            scale: Tensor<f32>,
        }
        stored(Layer::declared_spec())
    };

    #[derive(Clone, ExtensionType)]
    struct Layer {
        config: Config,
        scale: Tensor<f32>,
    }

    for (heads, fits) in [(4, true), (8, false)] {
        let layer = Layer::new(Config::new(heads).unwrap(), floats(&[4])).unwrap();
        assert_eq!(spec.accepts(&layer), fits);
        assert_eq!(spec.is_compatible_with(&layer.spec().erase()), fits);
    }
}

#[test]
fn a_tie_reaches_every_level_of_a_recursive_type_that_has_not_changed() {
    #[derive(Clone, ExtensionType)]
    struct Tree {
        #[extype(shape = [n])]
        value: Option<Tensor<f32>>,
        #[extype(dims(n))]
        children: Vec<Tree>,
    }

    let spec = {
        #[derive(Clone, ExtensionType)]
        struct Page {
            #[extype(dims(n))]
            tree: Tree,
            #[extype(shape = [n])]
            line: Tensor<f32>,
        }
        stored(Page::declared_spec())
    };

    #[derive(Clone, ExtensionType)]
    struct Page {
        tree: Tree,
        line: Tensor<f32>,
    }

    let child = Tree::new(Some(floats(&[2])), vec![]).unwrap();
    let tree = Tree::new(None, vec![child]).unwrap();
    for (length, fits) in [(2, true), (3, false)] {
        let page = Page::new(tree.clone(), floats(&[length])).unwrap();
        assert_eq!(spec.accepts(&page), fits);
    }

    // Its child has other attributes, and so gives `n` no size.
    let page = Page::new(tree, floats(&[3])).unwrap();
    let mut other = serde_json::to_value(page.spec().erase()).unwrap();
    other["types"] = serde_json::to_value(&spec).unwrap()["types"].take();
    let mut untied = other["types"][1].clone();
    untied["fields"][0]["shape"] = json!([null]);
    other["types"].as_array_mut().unwrap().push(untied);
    let nodes = other["nodes"].as_array_mut().unwrap();
    *nodes.iter_mut().rfind(|node| node["struct"] == 1).unwrap() = json!({"struct": 2});
    let other: AnySpec = serde_json::from_value(other).unwrap();
    assert!(other.accepts(&page) && !other.is_subtype_of(&spec));
}
