//! Graphs of different sizes batch into one disconnected graph, through `custom_batch`.

use extype::{CustomBatch, ExtensionType, Result, Tensor, batch};

/// One or more graphs. `sizes` has the number of nodes and of edges in each.
#[derive(Clone, Debug, ExtensionType)]
#[extype(custom_batch, validate = Graphs::check_sizes)]
struct Graphs {
    #[extype(shape = [nodes, features])]
    nodes: Tensor<f32>,
    #[extype(shape = [edges, 2])]
    edges: Tensor<i64>,
    #[extype(shape = [graphs, 2])]
    sizes: Tensor<u32>,
}

impl Graphs {
    fn one(nodes: Tensor<f32>, edges: Tensor<i64>) -> Result<Self> {
        let sizes = [[batch::len(&nodes)? as u32, batch::len(&edges)? as u32]];
        Self::new(nodes, edges, sizes.into())
    }

    /// The nodes and the edges in the first `graphs` graphs.
    fn totals(&self, graphs: usize) -> (usize, usize) {
        let sizes = self.sizes.as_slice().chunks(2).take(graphs);
        sizes.fold((0, 0), |(nodes, edges), size| {
            (nodes + size[0] as usize, edges + size[1] as usize)
        })
    }

    fn check_sizes(&self) -> Result<(), &'static str> {
        let fits = self.totals(usize::MAX) == (self.nodes.dims()[0], self.edges.dims()[0]);
        if fits {
            Ok(())
        } else {
            Err("the sizes do not add up to the nodes and the edges")
        }
    }
}

impl CustomBatch for Graphs {
    fn stack(items: &[&Self]) -> Result<Self> {
        let (mut edges, mut offset) = (Vec::new(), 0);
        for item in items {
            edges.push(item.edges.map(|node| node + offset));
            offset += item.nodes.dims()[0] as i64;
        }
        let nodes = batch::concat(items.iter().map(|item| &item.nodes))?;
        Self::new(
            nodes,
            batch::concat(&edges)?,
            batch::concat(items.iter().map(|item| &item.sizes))?,
        )
    }

    fn len(batch: &Self) -> Result<usize> {
        batch::len(&batch.sizes)
    }

    fn index(batch: &Self, index: usize) -> Result<Self> {
        let (start, end) = (batch.totals(index), batch.totals(index + 1));
        let edges = batch
            .edges
            .slice(start.1..end.1)?
            .map(|node| node - start.0 as i64);
        Self::one(batch.nodes.slice(start.0..end.0)?, edges)
    }
}

/// The label is stacked leaf by leaf, and the graph in its own way.
#[derive(Clone, Debug, ExtensionType)]
struct Molecule {
    graph: Graphs,
    #[extype(shape = [batch @ ..])]
    energy: Tensor<f32>,
}

fn main() -> Result<()> {
    let water = Graphs::one([[8.0], [1.0], [1.0]].into(), [[0, 1], [0, 2]].into())?;
    let oxygen = Graphs::one([[8.0], [8.0]].into(), [[0, 1]].into())?;
    let molecules = [
        Molecule::new(water, Tensor::scalar(-76.4))?,
        Molecule::new(oxygen, Tensor::scalar(-150.3))?,
    ];

    let batch = batch::stack(&molecules)?;
    println!("{}\nedges:\n{}", batch.spec(), batch.graph().edges());
    assert_eq!(
        batch.graph().edges(),
        &Tensor::from([[0, 1], [0, 2], [3, 4]]),
        "oxygen's nodes come after water's"
    );
    assert_eq!(
        batch::unstack(&batch).collect::<Result<Vec<_>>>()?,
        molecules
    );
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
