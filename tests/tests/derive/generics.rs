//! Parameters, bounds and recursion.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::Arc;

use extype::{DType, DynTensor, Element, ErrorKind, ExtensionType, Field, Tensor, TypeSpec};

use crate::{assert_round_trip, failure, zeros};

#[derive(Clone, Debug, ExtensionType)]
struct Rows<T: Element = f32, const WIDTH: usize = 2>(#[extype(shape = [rows, {WIDTH}])] Tensor<T>);

#[test]
fn each_instantiation_has_its_own_table() {
    let narrow: Rows = Rows::new(zeros(&[1, 2])).unwrap();
    assert_round_trip(&narrow);
    assert_round_trip(&Rows::<i32, 3>::new(Tensor::from([[1, 2, 3]])).unwrap());
    assert_eq!(
        failure(Rows::<f32, 3>::new(zeros(&[1, 2]))).0,
        ErrorKind::Shape
    );
    assert_eq!(<Rows>::declared_spec()._0().dtype(), Some(DType::F32));
    assert_eq!(Rows::<u8>::declared_spec()._0().dtype(), Some(DType::U8));
}

#[test]
fn a_parameter_needs_no_bound_from_the_user() {
    #[derive(Clone, ExtensionType)]
    struct Bare<T>(T);
    #[derive(Clone, ExtensionType)]
    struct Nested<A, B, C>(Vec<(A, [Arc<A>; 1])>, HashMap<String, Option<B>>, Bare<C>);

    let value = Nested::new(
        vec![(1u8, [Arc::new(2)])],
        [("a".into(), Some(zeros(&[1])))].into(),
        Bare(true),
    );
    let value = value.unwrap();
    assert_round_trip(&value);
    let json = serde_json::to_string(&value.spec()).unwrap();
    assert_eq!(
        serde_json::from_str::<NestedSpec<u8, Tensor<f32>, bool>>(&json).unwrap(),
        value.spec()
    );
}

#[test]
fn attributes_apply_to_a_generic_field() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Wrapper<L, M, O, D> {
        #[extype(shape = [n], dtype = f32, pad = 1)]
        leaf: L,
        #[extype(dims(rows = n))]
        nested: Vec<M>,
        #[extype(opaque)]
        tag: O,
        #[extype(default)]
        extra: D,
    }
    let rows = <Rows>::new(zeros(&[3, 2])).unwrap();
    let value =
        Wrapper::<_, _, _, u8>::new(DynTensor::from(zeros(&[3])), vec![rows], 0..1).unwrap();
    assert_round_trip(&value);
    assert_eq!(
        failure(value.with_leaf(zeros(&[4]).into())).0,
        ErrorKind::Shape
    );
}

#[test]
fn only_what_is_held_is_bounded() {
    trait Backend {
        type Storage: Clone;
    }
    #[derive(Clone)]
    struct Host;
    impl Backend for Host {
        type Storage = Tensor<f32>;
    }
    #[derive(Clone, ExtensionType)]
    struct Model<B, Marker>(
        B::Storage,
        Vec<<B as Backend>::Storage>,
        PhantomData<Marker>,
    )
    where
        B: Backend;

    assert_round_trip(
        &Model::<Host, Host>::new(zeros(&[1]), vec![zeros(&[2])], PhantomData).unwrap(),
    );
}

#[test]
fn a_parameter_may_be_unsized() {
    #[derive(ExtensionType)]
    struct Tagged<T: ?Sized>(u8, PhantomData<Box<T>>);
    impl<T: ?Sized> Clone for Tagged<T> {
        fn clone(&self) -> Self {
            Self(self.0, PhantomData)
        }
    }
    assert_round_trip(&Tagged::<str>::new(1, PhantomData).unwrap());
}

#[test]
fn a_map_may_have_a_generic_key() {
    #[derive(Clone, ExtensionType)]
    struct Table<K, V>(K, BTreeMap<K, V>);

    assert_round_trip(&Table::new(1u8, [(2, zeros(&[1]))].into()).unwrap());
}

#[test]
fn a_type_may_hold_itself() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Tree<T: Element>
    where
        Self: Sized,
    {
        #[extype(shape = [width])]
        value: Tensor<T>,
        #[extype(dims(width))]
        children: Vec<Self>,
        next: Option<Box<Tree<T>>>,
    }
    let leaf = |width| Tree::new(zeros(&[width]), Vec::new(), None).unwrap();
    let tree = Tree::new(zeros(&[2]), vec![leaf(2)], Some(Box::new(leaf(3)))).unwrap();
    assert_round_trip(&tree);
    assert_eq!(
        failure(tree.with_children(vec![leaf(3)])).0,
        ErrorKind::Shape
    );
    assert!(
        Tree::<f32>::declared_spec()
            .children()
            .accepts(tree.children())
    );
    let TreeFields { children, .. } = tree.into_fields();
    assert_eq!(children, [leaf(2)]);
}

#[test]
fn two_types_may_hold_each_other() {
    #[derive(Clone, ExtensionType)]
    struct Forest<T>(Vec<Node<T>>);
    #[derive(Clone, ExtensionType)]
    enum Node<T> {
        Leaf(T),
        Branch(Forest<T>),
    }
    let inner = Forest::new(vec![Node::Leaf(zeros(&[1]))]).unwrap();
    assert_round_trip(&Forest::new(vec![Node::Branch(inner)]).unwrap());
}

#[test]
fn bound_replaces_the_inferred_bounds() {
    // Each would be bounded by the other, without end.
    #[derive(Clone, ExtensionType)]
    #[extype(bound = "T: Field")]
    struct Even<T>(Option<Box<Odd<T>>>, Payload<T>);
    #[derive(Clone, ExtensionType)]
    #[extype(bound = "T: Field, Self: Sized")]
    struct Odd<T>(Even<T>);
    #[derive(Clone, ExtensionType)]
    struct Payload<T>(T);

    assert_round_trip(&Odd::new(Even::new(None, Payload(1u8)).unwrap()).unwrap());
}
