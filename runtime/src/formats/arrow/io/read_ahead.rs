//! Decoding the next record batches of several blocks on idle threads, and never depending on them.
//!
//! Each block keeps its own queue, so who decodes what changes no order, of rows or of errors. The
//! reader decodes whatever no helper has begun, and waits only for a record batch that is under way.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;

use super::read_plan::Tables;
use crate::base::error::Result;
use crate::formats::arrow::foreign::guarded;
use crate::tensor::{spare_threads, spawn};

/// The blocks of one read that helpers may work on.
pub(super) struct ReadAhead {
    /// The most record batches that are decoded before they are asked for.
    most_tables: usize,
    queues: Mutex<BlockQueues>,
    decoded: Condvar,
}

#[derive(Default)]
struct BlockQueues {
    by_number: BTreeMap<usize, BlockQueue>,
    next_number: usize,
    /// Those at work, and those that wait for a thread.
    helpers: usize,
}

struct BlockQueue {
    ready: VecDeque<Result<RecordBatch>>,
    rest: Undecoded,
}

enum Undecoded {
    Idle(Tables<'static>),
    UnderWay,
    /// After the last record batch, or an error.
    Nothing,
}

type LockedQueues<'a> = MutexGuard<'a, BlockQueues>;

impl BlockQueues {
    /// The blocks that may be decoded now, each after the length of its queue.
    fn open_work(&self, most_tables: usize) -> impl Iterator<Item = (usize, usize)> {
        let held = |queue: &BlockQueue| {
            queue.ready.len() + usize::from(matches!(queue.rest, Undecoded::UnderWay))
        };
        let has_room = self.by_number.values().map(held).sum::<usize>() < most_tables;
        self.by_number
            .iter()
            .filter(move |(_, queue)| has_room && matches!(queue.rest, Undecoded::Idle(_)))
            .map(|(&number, queue)| (queue.ready.len(), number))
    }
}

impl ReadAhead {
    pub(super) fn new(most_tables: usize) -> Arc<Self> {
        Arc::new(Self {
            most_tables,
            queues: Mutex::default(),
            decoded: Condvar::new(),
        })
    }

    /// The same record batches, which helpers begin on at once.
    pub(super) fn start(self: &Arc<Self>, tables: Tables<'static>) -> Tables<'static> {
        if spare_threads() == 0 {
            return tables;
        }
        let mut queues = self.lock();
        let number = queues.next_number;
        queues.next_number += 1;
        let queue = BlockQueue {
            ready: VecDeque::new(),
            rest: Undecoded::Idle(tables),
        };
        queues.by_number.insert(number, queue);
        self.call_helpers(&mut queues);
        Box::new(QueuedTables {
            shared: self.clone(),
            number,
        })
    }

    fn lock(&self) -> LockedQueues<'_> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call_helpers(self: &Arc<Self>, queues: &mut BlockQueues) {
        let wanted = spare_threads().min(queues.open_work(self.most_tables).count());
        while queues.helpers < wanted {
            queues.helpers += 1;
            let shared = self.clone();
            spawn(move || shared.help());
        }
    }

    /// A helper never waits. After a bounded time it leaves the rest to a new job, as its thread may have
    /// taken this one in the middle of other work.
    fn help(self: &Arc<Self>) {
        let mut queues = self.lock();
        for _ in 0..self.most_tables {
            let Some(number) = self.neediest(&queues) else {
                break;
            };
            queues = self.decode(queues, number);
        }
        queues.helpers -= 1;
        self.call_helpers(&mut queues);
    }

    fn neediest(&self, queues: &BlockQueues) -> Option<usize> {
        Some(queues.open_work(self.most_tables).min()?.1)
    }

    /// Adds one record batch to the queue of an idle block, and meanwhile lets go of the lock.
    fn decode<'a>(&'a self, mut queues: LockedQueues<'a>, number: usize) -> LockedQueues<'a> {
        let rest = queues
            .by_number
            .get_mut(&number)
            .map(|queue| &mut queue.rest);
        let Some(Undecoded::Idle(mut tables)) =
            rest.map(|rest| std::mem::replace(rest, Undecoded::UnderWay))
        else {
            unreachable!("only an idle block is decoded");
        };
        drop(queues);
        let table = guarded(|| tables.next().transpose()).transpose();
        let rest = match table {
            Some(Ok(_)) => Undecoded::Idle(tables),
            _ => Undecoded::Nothing,
        };
        let mut queues = self.lock();
        // The reader may have been dropped.
        if let Some(queue) = queues.by_number.get_mut(&number) {
            queue.ready.extend(table);
            queue.rest = rest;
        }
        self.decoded.notify_all();
        queues
    }
}

/// The reader's end of one queue.
struct QueuedTables {
    shared: Arc<ReadAhead>,
    number: usize,
}

impl Iterator for QueuedTables {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let shared = &self.shared;
        let mut queues = shared.lock();
        loop {
            let queue = queues.by_number.get_mut(&self.number)?;
            if let Some(table) = queue.ready.pop_front() {
                shared.call_helpers(&mut queues);
                return Some(table);
            }
            let work = match queue.rest {
                Undecoded::Nothing => return None,
                Undecoded::Idle(_) => Some(self.number),
                Undecoded::UnderWay => shared.neediest(&queues),
            };
            queues = match work {
                Some(number) => shared.decode(queues, number),
                None => (shared.decoded.wait(queues)).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}

impl Drop for QueuedTables {
    fn drop(&mut self) {
        self.shared.lock().by_number.remove(&self.number);
    }
}
