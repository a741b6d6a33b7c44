//! The seam between an ensemble and its members: trees, linear models, or the user's own.

mod answers;
mod custom;
mod linear;
mod trees;

pub use answers::Answers;
pub use custom::{Custom, Lesson, WeakLearner};
pub use linear::LinearModels;
pub use trees::Trees;

use super::job::Assembly;
use crate::Result;
use crate::kernel::random::Key;
use crate::loss::Targets;
use crate::model::Voter;
use crate::peers::Peers;
use crate::threads::Team;

/// The rows that a member is asked about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Training,
    /// These training rows, in ascending order.
    Rows(&'a [u32]),
    Validation,
}

impl Subject<'_> {
    /// How many rows it has, out of all those of its table.
    fn count(self, all: usize) -> usize {
        if let Self::Rows(rows) = self { rows.len() } else { all }
    }

    #[inline]
    fn row(self, at: usize) -> usize {
        if let Self::Rows(rows) = self { rows[at] as usize } else { at }
    }

    /// Picks between what is held of the training rows and of the validation rows.
    fn pick<'t, T>(self, training: &'t T, validation: Option<&'t T>) -> &'t T {
        validation.filter(|_| matches!(self, Self::Validation)).unwrap_or(training)
    }
}

/// A weak learner that has been shown a job's tables, and can fit any number of members to them at once.
pub trait Weak: Sync {
    type Member: Send + Sync;

    /// Fits a member to a target and a weight for each training row. The targets are numbers if there are no classes.
    /// The weights average about 1, and some may be zero.
    fn fit(&self, targets: &Targets, classes: usize, key: Key) -> Result<Self::Member>;

    fn answer(&self, member: &Self::Member, subject: Subject, team: &Team) -> Result<Answers>;

    /// The members of all the processes, in order. Only trees are ever shared out.
    fn pool(own: Vec<Self::Member>, _: Peers) -> Result<Vec<Self::Member>> {
        Ok(own)
    }

    fn assemble(self, rounds: Vec<Vec<Voter<Self::Member>>>) -> Result<Assembly>;
}
