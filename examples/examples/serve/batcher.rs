//! Joins concurrent requests into one run of a model. It knows neither type, so copy it as it is.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use extype::{Field, GroupKey, Pad, Padder, Result, batch, tree};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

#[derive(Clone, Copy)]
pub struct Options {
    /// The dim that is padded in the input, and cut back in the output.
    pub dim: &'static str,
    /// The rows of a joined run. A request that has more runs alone.
    pub most_rows: usize,
    /// The requests that wait or run.
    pub most_requests: usize,
}

#[derive(Debug)]
pub enum Failure {
    Full,
    Stopped,
    Run(extype::Error),
}

pub struct Batcher<I, O> {
    options: Options,
    queue: UnboundedSender<Job<I, O>>,
    places: Arc<Semaphore>,
    /// The time spent on joining, running and splitting.
    pub busy_time: Arc<Mutex<Duration>>,
}

struct Job<I, O> {
    input: I,
    rows: usize,
    /// Equal for inputs that can be joined, and whose lengths are close enough for that to pay.
    group: (GroupKey, usize),
    answer: oneshot::Sender<Result<O>>,
    place: OwnedSemaphorePermit,
}

impl<I: Field + Send, O: Field + Send> Batcher<I, O> {
    /// Runs `model` on a thread of its own, until the batcher is dropped.
    pub fn start(
        options: Options,
        mut model: impl FnMut(&I) -> Result<O> + Send + 'static,
    ) -> Self {
        let (queue, jobs) = unbounded_channel();
        let busy_time = Arc::new(Mutex::default());
        let total = busy_time.clone();
        let run_joined = move |jobs: &[Job<I, O>]| {
            let start = Instant::now();
            let (joined, padding) = padder(options).concat(jobs.iter().map(|job| &job.input))?;
            let outputs =
                model(&joined).and_then(|all| batch::unpad_along(options.dim, &all, &padding));
            *total.lock().unwrap() += start.elapsed();
            outputs
        };
        tokio::task::spawn_blocking(move || work(jobs, options.most_rows, run_joined));
        Self {
            options,
            queue,
            places: Arc::new(Semaphore::new(options.most_requests)),
            busy_time,
        }
    }

    /// The model's output for this input alone.
    pub async fn run(&self, input: I) -> Result<O, Failure> {
        let place = self
            .places
            .clone()
            .try_acquire_owned()
            .map_err(|_| Failure::Full)?;
        let rows = batch::len(&input).map_err(Failure::Run)?;
        let length = tree::dim_size(&input, self.options.dim).map_err(Failure::Run)?;
        let group = (
            padder(self.options).group_key(&input),
            length.next_power_of_two(),
        );
        let (answer, answered) = oneshot::channel();
        self.queue
            .send(Job {
                input,
                rows,
                group,
                answer,
                place,
            })
            .map_err(|_| Failure::Stopped)?;
        answered
            .await
            .map_err(|_| Failure::Stopped)?
            .map_err(Failure::Run)
    }

    /// False once the model has panicked.
    pub fn is_running(&self) -> bool {
        !self.queue.is_closed()
    }
}

fn padder(options: Options) -> Padder {
    Padder::new().pad(options.dim, Pad::right())
}

/// It never waits for more requests: those that arrive during one run make up the next.
fn work<I, O>(
    mut queue: UnboundedReceiver<Job<I, O>>,
    most_rows: usize,
    mut run_joined: impl FnMut(&[Job<I, O>]) -> Result<Vec<O>>,
) {
    let mut waiting = Vec::new();
    while !waiting.is_empty() || queue.blocking_recv_many(&mut waiting, 1) > 0 {
        waiting.extend(std::iter::from_fn(|| queue.try_recv().ok()));
        waiting.retain(|job| !job.answer.is_closed());
        let Some(oldest) = waiting.first() else {
            continue;
        };
        let group = oldest.group.clone();
        let mut room = most_rows.max(oldest.rows);
        let fits = |job: &mut Job<I, O>| {
            let joins = job.group == group && job.rows <= room;
            room -= if joins { job.rows } else { 0 };
            joins
        };
        answer(waiting.extract_if(.., fits).collect(), &mut run_joined);
    }
}

fn answer<I, O>(jobs: Vec<Job<I, O>>, run_joined: &mut impl FnMut(&[Job<I, O>]) -> Result<Vec<O>>) {
    let outputs: Vec<Result<O>> = match run_joined(&jobs) {
        Ok(outputs) => outputs.into_iter().map(Ok).collect(),
        Err(error) if jobs.len() == 1 => vec![Err(error)],
        // One request may be at fault, and the error may quote any of them. So it goes to nobody, and
        // each gets a run of its own.
        Err(_) => {
            return jobs
                .into_iter()
                .for_each(|job| answer(vec![job], run_joined));
        }
    };
    for (job, output) in jobs.into_iter().zip(outputs) {
        // The place is free before its client can ask again. A client that has left needs no answer.
        drop(job.place);
        let _ = job.answer.send(output);
    }
}
