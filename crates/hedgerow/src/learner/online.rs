//! A linear model that learns from one batch of rows after another.

use std::sync::atomic::AtomicBool;

use super::fit::CELLS_A_THREAD;
use super::preset::{self, Situation};
use super::progressive::Recent;
use super::{checks, linear, weights};
use crate::Task;
use crate::kernel::random::Key;
use crate::linear::{Admission, Basis, Design, Memory, Problem, Sgd};
use crate::loss::{Loss, Setup, Targets};
use crate::model::{Classes, ColumnNames, Combination, Dataset, Members, Model, Parts, Resumable, Training, offsets};
use crate::params::{Base, RIDGE_AS_NEEDED, Settings};
use crate::table::{Column, Rows, Schema};
use crate::threads::Team;
use crate::{ClassWeight, Error, LossName, Method, Params, Result, Solver};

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
    /// `None` unless an estimate is wanted.
    recent: Option<Recent>,
    is_repeating: bool,

    cancel: Option<&'a AtomicBool>,
}

struct State {
    schema: Schema,
    basis: Basis,
    sgd: Sgd,
    unit_weight: f64,
    /// What every batch must have, as the first did.
    targets: usize,
    takes_offset: bool,
}

impl<'a> Online<'a> {
    /// A learner that has seen nothing yet.
    pub fn new(task: Task, params: Params) -> Self {
        let training = Training { method: Method::Linear, ..Training::default() };
        Self { task, params, classes: None, state: None, training, recent: None, is_repeating: false, cancel: None }
    }

    /// Goes on from a linear model, with its own parameters except where `params` differs from the default.
    pub fn resume(model: &Model, params: &Params) -> Result<Self> {
        let Parts { schema, classes, takes_offset, members, training, .. } = &model.parts;
        let Members::Linear { terms, progress: Some(Resumable { memory, unit_weight }), .. } = members else {
            return Err(Error::Unsupported(format!(
                "only a linear model can go on learning, and this is {}",
                training.method
            )));
        };
        let state = State {
            schema: schema.clone(),
            basis: Basis::new(schema.fields().len(), terms.iter().cloned()),
            sgd: Sgd::new(memory.clone()),
            unit_weight: *unit_weight,
            targets: model.targets(),
            takes_offset: *takes_offset,
        };
        let mut resumed = Self::new(model.task(), params.or(&training.recorded(|_| true)?));
        (resumed.training.names, resumed.training.rows) = (training.names.clone(), training.rows);
        Ok(Self { classes: classes.clone(), state: Some(state), ..resumed })
    }

    /// Makes sure that these labels are among the classes. Any other label becomes one when it is first seen, but the
    /// first batch must bring the number to two.
    pub fn with_classes(mut self, labels: &Column) -> Result<Self> {
        if self.task != Task::Classification {
            return Err(Error::parameter("classes", "apply only to classification"));
        }
        self.adopt(Classes::of(labels, &Rows::all(labels.len()), self.may_be_soft(), &Team::new(1, None))?)
            .map(|()| self)
    }

    /// Has the latest rows predicted before they are learned from, for [`Training::estimate`].
    pub fn with_estimate(self) -> Self {
        Self { recent: Some(Recent::default()), ..self }
    }

    /// Has the model remember what its targets and the like were called.
    pub fn column_names(mut self, names: ColumnNames) -> Self {
        self.training.names = names;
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
        let (width, takes_offset) = (data.targets.len(), !data.table.offsets().is_empty());
        if self.state.as_ref().is_some_and(|state| (state.targets, state.takes_offset) != (width, takes_offset)) {
            return Err(Error::Data(
                "every batch must have as many targets as the first, and an offset only if that had one".into(),
            ));
        }
        if let (Task::Classification, [target]) = (self.task, data.targets) {
            self.adopt(Classes::of(target, &weighted.rows, self.may_be_soft(), team)?)?;
        }
        let labelled = weighted.labelled(self.classes.as_ref(), team)?;
        let (settings, ref loss) = self.set_up(width, Some(labelled.truth(team)))?;
        // A scale that was taken from the first batch holds for the rest.
        self.params.huber_delta =
            settings.is_read_by_loss("huber_delta", Method::Linear).then_some(settings.huber_delta);
        self.params.l2_regularization = Some(settings.l2_regularization).filter(|&l2| l2 != RIDGE_AS_NEEDED);
        let labelled = labelled.fitted_to(data, (&loss.goal, loss.outputs), loss.domain, team)?;
        let rows = &labelled.rows;
        let offsets = offsets(data.table, (rows, 0..rows.len()), (loss.link, loss.outputs), team)?;
        let factors = settings
            .class_weight
            .as_ref()
            .map(|by| weights::class_factors(by, self.classes.as_ref(), [&labelled], team));
        let (weights, unit_weight) = weights::loss_weights(
            &labelled,
            factors.transpose()?.as_deref(),
            self.state.as_ref().map(|state| state.unit_weight),
            team,
        )?;
        let targets = Targets { weights: weights.as_deref(), offsets: offsets.as_deref(), ..labelled.truth(team) };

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
                    if self.task == Task::Regression { loss.best_constant(&targets)? } else { vec![0.0; loss.outputs] };
                self.state.insert(State {
                    schema,
                    basis,
                    sgd: Sgd::new(Memory::new(&start)),
                    unit_weight,
                    targets: width,
                    takes_offset,
                })
            }
        };
        sgd.memory.grow(basis.slots());
        let design = Design::new(&basis.bind(schema, data.table, team)?, rows, 0..rows.len(), team)?;
        let recent = self.recent.as_mut().filter(|_| !self.is_repeating);
        let predictions = recent.and_then(|recent| recent.predict(&sgd.memory, loss.link, &design, &targets));

        let key = Key(settings.random_state.unwrap_or(0)).child(sgd.memory.moments.rows() as usize);
        sgd.learn(&Problem { design: &design, targets, loss, settings: &settings }, None, key)?;
        self.training.rows = self.training.rows.saturating_add(if self.is_repeating { 0 } else { labelled.len() });
        if let Some((recent, predictions)) = self.recent.as_mut().zip(predictions) {
            recent.remember(predictions, labelled, self.training.rows);
        }
        Ok(())
    }

    /// The model so far.
    pub fn model(&self) -> Result<Model> {
        let State { schema, basis, sgd, unit_weight, targets, takes_offset } = self
            .state
            .as_ref()
            .ok_or_else(|| Error::Data("there is nothing to learn from: no row has had any weight".into()))?;
        let (settings, loss) = self.set_up(*targets, None)?;
        let members = linear::alone(basis, Resumable { memory: sgd.memory_of_one_pass(), unit_weight: *unit_weight });
        let training = Training {
            params: settings.record(Method::Linear, Base::Linear),

            estimate: self
                .recent
                .as_ref()
                .map_or(Ok(None), |recent| recent.estimate(&loss.goal, self.training.rows))?,
            ..self.training.clone()
        };
        let parts = Parts {
            schema: schema.clone(),
            classes: self.classes.clone(),
            goal: loss.goal,
            link: loss.link,
            baseline: vec![0.0; loss.outputs],
            takes_offset: *takes_offset,
            bases: Vec::new(),
            combination: Combination::Sum,
            members,
            calibration: None,
            training,
        };
        Ok(Model::new(parts, Vec::new()))
    }

    /// The settings and the loss, for so many targets.
    fn set_up(&self, width: usize, targets: Option<Targets>) -> Result<(Settings, Loss<'static>)> {
        if let Some([only]) = self.classes.as_deref() {
            return Err(Error::Data(format!(
                "the first batch has only one class, {only}; shuffle the rows, or name the classes"
            )));
        }
        self.params.check_scope(Method::Linear, Base::Linear)?;
        if self.params.class_weight == Some(ClassWeight::Balanced) {
            return Err(Error::parameter(
                "class_weight",
                "cannot be \"balanced\" before all rows are known; give each class's weight",
            ));
        }
        if self.task == Task::Ranking {
            return Err(Error::Unsupported(
                "ranking needs all rows at once, and cannot be learned batch by batch".into(),
            ));
        }
        let shape = self.task.shape(self.classes.as_ref(), width);
        let situation = Situation {
            method: Method::Linear,
            base: Base::Linear,
            shape,
            rows: self.training.rows,
            has_validation: false,
            can_hold_out: false,
            can_fold: false,
            columns: 0,
            targets: targets.filter(|_| self.state.is_none()),
            custom_loss: None,
        };
        let settings = preset::settings(&Params { solver: Solver::Sgd, ..self.params.clone() }, &situation)?;
        let loss = Loss::built_in(&Setup { shape, settings: &settings, smooth: true })?;
        checks::loss(&loss, &settings, &situation).map(|()| (settings, loss))
    }

    /// Whether a target between 0 and 1 is a probability.
    fn may_be_soft(&self) -> bool {
        self.params.loss == Some(LossName::LogLoss)
            && self.classes.as_ref().is_none_or(|classes| *classes == Classes::binary())
    }

    /// Adds any classes that are new.
    fn adopt(&mut self, seen: Classes) -> Result<()> {
        let all = self.classes.as_ref().map_or(Ok(seen.clone()), |known| known.union(&seen))?;
        if let Some((known, state)) =
            self.classes.as_ref().zip(self.state.as_mut()).filter(|(known, _)| known.len() < all.len())
        {
            state.sgd.memory.rearrange(&all.iter().map(|label| known.binary_search(label).ok()).collect::<Vec<_>>());
            self.recent.iter_mut().for_each(Recent::forget);
        }
        self.classes = Some(all);
        Ok(())
    }
}
