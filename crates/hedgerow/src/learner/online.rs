//! A linear model that learns from one batch of rows after another.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;

use super::fit::CELLS_A_THREAD;
use super::preset::{self, Situation};
use super::{Task, linear, weights};
use crate::kernel::TILE;
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis, Design, Linear, Memory, Problem, Sgd, consecutive};
use crate::loss::{self, Targets};
use crate::metric::Outcomes;
use crate::model::{
    Classes, Combination, Dataset, Estimate, EstimateKind, Labelled, Members, Model, Parts, Resumable, Training, Vote,
};
use crate::params::{Base, Settings};
use crate::table::{Column, Rows, Schema};
use crate::threads::{Team, ranges};
use crate::{ClassWeight, Error, Method, Params, Result, Solver};

/// The estimate of a stream's model is from about this many predicted values, and from the last quarter of its rows at
/// most.
const ESTIMATE_VALUES: usize = 200_000;

/// Trains a linear model by mini-batch descent, on batches of rows that need never be in memory together.
///
/// ```
/// use hedgerow::{Column, Dataset, Online, Params, Table, Task};
///
/// let mut learner = Online::new(Task::Regression, Params::default());
/// for batch in 0..50 {
///     let x: Vec<f64> = (0..100).map(|row| f64::from((row * 37 + batch) % 101)).collect();
///     let y: Vec<f64> = x.iter().map(|x| 2.0 * x + 1.0).collect();
///     learner.learn(Dataset::new(&Table::new([("x", Column::numbers(x))])?, &Column::numbers(y)))?;
/// }
/// let model = learner.model()?;
/// let (_intercepts, terms) = model.coefficients().unwrap();
/// assert!((terms[0].weights[0] - 2.0).abs() < 0.01);
/// # Ok::<(), hedgerow::Error>(())
/// ```
pub struct Online<'a> {
    task: Task,
    params: Params,
    classes: Option<Classes>,
    /// `None` before the first batch.
    state: Option<State>,
    training: Training,
    /// While rows are new, and an estimate is wanted: the latest batches' predictions, made before they were learned.
    recent: Option<VecDeque<(Vec<f64>, Labelled)>>,
    is_repeating: bool,
    batches: usize,
    cancel: Option<&'a AtomicBool>,
}

struct State {
    schema: Schema,
    basis: Basis,
    sgd: Sgd,
    unit_weight: f64,
}

impl<'a> Online<'a> {
    /// A learner that has seen nothing yet.
    pub fn new(task: Task, params: Params) -> Self {
        let training = Training { method: Method::Linear, ..Training::default() };
        Self {
            task,
            params,
            classes: None,
            state: None,
            training,
            recent: None,
            is_repeating: false,
            batches: 0,
            cancel: None,
        }
    }

    /// Goes on from a linear model, with its own parameters except where `params` differs from the default.
    pub fn resume(model: &Model, params: &Params) -> Result<Self> {
        let Parts { schema, classes, members, training, .. } = &model.parts;
        let Members::Linear { terms, progress: Some(Resumable { memory, unit_weight }), .. } = members else {
            return Err(Error::Unsupported(format!(
                "only a linear model can go on learning, and this is {}",
                training.method
            )));
        };
        let mut recorded = Params::default();
        training.params.iter().try_for_each(|(name, value)| recorded.set(name, value))?;
        let state = State {
            schema: schema.clone(),
            basis: Basis::new(schema.fields().len(), terms.iter().cloned()),
            sgd: Sgd::new(memory.clone()),
            unit_weight: *unit_weight,
        };
        let mut resumed =
            Self::new(if classes.is_some() { Task::Classification } else { Task::Regression }, params.or(&recorded));
        (resumed.training.target, resumed.training.rows) = (training.target.clone(), training.rows);
        Ok(Self { classes: classes.clone(), state: Some(state), ..resumed })
    }

    /// Makes sure that these labels are among the classes. Any other label becomes one when it is first seen, but the
    /// first batch must bring the number to two.
    pub fn with_classes(mut self, labels: &Column) -> Result<Self> {
        if self.task == Task::Regression {
            return Err(Error::parameter("classes", "apply only to classification"));
        }
        self.adopt(Classes::of(labels, &Rows::all(labels.len()), &Team::new(1, None))?).map(|()| self)
    }

    /// Has the latest rows predicted before they are learned from, for [`Training::estimate`].
    pub fn with_estimate(self) -> Self {
        Self { recent: Some(VecDeque::new()), ..self }
    }

    /// Has the model remember what its target was called.
    pub fn target_name(mut self, name: impl Into<String>) -> Self {
        self.training.target = Some(name.into());
        self
    }

    /// Stops with [`Error::Cancelled`] soon after the flag is raised.
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Says that the batches from now on repeat rows that have been seen.
    pub fn end_pass(&mut self) {
        self.is_repeating = true;
        self.state.iter_mut().for_each(|state| state.sgd.end_pass());
    }

    /// Takes one pass over a batch's rows, in a random order. Its columns are matched to the first batch's.
    pub fn learn(&mut self, data: Dataset) -> Result<()> {
        let cells = data.table.rows().saturating_mul(data.table.columns().len());
        // Only reading the batch is shared out, and the caller may be making the next one meanwhile.
        let team = &Team::new((self.params.threads() / 2).min(cells / (4 * CELLS_A_THREAD)), self.cancel);
        let Some(weighted) = data.any_weighted(team)? else { return Ok(()) };
        if self.task == Task::Classification {
            self.adopt(Classes::of(data.target, weighted.rows(), team)?)?;
        }
        let labelled = weighted.labelled(data.target, self.classes.as_ref(), team)?;
        let situation = self.situation(labelled.len())?;
        let settings = self.settings(&situation)?;
        let (loss, rows) = (&*loss::built_in(settings.loss, situation.classes)?, &labelled.rows);
        let factors =
            settings.class_weight.as_ref().map(|by| weights::class_factors(by, self.classes.as_ref(), &labelled));
        let (weights, unit_weight) = weights::loss_weights(
            &labelled,
            factors.transpose()?.as_deref(),
            self.state.as_ref().map(|state| state.unit_weight),
        )?;
        let targets = Targets { values: &labelled.targets, weights: weights.as_deref(), team };

        let State { schema, basis, sgd, .. } = match &mut self.state {
            Some(state) => {
                let changes =
                    state.basis.extend(data.table, &state.schema, rows, &state.sgd.memory.moments.counts, team)?;
                state.sgd.memory.follow(&changes);
                state
            }
            None => {
                let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
                let basis = Basis::plan(data.table, &schema, rows, Admission::Stream, team)?;
                // A few rows say little about how common the classes are.
                let start =
                    if situation.classes == 0 { loss.best_constant(&targets)? } else { vec![0.0; loss.outputs()] };
                self.state.insert(State { schema, basis, sgd: Sgd::new(Memory::new(&start)), unit_weight })
            }
        };
        sgd.memory.grow(basis.slots());
        let design = Design::new(&basis.bind(schema, data.table, team)?, rows, 0..rows.len(), team)?;
        self.batches += 1;
        // In a long stream, one batch in several is enough.
        let is_estimating =
            self.recent.is_some() && !self.is_repeating && self.batches.is_multiple_of(1 + self.batches.min(256) / 32);
        let predictions =
            is_estimating.then(|| predict(&Linear { link: loss.link(), weights: sgd.memory.weights() }, &design));

        let key = Key(settings.random_state.unwrap_or(0)).child(sgd.memory.moments.rows() as usize);
        sgd.learn(&Problem { design: &design, targets, loss, settings: &settings }, None, key)?;
        self.training.rows = self.training.rows.saturating_add(if self.is_repeating { 0 } else { labelled.len() });
        predictions.into_iter().zip([labelled]).for_each(|batch| self.remember(batch));
        Ok(())
    }

    /// The model so far.
    pub fn model(&self) -> Result<Model> {
        let State { schema, basis, sgd, unit_weight } = self
            .state
            .as_ref()
            .ok_or_else(|| Error::Data("there is nothing to learn from: no row has had any weight".into()))?;
        let situation = self.situation(self.training.rows)?;
        let settings = self.settings(&situation)?;
        let members = linear::alone(basis, Resumable { memory: sgd.memory_of_one_pass(), unit_weight: *unit_weight });
        let training = Training {
            params: settings.record(Method::Linear, Base::Linear),

            estimate: self.estimate()?,
            ..self.training.clone()
        };
        let parts = Parts {
            schema: schema.clone(),
            classes: self.classes.clone(),
            link: loss::built_in(settings.loss, situation.classes)?.link(),
            baseline: vec![0.0; Vote::outputs(situation.classes.max(1))],
            combination: Combination::Sum,
            members,
            training,
        };
        Ok(Model::new(parts, Vec::new()))
    }

    fn situation(&self, rows: usize) -> Result<Situation> {
        if let Some([only]) = self.classes.as_deref() {
            return Err(Error::Data(format!(
                "the first batch has only one class, {only}; shuffle the rows, or name the classes"
            )));
        }
        let classes = self.classes.as_ref().map_or(0, |classes| classes.len());
        Ok(Situation { method: Method::Linear, base: Base::Linear, classes, rows, has_validation: false })
    }

    fn settings(&self, situation: &Situation) -> Result<Settings> {
        self.params.check_scope(Method::Linear, Base::Linear)?;
        if self.params.class_weight == Some(ClassWeight::Balanced) {
            return Err(Error::parameter(
                "class_weight",
                "cannot be \"balanced\" before all rows are known; give each class's weight",
            ));
        }
        preset::settings(&Params { solver: Solver::Sgd, ..self.params.clone() }, situation)
    }

    /// Adds any classes that are new.
    fn adopt(&mut self, seen: Classes) -> Result<()> {
        let all = self.classes.as_ref().map_or(Ok(seen.clone()), |known| known.union(&seen))?;
        if let Some((known, state)) =
            self.classes.as_ref().zip(self.state.as_mut()).filter(|(known, _)| known.len() < all.len())
        {
            state.sgd.memory.rearrange(&all.iter().map(|label| known.binary_search(label).ok()).collect::<Vec<_>>());
            self.recent.iter_mut().for_each(VecDeque::clear);
        }
        self.classes = Some(all);
        Ok(())
    }

    fn remember(&mut self, batch: (Vec<f64>, Labelled)) {
        let Some(recent) = &mut self.recent else { return };
        let width = batch.0.len() / batch.1.len();
        recent.push_back(batch);
        let wanted = (ESTIMATE_VALUES / width).min(self.training.rows / 4).max(1);
        while recent.iter().skip(1).map(|(_, rows)| rows.len()).sum::<usize>() >= wanted {
            recent.pop_front();
        }
    }

    fn estimate(&self) -> Result<Option<Estimate>> {
        let batches = self.recent.iter().flatten();
        let predictions: Vec<f64> = batches.clone().flat_map(|(predictions, _)| predictions).copied().collect();
        let (targets, weights): (Vec<f64>, Vec<f64>) = batches.flat_map(|(_, rows)| rows.iter()).unzip();
        // Predictions made before anything was learned say nothing.
        if targets.is_empty() || targets.len() == self.training.rows {
            return Ok(None);
        }
        let scores = Outcomes { predictions: &predictions, targets: &targets, weights: Some(&weights) }
            .measure_all(&Team::new(1, None))?;
        Ok(Some(Estimate { kind: EstimateKind::Progressive, rows: targets.len(), scores }))
    }
}

fn predict(function: &Linear, design: &Design) -> Vec<f64> {
    let mut predictions = vec![0.0; design.rows() * function.width()];
    for (tile, out) in ranges(design.rows(), TILE).zip(predictions.chunks_mut(TILE * function.width())) {
        function.predict(design, &consecutive(tile.start)[..tile.len()], out);
    }
    predictions
}
