//! A user's own weak learner.

use std::sync::Arc;

use super::{Answers, Subject, Weak};
use crate::Result;
use crate::kernel::random::Key;
use crate::learner::job::{Assembly, Job};
use crate::loss::Targets;
use crate::model::{Fitted, Members, Voter};
use crate::table::Selection;
use crate::threads::Team;

/// Fits the members of gradient boosting, AdaBoost or bagging. Bagging calls it from several threads at once.
///
/// ```
/// use hedgerow::table::Selection;
/// use hedgerow::{Column, Dataset, Fitted, Learner, Lesson, Method, Params, Predictions, Result, Table, Task, WeakLearner};
///
/// /// The best multiple of the sine of the first column.
/// struct Sine(f64);
///
/// impl WeakLearner for Sine {
///     fn fit(&self, lesson: &Lesson) -> Result<Box<dyn Fitted>> {
///         let (mut product, mut square) = (0.0, 0.0);
///         for ((x, target), weight) in lesson.rows.numbers(0)?.iter().zip(&lesson.targets).zip(&lesson.weights) {
///             product += weight * x.sin() * target;
///             square += weight * x.sin().powi(2);
///         }
///         Ok(Box::new(Sine(product / square)))
///     }
/// }
///
/// impl Fitted for Sine {
///     fn predict(&self, rows: &Selection) -> Result<Predictions> {
///         Ok(Predictions { values: rows.numbers(0)?.iter().map(|x| self.0 * x.sin()).collect(), width: 1 })
///     }
/// }
///
/// let x = [-2.0, -1.0, 1.0, 2.0];
/// let (table, y) = (Table::unnamed([Column::numbers(&x[..])])?, x.map(|x: f64| 5.0 + 3.0 * x.sin()));
/// let learner = Learner::new(Method::Boosting, Task::Regression, Params::default()).weak_learner(&Sine(0.0));
/// let model = learner.fit(Dataset::new(&table, &Column::numbers(&y[..])))?;
/// assert!((model.predict(&table)?.values[0] - y[0]).abs() < 1e-3);
/// # Ok::<(), hedgerow::Error>(())
/// ```
pub trait WeakLearner: Sync {
    /// Fits one member. To fail with an error of your own, wrap it in [`Error::Custom`](crate::Error::Custom).
    fn fit(&self, lesson: &Lesson) -> Result<Box<dyn Fitted>>;
}

/// What one member is to learn.
#[non_exhaustive]
pub struct Lesson<'a> {
    /// The rows.
    pub rows: Selection<'a>,
    /// For each, a number or the position of its class. Gradient boosting asks for numbers, whatever the task.
    pub targets: Vec<f64>,
    /// For each, a weight above zero. In bagging, a row that was drawn twice has twice the weight.
    pub weights: Vec<f64>,
    /// The number of classes, or 0 if the targets are numbers. The rows may lack some of them.
    pub classes: usize,
    /// A seed for the member's own random numbers.
    pub seed: u64,
}

impl Lesson<'_> {
    /// For a learner that takes no weights: positions among the rows, each about as many times as its weight. Whole
    /// weights are kept to exactly.
    pub fn resample(&self) -> Vec<usize> {
        let (mut positions, mut total) = (Vec::new(), Key(self.seed).child(0).fraction());
        // Weights that are all small still give a row.
        let scale = 1.0 / self.weights.iter().sum::<f64>().min(1.0);
        for (position, weight) in self.weights.iter().enumerate() {
            total += weight * scale;
            positions.resize(total as usize, position);
        }
        positions
    }
}

pub struct Custom<'a> {
    pub weak_learner: &'a dyn WeakLearner,
    pub job: Job<'a>,
}

impl Weak for Custom<'_> {
    /// With the number of classes that it tells apart.
    type Member = (Arc<dyn Fitted>, usize);

    fn fit(&self, targets: &Targets, classes: usize, Key(seed): Key) -> Result<Self::Member> {
        let (part, positions) = (self.job.training, || (0..self.job.rows()).filter(|&row| targets.weight(row) > 0.0));
        let lesson = Lesson {
            rows: Selection::new(part.table, self.job.schema, part.labelled.rows.select(positions()))?,
            targets: positions().map(|row| targets.values[row]).collect(),
            weights: positions().map(|row| targets.weight(row)).collect(),
            classes,
            seed,
        };
        targets.team.check()?;
        Ok((self.weak_learner.fit(&lesson)?.into(), classes))
    }

    fn answer(&self, (member, classes): &Self::Member, subject: Subject, _: &Team) -> Result<Answers> {
        let part = subject.pick(self.job.training, self.job.validation);
        let rows = part.labelled.rows.select((0..subject.count(part.labelled.len())).map(|at| subject.row(at)));
        Ok(Answers::by_row(
            member.checked(&Selection::new(part.table, self.job.schema, rows)?, *classes)?,
            (*classes).max(1),
        ))
    }

    fn assemble(self, rounds: Vec<Vec<Voter<Self::Member>>>) -> Result<Assembly> {
        let mut custom = Vec::new();
        let mut set_aside = |(member, _)| {
            custom.push(member);
            custom.len() - 1
        };
        let rounds =
            rounds.into_iter().map(|voters| voters.into_iter().map(|voter| voter.map(&mut set_aside)).collect());
        let members = Members::Custom { rounds: rounds.collect() };
        Ok(Assembly { members, custom })
    }
}
