//! The batcher, on a model that the test holds back while requests arrive. The server as a whole is checked
//! by `tests/python/oip/check_server.py`.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use extype::{Error, ExtensionType, Tensor, batch};

use crate::batcher::{Batcher, Failure, Options};

#[derive(Clone, Debug, ExtensionType)]
#[extype(validate = Self::check_labels)]
struct Numbers {
    #[extype(shape = [batch, seq])]
    values: Tensor<i32>,
    #[extype(default = 2)]
    factor: i32,
    #[extype(len = batch, default)]
    labels: Option<Vec<String>>,
}

impl Numbers {
    /// Two sound requests can break this together, and the error then quotes both.
    fn check_labels(&self) -> Result<(), String> {
        let labels = self.labels.as_deref().unwrap_or_default();
        if BTreeSet::from_iter(labels).len() < labels.len() {
            return Err(format!("a label is repeated in {labels:?}"));
        }
        Ok(())
    }
}

fn numbers(values: impl Into<Tensor<i32>>) -> Numbers {
    Numbers::new(values.into()).unwrap()
}

fn multiply(input: &Numbers) -> extype::Result<Numbers> {
    if input.values.as_slice().contains(&13) {
        return Err(Error::other("unlucky"));
    }
    input.with_values(input.values.map(|value| value * input.factor))
}

type Pending<'a> = Pin<Box<dyn Future<Output = Result<Numbers, Failure>> + 'a>>;

struct Held {
    batcher: Batcher<Numbers, Numbers>,
    /// The dims of each run. The model waits until they are taken.
    runs: mpsc::Receiver<Vec<usize>>,
}

impl Held {
    /// A batcher that is in the middle of a run, whose client has left.
    fn new(
        most_rows: usize,
        most_requests: usize,
        model: fn(&Numbers) -> extype::Result<Numbers>,
    ) -> Self {
        let (begun, has_begun) = mpsc::channel();
        let (report, runs) = mpsc::sync_channel(0);
        let batcher = Batcher::start(
            Options {
                dim: "seq",
                most_rows,
                most_requests,
            },
            move |input: &Numbers| {
                let _ = begun.send(());
                report
                    .send(input.values.dims().to_vec())
                    .map_err(Error::other)?;
                model(input)
            },
        );
        let held = Self { batcher, runs };
        let first = held.send(numbers([[0]]));
        has_begun.recv().unwrap();
        drop(first);
        held
    }

    fn send(&self, input: Numbers) -> Pending<'_> {
        let mut pending = Box::pin(self.batcher.run(input));
        assert!(
            pending
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
        pending
    }

    /// Lets the held run finish, and then these.
    #[track_caller]
    fn expect_runs(&self, expected: &[[usize; 2]]) {
        assert_eq!(self.runs.recv().unwrap(), [1, 1]);
        for dims in expected {
            assert_eq!(self.runs.recv().unwrap(), dims);
        }
    }
}

#[tokio::test]
async fn requests_are_joined_where_they_fit_and_come_back_at_their_own_lengths() {
    let held = Held::new(4, 9, multiply);
    let inputs = [
        numbers([[1, 2, 3], [4, 5, 6]]),
        numbers([[7, 8, 9]]).with_factor(3).unwrap(),
        numbers([[1; 9]]),
        numbers([[2; 3]; 5]),
        numbers([[5, 6, 7, 8]]),
        numbers([[3; 4]; 2]),
    ];
    let pending = inputs.clone().map(|input| held.send(input));
    held.expect_runs(&[[3, 4], [1, 3], [1, 9], [5, 3], [2, 4]]);
    for (input, pending) in inputs.iter().zip(pending) {
        assert_eq!(pending.await.unwrap(), multiply(input).unwrap());
    }
}

#[tokio::test]
async fn a_label_goes_back_to_its_own_client_alone() {
    let held = Held::new(4, 9, multiply);
    let labels = |names: &[&str]| Some(names.iter().map(ToString::to_string).collect());
    let first = held.send(
        numbers([[1], [2]])
            .with_labels(labels(&["a", "b"]))
            .unwrap(),
    );
    let second = held.send(numbers([[3]]).with_labels(labels(&["secret"])).unwrap());
    held.expect_runs(&[[3, 1]]);
    assert_eq!(first.await.unwrap().labels(), &labels(&["a", "b"]));
    assert_eq!(second.await.unwrap().labels(), &labels(&["secret"]));
}

#[tokio::test]
async fn a_request_that_breaks_a_joined_run_fails_alone() {
    let held = Held::new(4, 9, multiply);
    let [before, unlucky, after] = [1, 13, 3].map(|value| held.send(numbers([[value]])));
    held.expect_runs(&[[3, 1], [1, 1], [1, 1], [1, 1]]);
    assert_eq!(before.await.unwrap(), numbers([[2]]));
    assert!(matches!(unlucky.await, Err(Failure::Run(error)) if error.to_string() == "unlucky"));
    assert_eq!(after.await.unwrap(), numbers([[6]]));
}

#[tokio::test]
async fn an_error_quotes_no_other_clients_request() {
    let held = Held::new(4, 9, |input| {
        Err(Error::other(format!("{:?}", input.labels)))
    });
    let names = ["mine", "yours"];
    let labelled = |name: &str| numbers([[1]]).with_labels(Some(vec![name.into()])).unwrap();
    let pending = names.map(|name| held.send(labelled(name)));
    held.expect_runs(&[[2, 1], [1, 1], [1, 1]]);
    for (name, pending) in names.into_iter().zip(pending) {
        let own = format!("Some([{name:?}])");
        assert!(matches!(pending.await, Err(Failure::Run(error)) if error.to_string() == own));
    }
}

#[tokio::test]
async fn a_join_that_fails_tells_nobody_why() {
    let held = Held::new(4, 9, multiply);
    let inputs = [["first", "mine"], ["first", "yours"]].map(|labels| {
        let labels = Some(labels.map(String::from).into());
        numbers([[1], [2]]).with_labels(labels).unwrap()
    });
    let pending = inputs.clone().map(|input| held.send(input));
    held.expect_runs(&[[2, 1], [2, 1]]);
    for (input, pending) in inputs.iter().zip(pending) {
        assert_eq!(pending.await.unwrap(), multiply(input).unwrap());
    }
}

#[tokio::test]
async fn a_model_that_loses_rows_gives_nobody_the_rows_of_another() {
    let held = Held::new(4, 9, |input| {
        batch::gather(input, &[batch::len(input)? - 1])
    });
    let [two_rows, one_row] = [numbers([[1], [2]]), numbers([[3]])].map(|input| held.send(input));
    held.expect_runs(&[[3, 1], [2, 1], [1, 1]]);
    assert!(matches!(two_rows.await, Err(Failure::Run(_))));
    assert_eq!(one_row.await.unwrap(), numbers([[3]]));
}

#[tokio::test]
async fn the_queue_is_bounded_and_a_client_that_left_is_not_run() {
    let held = Held::new(4, 3, multiply);
    let [leaves, stays] = [1, 2].map(|value| held.send(numbers([[value; 2]])));
    assert!(matches!(
        held.batcher.run(numbers([[3]])).await,
        Err(Failure::Full)
    ));
    drop(leaves);
    held.expect_runs(&[[1, 2]]);
    assert_eq!(stays.await.unwrap(), numbers([[4, 4]]));
    // All three places are free again.
    let _again = [1, 2, 3].map(|value| held.send(numbers([[value]])));
}

#[tokio::test]
async fn a_panic_of_the_model_leaves_nobody_waiting() {
    let held = Held::new(4, 9, |_| panic!("a fault in the model"));
    let waiting = held.send(numbers([[1]]));
    held.expect_runs(&[]);
    assert!(matches!(waiting.await, Err(Failure::Stopped)));
    assert!(!held.batcher.is_running());
}
