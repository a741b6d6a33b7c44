//! A user's own loss.

use super::{Curvature, Form, Link, Loss, Shape, Start, Targets, Wanted};
use crate::kernel::{TILE, Tile};
use crate::threads::{PART_ROWS, ranges};
use crate::{Error, Result};

/// A loss of your own, in which each row's value depends on that row alone.
///
/// Its methods are given some rows' targets and raw scores, both row after row, and return results before weights. A
/// class is given as its position. A row has a score for each target; two classes have one, and more have one each.
/// To fail with an error of your own, wrap it in [`Error::Custom`].
///
/// ```
/// use hedgerow::{Column, CustomLoss, Dataset, Learner, Method, Params, Result, Table, Task};
///
/// struct LogCosh;
///
/// impl CustomLoss for LogCosh {
///     fn value(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>> {
///         Ok(scores.iter().zip(targets).map(|(score, target)| (score - target).cosh().ln()).collect())
///     }
///
///     fn gradient(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>> {
///         Ok(scores.iter().zip(targets).map(|(score, target)| (score - target).tanh()).collect())
///     }
/// }
///
/// let (table, y) = (Table::unnamed([Column::numbers(vec![0, 0, 1, 1])])?, Column::numbers(vec![1, 3, 7, 9]));
/// let learner = Learner::new(Method::Boosting, Task::Regression, Params::default()).loss(&LogCosh);
/// let model = learner.fit(Dataset::new(&table, &y))?;
/// assert!((model.predict(&table)?.values[0] - 2.0).abs() < 0.1);
/// # Ok::<(), hedgerow::Error>(())
/// ```
pub trait CustomLoss: Sync {
    /// Each row's loss.
    fn value(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>>;

    /// Its derivative by each score.
    fn gradient(&self, targets: &[f64], scores: &[f64]) -> Result<Vec<f64>>;

    /// Its second derivative by each score, of which only the size is used. It is first called with no rows, to see
    /// whether there is one. Without it, boosting takes gradient steps and searches for each leaf's value.
    fn hessian(&self, _targets: &[f64], _scores: &[f64]) -> Option<Result<Vec<f64>>> {
        None
    }

    /// The constant scores to start from, given all rows. Without it, they are searched for.
    fn start(&self, _targets: &[f64], _weights: Option<&[f64]>) -> Option<Result<Vec<f64>>> {
        None
    }

    /// How scores become predictions. By default a regressor's are the predictions, and a classifier's are log-odds.
    fn link(&self) -> Option<Link> {
        None
    }

    /// The most rows in a call. Calls are made from several threads at once.
    fn batch_rows(&self) -> usize {
        PART_ROWS
    }
}

pub fn adopt(custom: &dyn CustomLoss, shape: Shape) -> Result<Loss<'_>> {
    let (outputs, usual) = match shape {
        Shape::Numbers(count) => (count, Link::Identity),
        Shape::Queries => (1, Link::Identity),
        Shape::Labels(count) => (count, Link::Sigmoid),
        Shape::Classes(2) => (1, Link::Logit),
        Shape::Classes(classes) => (classes, Link::Softmax),
    };
    let link = match (custom.link().unwrap_or(usual), usual) {
        (Link::Logit | Link::Sigmoid, Link::Identity | Link::Sigmoid) => Link::Sigmoid,
        (Link::Sigmoid, Link::Logit) => Link::Logit,
        (Link::Log, Link::Identity) => Link::Log,
        (link, _) if link == usual => link,
        (link, _) => {
            return Err(Error::parameter(
                "loss",
                format!("has link {}, which does not apply to {shape}", serde_json::json!(link)),
            ));
        }
    };
    let has_hessian = custom.hessian(&[], &[]).is_some();
    let call = Call { custom, outputs, has_hessian };
    let loss = Loss {
        link,
        curvature: if has_hessian { Curvature::Surrogate } else { Curvature::Flat },
        start: Start::Given(Box::new(move |targets| call.start(targets))),
        ..Loss::new(
            outputs,
            Form::Joint(Box::new(move |targets, scores, wanted, sheet| {
                call.fill(targets, scores, wanted, &mut sheet.entries)
            })),
        )
    };
    Ok(loss.for_shape(shape))
}

#[derive(Clone, Copy)]
struct Call<'a> {
    custom: &'a dyn CustomLoss,
    outputs: usize,
    has_hessian: bool,
}

fn fault(function: &str, problem: String) -> Error {
    Error::parameter("loss", format!("is at fault: its {function} {problem}"))
}

impl Call<'_> {
    fn start(&self, targets: &Targets) -> Result<Option<Vec<f64>>> {
        let gathered = targets.share.map(|share| targets.gathered(&share.gathering()?)).transpose()?;
        let targets = gathered.as_ref().map_or(*targets, |gathered| gathered.targets(targets.team));
        match self.custom.start(&targets.row_after_row(0..targets.rows()), targets.weights).transpose()? {
            Some(start) if start.len() != self.outputs || start.iter().any(|score| !score.is_finite()) => {
                Err(fault("start", format!("returned {start:?}, and not {} finite scores", self.outputs)))
            }
            start => Ok(start),
        }
    }

    fn fill(&self, targets: &Targets, scores: &[Tile], wanted: Wanted, entries: &mut [[f64; 3]]) -> Result<()> {
        let (outputs, batch_rows) = (self.outputs, self.custom.batch_rows().min(targets.rows()).max(1));

        let batches = ranges(targets.rows(), batch_rows).zip(entries.chunks_mut(batch_rows * outputs));
        targets.team.try_map(batches, |(rows, entries), _| {
            let score = |row: usize| (0..outputs).map(move |output| scores[row / TILE * outputs + output][row % TILE]);
            let scores: Vec<f64> = if outputs == 1 {
                scores.as_flattened()[rows.clone()].to_vec()
            } else {
                rows.clone().flat_map(score).collect()
            };
            let truth = targets.row_after_row(rows.clone());
            let mut enter = |part: usize, function: &str, results: Vec<f64>| {
                let width = if part == 0 { 1 } else { outputs };
                if results.len() != rows.len() * width {
                    let (given, rows) = (results.len(), rows.len());
                    return Err(fault(
                        function,
                        format!("returned {given} numbers for {rows} rows, and not {width} a row"),
                    ));
                }
                if let Some(at) = results.iter().position(|result| !(-1e200..=1e200).contains(result)) {
                    let (result, row) = (results[at], at / width);
                    let (truth, scores) = (truth.chunks(targets.width()).nth(row), scores.chunks(outputs).nth(row));
                    let [truth, scores] = [truth, scores].map(Option::unwrap_or_default);
                    return Err(fault(
                        function,
                        format!("returned {result:?} for a row with target {truth:?} and score {scores:?}"),
                    ));
                }
                let entries = entries.iter_mut().step_by(outputs / width).zip(results);
                entries.for_each(|(entry, result)| entry[part] = if part == 2 { result.abs() } else { result });
                Ok(())
            };
            if wanted != Wanted::Slopes {
                enter(0, "value", self.custom.value(&truth, &scores)?)?;
            }
            if wanted != Wanted::Values {
                enter(1, "gradient", self.custom.gradient(&truth, &scores)?)?;
                let hessians = self.has_hessian.then(|| self.custom.hessian(&truth, &scores)).flatten();
                hessians.map_or(Ok(()), |hessians| enter(2, "hessian", hessians?))?;
            }
            Ok(())
        })?;
        // Newton steps would then be as long as the penalty let them be.
        if wanted == Wanted::Both
            && self.has_hessian
            && !targets.peers().any(entries.iter().any(|&[_, _, hessian]| hessian != 0.0))?
            && targets.peers().any(entries.iter().any(|&[_, gradient, _]| gradient != 0.0))?
        {
            return Err(fault("hessian", "is zero for every row; leave it out, and each step is searched for".into()));
        }
        Ok(())
    }
}
