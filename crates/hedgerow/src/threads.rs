//! A fork-join team of threads, quick enough to share out a few microseconds of work.
//!
//! A team lives for one fit or prediction, so no thread outlives a call and `fork` is safe. The caller's
//! thread leads: it works too, and never waits for a helper that has not started, so a helper that the
//! operating system has set aside holds nothing up.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Light work on rows is shared out in parts of this many.
pub const PART_ROWS: usize = 4096;

/// Locks a mutex. A panic that poisoned it is already on its way to the caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of threads that `n_jobs` asks for. `None` is every core, within affinity and CPU quota.
pub fn count(n_jobs: Option<usize>) -> usize {
    n_jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from)).max(1)
}

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const WORKING: u8 = 2;
const DISMISSED: u8 = 3;

/// One member's mailbox and share of the tasks, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    state: AtomicU8,
    job: AtomicPtr<()>,
    next_task: AtomicUsize,
    end_task: AtomicUsize,
}

struct Job<'a> {
    task: &'a (dyn Fn(usize, usize) + Sync),
    seats: &'a [Seat],
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    /// Does the member's own share, which keeps data in the same cache from job to job, then the others'.
    fn work(&self, member: usize) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for seat in self.seats[member..].iter().chain(&self.seats[..member]) {
                let end = seat.end_task.load(Relaxed);
                while seat.next_task.load(Relaxed) < end {
                    let task = seat.next_task.fetch_add(1, Relaxed);
                    if task < end {
                        (self.task)(task, member);
                    }
                }
            }
        }));
        if let Err(panic) = outcome {
            *lock(&self.panic) = Some(panic);
        }
    }
}

/// Waits by spinning, then by yielding, then by `rest`: a core is never held for long against other work.
fn wait_until(mut done: impl FnMut() -> bool, rest: impl Fn()) {
    let (mut spins, mut yields) = (500, 1500);
    while !done() {
        if spins > 0 {
            spins -= 1;
            std::hint::spin_loop();
        } else if yields > 0 {
            // A slow yield means that another thread wants this core. Waking from rest may find an idle one.
            let before = Instant::now();
            thread::yield_now();
            yields = if before.elapsed() > Duration::from_micros(50) { 0 } else { yields - 1 };
        } else {
            rest();
        }
    }
}

fn help(seat: &Seat, member: usize) {
    loop {
        wait_until(|| seat.state.load(Relaxed) != IDLE, thread::park);
        match seat.state.compare_exchange(OFFERED, WORKING, Acquire, Relaxed) {
            Ok(_) => {
                // SAFETY: the leader stores the pointer before it offers the job, and does not leave
                // `Team::run`, where the job lives, while this seat is `WORKING`.
                unsafe { &*seat.job.load(Relaxed).cast::<Job>() }.work(member);
                seat.state.store(IDLE, Release);
            }
            Err(DISMISSED) => return,
            Err(_) => {}
        }
    }
}

/// The calling thread and its helpers.
pub struct Team<'a> {
    seats: Arc<[Seat]>,
    helpers: Vec<JoinHandle<()>>,
    busy: AtomicBool,
    cancel: Option<&'a AtomicBool>,
}

impl<'a> Team<'a> {
    /// A team of `size` threads, or of as many as the operating system grants.
    pub fn new(size: usize, cancel: Option<&'a AtomicBool>) -> Self {
        let seats: Arc<[Seat]> = (0..size.max(1)).map(|_| Seat::default()).collect();
        let (started, all_started) = mpsc::channel::<()>();
        let spawn = |member: usize| {
            let (seats, started) = (Arc::clone(&seats), started.clone());
            let helper = move || {
                drop(started);
                thread::park();
                help(&seats[member], member);
            };
            thread::Builder::new().name("hedgerow".into()).spawn(helper).ok()
        };
        let helpers = (1..size).map_while(spawn).collect();
        // A new thread often lands on its parent's core and stays there for milliseconds, but one that is woken is
        // given an idle core. So everyone sleeps once.
        drop(started);
        let _ = all_started.recv();
        Self { seats, helpers, busy: AtomicBool::new(false), cancel }
    }

    /// A team of the calling thread alone, for use inside a task.
    pub fn alone(&self) -> Self {
        Self::new(1, self.cancel)
    }

    /// A team for one of several tasks that run side by side, with its share of this one's size.
    pub fn share(&self, tasks: usize) -> Self {
        Self::new(self.size() / tasks, self.cancel)
    }

    pub fn size(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Fails once the caller has asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.cancel.is_some_and(|flag| flag.load(Relaxed)) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Calls `task(index, member)` for each index below `tasks`, where `member` numbers the thread.
    pub fn run(&self, tasks: usize, task: impl Fn(usize, usize) + Sync) {
        let members = self.size().min(tasks);
        if members <= 1 || self.busy.swap(true, Acquire) {
            return (0..tasks).for_each(|index| task(index, 0));
        }
        let job = Job { task: &task, seats: &self.seats[..members], panic: Mutex::new(None) };
        for (member, seat) in job.seats.iter().enumerate() {
            seat.next_task.store(tasks * member / members, Relaxed);
            seat.end_task.store(tasks * (member + 1) / members, Relaxed);
        }
        for (seat, helper) in job.seats[1..].iter().zip(&self.helpers) {
            seat.job.store((&raw const job).cast_mut().cast(), Relaxed);
            seat.state.store(OFFERED, Release);
            helper.thread().unpark();
        }
        job.work(0);
        for seat in &job.seats[1..] {
            let released = || match seat.state.load(Acquire) {
                OFFERED => seat.state.compare_exchange(OFFERED, IDLE, Relaxed, Relaxed).is_ok(),
                state => state == IDLE,
            };
            wait_until(released, || thread::sleep(Duration::from_micros(50)));
        }
        self.busy.store(false, Release);
        if let Some(panic) = lock(&job.panic).take() {
            resume_unwind(panic);
        }
    }

    /// Maps the items in parallel, in order. The first item's error wins, and cancellation is heeded.
    pub fn try_map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        map: impl Fn(T, usize) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
        self.run(slots.len(), |index, member| {
            let (item, result) = &mut *lock(&slots[index]);
            *result = item.take().map(|item| self.check().and_then(|()| map(item, member)));
        });
        slots.iter().filter_map(|slot| lock(slot).1.take()).collect()
    }

    /// Maps the items in parallel, in order. Only cancellation fails it.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        map: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>> {
        self.try_map(items, |item, _| Ok(map(item)))
    }

    /// Gives each item to one thread. Only cancellation fails it.
    pub fn for_each<T: Send>(&self, items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) -> Result<()> {
        self.map(items, work).map(drop)
    }

    /// Maps `0..rows` part by part, in order. The parts have a fixed size, so what is added up from them has the same
    /// bits on any number of threads.
    pub fn map_rows<R: Send>(&self, rows: usize, map: impl Fn(Range<usize>) -> R + Sync) -> Result<Vec<R>> {
        self.map(ranges(rows, PART_ROWS), map)
    }

    /// The same, with each part's values to change.
    pub fn map_rows_mut<T: Send, R: Send>(
        &self,
        values: &mut [T],
        map: impl Fn(Range<usize>, &mut [T]) -> R + Sync,
    ) -> Result<Vec<R>> {
        self.map(ranges(values.len(), PART_ROWS).zip(values.chunks_mut(PART_ROWS)), |(rows, values)| map(rows, values))
    }

    /// The same, with two lists to change.
    pub fn map_rows_zipped<A: Send, B: Send, R: Send>(
        &self,
        first: &mut [A],
        second: &mut [B],
        map: impl Fn(Range<usize>, &mut [A], &mut [B]) -> R + Sync,
    ) -> Result<Vec<R>> {
        let parts = ranges(first.len(), PART_ROWS).zip(first.chunks_mut(PART_ROWS).zip(second.chunks_mut(PART_ROWS)));
        self.map(parts, |(rows, (first, second))| map(rows, first, second))
    }

    /// Replaces each entry by the sum of those up to and including it.
    pub fn accumulate<const N: usize>(&self, entries: &mut [[f64; N]]) -> Result<()> {
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|at| a[at] + b[at]);
        let running = |entries: &mut [[f64; N]]| {
            entries.iter_mut().fold([0.0; N], |sum, entry| {
                *entry = add(sum, *entry);
                *entry
            })
        };
        let mut totals = self.map_rows_mut(entries, |_, entries| running(entries))?;
        running(&mut totals);
        self.for_each(entries.chunks_mut(PART_ROWS).skip(1).zip(totals), |(entries, before)| {
            entries.iter_mut().for_each(|entry| *entry = add(before, *entry))
        })
    }

    /// The sum of a term for each of `0..rows`.
    pub fn sum(&self, rows: usize, term: impl Fn(usize) -> f64 + Sync) -> Result<f64> {
        Ok(self.map_rows(rows, |part| part.fold(0.0, |sum, row| sum + term(row)))?.into_iter().sum())
    }

    /// A value for each of `0..rows`.
    pub fn tabulate(&self, rows: usize, value: impl Fn(usize) -> f64 + Sync) -> Result<Vec<f64>> {
        let mut values = vec![0.0; rows];
        self.map_rows_mut(&mut values, |rows, values| rows.zip(values).for_each(|(row, slot)| *slot = value(row)))?;
        Ok(values)
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        for (seat, helper) in self.seats[1..].iter().zip(&self.helpers) {
            seat.state.store(DISMISSED, Release);
            helper.thread().unpark();
        }
        for helper in self.helpers.drain(..) {
            // Helpers catch their tasks' panics, so there is nothing to pass on.
            let _ = helper.join();
        }
    }
}

/// Deals out pieces of several buffers: the first piece of each to the first hand, and so on.
pub fn deal<P>(hands: usize, buffers: impl IntoIterator<Item = impl Iterator<Item = P>>) -> Vec<Vec<P>> {
    let mut dealt: Vec<Vec<P>> = (0..hands).map(|_| Vec::new()).collect();
    for pieces in buffers {
        dealt.iter_mut().zip(pieces).for_each(|(hand, piece)| hand.push(piece));
    }
    dealt
}

/// Cuts `0..length` into ranges of `step`, the last one shorter.
pub fn ranges(length: usize, step: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..length).step_by(step).map(move |start| start..length.min(start + step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once_job_after_job() {
        let team = Team::new(5, None);
        for tasks in (0..3000).map(|job| job % 23) {
            let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
            team.run(tasks, |task, _| _ = runs[task].fetch_add(1, Relaxed));
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
        }
    }

    #[test]
    fn a_job_inside_a_job_runs_in_place() {
        let team = Team::new(3, None);
        let sums = team.map(0..4, |outer| team.map(0..=outer, |inner| inner).unwrap().iter().sum::<i32>());
        assert_eq!(sums.unwrap(), [0, 1, 3, 6]);
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_team_goes_on() {
        let team = Team::new(3, None);
        assert!(catch_unwind(AssertUnwindSafe(|| team.run(9, |task, _| assert_ne!(task, 7)))).is_err());
        assert_eq!(team.map(0..3, |item| item * 2).unwrap(), [0, 2, 4]);
    }

    #[test]
    fn cancellation_stops_a_job() {
        let cancel = AtomicBool::new(false);
        let outcome = Team::new(2, Some(&cancel)).for_each(0..100, |_| cancel.store(true, Relaxed));
        assert!(matches!(outcome, Err(Error::Cancelled)));
    }
}
