//! Scores a way of learning by training it on all folds but one, for each in turn.

use super::course::Course;
use super::holdout;
use super::job::Binned;
use super::monitor::Observers;
use crate::metric::Outcomes;
use crate::model::{Labelled, Model, Predictions};
use crate::params::Base;
use crate::table::{Column, Kind, Table, ids};
use crate::threads::Team;
use crate::{Error, Result};

/// How rows are dealt into folds.
#[derive(Clone, Copy)]
pub enum Folds<'a> {
    /// Into this many: at random, class by class, with each group and query whole. If the rows have times, they are cut
    /// into one more stretch than this, and each but the first is predicted from those before it.
    Count(usize),
    /// Rows with the same value here make a fold, and those with -1 are only learned from.
    Given(&'a Column<'a>),
}

/// The result of [`Learner::cross_validate`](super::Learner::cross_validate).
#[non_exhaustive]
pub struct CrossValidation {
    /// The folds, in order.
    pub folds: Vec<Fold>,
    /// Each row's predictions by its fold's model. They are NaN for a row that is in no fold.
    pub predictions: Predictions,
}

/// Some rows, and a model that did not learn from them.
#[non_exhaustive]
pub struct Fold {
    /// The model.
    pub model: Model,
    /// The rows' numbers in the table.
    pub rows: Vec<usize>,
    /// The model's scores on them, by name. A metric of your own is called "score".
    pub scores: Vec<(String, f64)>,
}

impl CrossValidation {
    /// Each metric's mean and standard deviation over the folds where it is defined.
    pub fn summary(&self) -> Vec<(&str, f64, f64)> {
        let (scores, mut names) = (self.folds.iter().flat_map(|fold| &fold.scores), Vec::new());
        scores.clone().for_each(|(name, _)| names.extend((!names.contains(&name)).then_some(name)));
        let summarize = |name| {
            let values: Vec<f64> = scores.clone().filter(|(other, _)| other == name).map(|&(_, value)| value).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
            (String::as_str(name), mean, (squares / (values.len() - 1).max(1) as f64).sqrt())
        };
        names.into_iter().map(summarize).collect()
    }
}

pub fn run(course: &Course, all: &Labelled, folds: Folds, team: &Team) -> Result<CrossValidation> {
    let Course { table, settings, loss, wishes, .. } = course;
    let (count, folding) = match folds {
        Folds::Count(count) => (count, holdout::deal(all, &loss.goal, count, course.key().child(2))?),
        Folds::Given(_) if all.times.is_some() => {
            return Err(Error::parameter(
                "folds",
                "must be a number when rows have times, so that none learns from its future",
            ));
        }
        Folds::Given(column) => {
            let (count, numbers) = numbered(column, all, table)?;
            (count, holdout::follow(all, &loss.goal, numbers)?)
        }
    };
    let binned =
        (course.base == Base::Trees).then(|| Binned::new(course, &all.rows, settings.max_bins, team)).transpose()?;

    let train = |fold: usize, team: &Team| {
        let (training, held) = folding(fold)?;
        let model = course.train(training, None, binned.as_ref(), &mut Observers::default(), team)?;
        let predictions = model.predict_rows(table, &held.rows, team)?;
        let outcomes = Outcomes { predictions: &predictions.values, goal: &loss.goal, truth: held.truth(team) };
        let usual = outcomes.measure_all(settings.scoring.as_slice())?;
        let mut scores: Vec<_> = usual.into_iter().map(|(metric, value)| (metric.to_string(), value)).collect();
        scores.extend(
            wishes
                .metric
                .map(|metric| outcomes.measure_by(metric, course.classes.as_deref()))
                .transpose()?
                .map(|value| ("score".into(), value)),
        );
        Ok((Fold { model, rows: (0..held.len()).map(|at| held.rows.row(at)).collect(), scores }, predictions))
    };
    // Whole waves take a thread a fold. The folds that are left over share all the threads.
    let (whole, left_over) = (count - count % team.size(), count % team.size());
    let mut trained = team.try_map(0..whole, |fold, _| train(fold, &team.alone()))?;
    trained.extend(match left_over {
        1 => vec![train(whole, team)?],
        _ => team.try_map(whole..count, |fold, _| train(fold, &team.share(left_over)))?,
    });

    let width = trained[0].1.width;
    let mut values = vec![f64::NAN; table.rows() * width];
    for (Fold { rows, .. }, predictions) in &trained {
        rows.iter().zip(predictions.rows()).for_each(|(row, own)| values[row * width..][..width].copy_from_slice(own));
    }
    Ok(CrossValidation {
        folds: trained.into_iter().map(|(fold, _)| fold).collect(),
        predictions: Predictions { values, width },
    })
}

/// The number of folds, and each row's. A row that is in none has a number past the last.
fn numbered(column: &Column, all: &Labelled, table: &Table) -> Result<(usize, Vec<u32>)> {
    table.check_length(column, "folds")?;
    let (mut numbers, mut values) = (ids(column, &all.rows, "fold")?, vec![0.0; all.len()]);
    if column.kind() == Kind::Number {
        column.read(&all.rows, 0, &mut values);
        let mut order: Vec<f64> = values.iter().copied().filter(|&value| value != -1.0).collect();
        order.sort_unstable_by(f64::total_cmp);
        order.dedup();
        numbers = values
            .iter()
            .map(|&value| if value == -1.0 { u32::MAX } else { order.partition_point(|&other| other < value) as u32 })
            .collect();
    }
    match numbers.iter().filter(|&&number| number != u32::MAX).max() {
        Some(&last) if numbers.iter().any(|&number| number != last) => Ok((last as usize + 1, numbers)),
        _ => Err(Error::parameter("folds", "must leave each fold some other rows to learn from")),
    }
}
