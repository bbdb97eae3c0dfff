use super::{Node, Read};

/// Whether two values of one type have the same structure, statics, dtypes, dims and elements.
#[inline]
pub fn equal(a: &dyn Read, b: &dyn Read) -> bool {
    match a.__host() {
        Some(ours) => b.__host().is_some_and(|theirs| ours == theirs),
        None => nodes_equal(&a.__node(), &b.__node()),
    }
}

fn nodes_equal(a: &Node<'_>, b: &Node<'_>) -> bool {
    match (a, b) {
        (Node::Leaf(a), Node::Leaf(b)) => a.any.equals(b.any),
        (Node::Static(_, a), Node::Static(_, b)) => a.equals_as_value(b),
        (Node::Shape(a), Node::Shape(b)) => a == b,
        (Node::Record(a), Node::Record(b)) => {
            a.variant == b.variant && children_equal(a.value, b.value, a.fields().len())
        }
        (&Node::Sequence(a), &Node::Sequence(b)) => {
            a.count() == b.count() && children_equal(a, b, a.count())
        }
        (Node::Map(a), Node::Map(b)) => a.all_pairs(*b, equal),
        (Node::Option(Some(a)), Node::Option(Some(b))) => equal(*a, *b),
        (Node::Option(None), Node::Option(None)) => true,
        _ => false,
    }
}

#[inline]
fn children_equal(a: &dyn Read, b: &dyn Read, count: usize) -> bool {
    (0..count).all(|index| equal(a.__child(index), b.__child(index)))
}
