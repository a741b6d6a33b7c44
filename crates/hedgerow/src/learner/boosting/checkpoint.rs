//! Saves training's progress now and then. A checkpoint is a model file with every round so far.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::learner::job::Job;
use crate::learner::monitor::Monitor;
use crate::{Model, Result, Vault};

/// Left to itself, training waits this long between saves, or this many times as long as the last one took.
const LEAST_WAIT: Duration = Duration::from_secs(1);
const WAIT_FACTOR: u32 = 30;

#[derive(Clone, Copy)]
pub struct Checkpoints<'a> {
    vault: &'a dyn Vault,
    path: &'a Path,
    every: Option<usize>,
    due: Instant,
}

impl<'a> Checkpoints<'a> {
    /// The first is due after the first round, so that a path that cannot be written is found at once.
    /// Of several processes, only the first saves any.
    pub fn new(job @ Job { course, settings, .. }: Job<'a>) -> Option<Self> {
        let path = settings.checkpoint.as_ref().filter(|_| job.targets().peers().rank() == 0)?;
        Some(Self { vault: course.wishes.vault, path, every: settings.checkpoint_every, due: Instant::now() })
    }

    /// Saves the model if one is due, or if training is over.
    pub fn offer(&mut self, monitor: &Monitor, model: impl FnOnce() -> Result<Model>) -> Result<()> {
        let (started, rounds) = (Instant::now(), monitor.standing.rounds);
        let is_due = self.every.map_or(started >= self.due, |every| rounds == 1 || rounds.is_multiple_of(every));
        if is_due || monitor.next_round().is_none() {
            self.vault.save(self.path, &model()?)?;
            self.due = Instant::now() + LEAST_WAIT.max(WAIT_FACTOR * started.elapsed());
        }
        Ok(())
    }
}
