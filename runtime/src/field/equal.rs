use super::{Node, Order};

/// Whether two values of one type have the same structure, statics, dtypes, dims and elements.
pub(crate) fn nodes_equal(a: Node<'_>, b: Node<'_>) -> bool {
    match (a, b) {
        (Node::Leaf(a), Node::Leaf(b)) => a.equals(b),
        (Node::Static(_, a), Node::Static(_, b)) => a.equals_as_value(b),
        (Node::Shape(a), Node::Shape(b)) => a == b,
        (Node::Record(a), Node::Record(b)) => {
            a.variant == b.variant
                && (0..a.fields().len()).all(|index| nodes_equal(a.field(index), b.field(index)))
        }
        (Node::Sequence(a), Node::Sequence(b)) => {
            a.count() == b.count() && (0..a.count()).all(|index| nodes_equal(a.item(index), b.item(index)))
        }
        (Node::Map(a), Node::Map(b)) => {
            let matched =
                |key, ours| b.lookup(key).filter(|&theirs| nodes_equal(ours, theirs)).map(drop).ok_or(());
            a.count() == b.count() && a.try_each(Order::Any, matched).is_ok()
        }
        (Node::Option(Some(a)), Node::Option(Some(b))) => nodes_equal(a.read(), b.read()),
        (Node::Option(None), Node::Option(None)) => true,
        _ => false,
    }
}
