//! Sets boosting up for a dataset, and makes a model of the result.

use std::sync::atomic::AtomicBool;

use super::boosting::boost;
use super::holdout::hold_out;
use super::monitor::{Monitor, Progress};
use super::weak::Trees;
use super::{Task, preset, weights};
use crate::features::{self, Codebook, Feature};
use crate::kernel::math::{larger, scale_to_bits};
use crate::kernel::random::Key;
use crate::loss::{self, Loss, Targets};
use crate::model::{Classes, Dataset, Labelled, Model, Parts, Training};
use crate::params::Settings;
use crate::table::Schema;
use crate::threads::Team;
use crate::tree::{Cpu, Examples, Grower, Problem, RowSample};
use crate::{Error, LossName, Metric, Params, Result};

/// Trains boosted trees.
pub struct GradientBoosting<'a> {
    task: Task,
    params: Params,
    validation: Option<Dataset<'a>>,
    target_name: Option<String>,
    report: Box<dyn FnMut(Progress) + 'a>,
    cancel: Option<&'a AtomicBool>,
}

/// A table with fewer cells than this for each thread is done sooner by fewer threads.
const CELLS_A_THREAD: usize = 10_000;

impl<'a> GradientBoosting<'a> {
    /// A learner for a task.
    pub fn new(task: Task, params: Params) -> Self {
        Self { task, params, validation: None, target_name: None, report: Box::new(|_| {}), cancel: None }
    }

    /// Scores each round on this data instead of holding rows out. The model never learns from it.
    pub fn validation(self, data: Dataset<'a>) -> Self {
        Self { validation: Some(data), ..self }
    }

    /// Has the model remember what its target was called.
    pub fn target_name(self, name: impl Into<String>) -> Self {
        Self { target_name: Some(name.into()), ..self }
    }

    /// Calls `report` after each round, on the thread that called [`fit`](Self::fit).
    pub fn on_round(self, report: impl FnMut(Progress) + 'a) -> Self {
        Self { report: Box::new(report), ..self }
    }

    /// Stops with [`Error::Cancelled`] soon after the flag is raised.
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Trains a model. The same data and parameters give the same model on any CPU and number of threads.
    pub fn fit(mut self, data: Dataset) -> Result<Model> {
        let cells = data.table.rows().saturating_mul(data.table.columns().len());
        let team = &Team::new(self.params.threads().min(cells / CELLS_A_THREAD), self.cancel);
        let (classes, labelled) = self.read_targets(data, team)?;
        let settings = self.settings(labelled.len())?;
        let key = Key(settings.random_state.unwrap_or(0));
        let class_factors = settings
            .class_weight
            .as_ref()
            .map(|by| weights::class_factors(by, classes.as_ref(), &labelled))
            .transpose()?;

        let (training, validation) = match self.validation {
            Some(given) => {
                let read = given.weighted(team).and_then(|rows| rows.labelled(given.target, classes.as_ref(), team));
                (labelled, Some((given.table, read.map_err(Error::in_validation)?)))
            }
            None if settings.early_stopping => {
                let classes = classes.as_ref().map(|classes| classes.len());
                let (training, held) = hold_out(&labelled, classes, settings.validation_fraction, key.child(0))?;
                drop(labelled);
                (training, Some((data.table, held)))
            }
            None => (labelled, None),
        };

        let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
        let plan = features::plan(data.table, &schema, &training.rows, settings.max_bins, team)?;
        let codebook = Codebook::new(&plan);
        let prepare = |table, rows| {
            Ok((codebook.bind(&schema, table)?, weights::loss_weights(rows, class_factors.as_deref())?, rows))
        };
        let prepared_training = prepare(data.table, &training)?;
        let prepared_validation =
            validation.as_ref().map(|(table, rows)| prepare(table, rows)).transpose().map_err(Error::in_validation)?;

        let loss = &*loss::built_in(settings.loss, classes.as_ref().map_or(0, |classes| classes.len()));
        let examples = as_examples(&prepared_training);
        let baseline = loss.best_constant(&Targets { values: examples.targets, weights: examples.weights, team })?;
        let problem = Problem {
            plan: &plan,
            loss,

            gradient_unit: gradient_unit(examples.targets, team)?,
            sample: RowSample { share: settings.subsample, method: settings.sampling },
            training: examples,
            validation: prepared_validation.as_ref().map(as_examples),
        };
        let mut trees =
            Trees { backend: Box::new(Cpu::new(problem, team)?), grower: grower(&settings, &plan, loss, &schema) };
        let mut monitor = Monitor::new(&settings, validation.as_ref().map(|(_, rows)| rows), &mut self.report);
        let rounds = boost(&mut trees, &baseline, &settings, key.child(1), &mut monitor)?;
        drop(trees);

        let record = Training {
            params: settings.record(),
            target: self.target_name,
            rows: training.len(),
            validation_rows: validation.as_ref().map_or(0, |(_, rows)| rows.len()),
            held_out: validation.is_some() && self.validation.is_none(),
            validation: Vec::new(),
            history: monitor.history,
        };
        let mut model = Model::compacted(Parts {
            schema,
            classes,
            link: loss.link(),
            baseline,
            features: plan,
            rounds,
            training: record,
        });
        if let Some((table, rows)) = &validation {
            model.training_mut().validation = model.measure(table, rows, team)?;
        }
        Ok(model)
    }

    fn read_targets(&self, data: Dataset, team: &Team) -> Result<(Option<Classes>, Labelled)> {
        let weighted = data.weighted(team)?;
        let classes =
            (self.task == Task::Classification).then(|| Classes::of(data.target, weighted.rows(), team)).transpose()?;
        let labelled = weighted.labelled(data.target, classes.as_ref(), team)?;
        if let Some([only]) = classes.as_deref() {
            return Err(Error::Data(format!("the target has only one class, {only}; a classifier needs two or more")));
        }
        Ok((classes, labelled))
    }

    /// Fills in the preset's choices, and checks that the parameters suit the task.
    fn settings(&self, rows: usize) -> Result<Settings> {
        let settings =
            self.params.resolve(preset::choices(&self.params, self.task, rows, self.validation.is_some()))?;
        let classification = self.task == Task::Classification;
        let task = if classification { "classification" } else { "regression" };
        if (settings.loss == LossName::LogLoss) != classification {
            return Err(Error::parameter(
                "loss",
                format!("{} does not apply to {task}", serde_json::json!(settings.loss)),
            ));
        }
        if let Some(metric) = settings.scoring.filter(|metric| !Metric::applicable(classification).contains(metric)) {
            return Err(Error::parameter("scoring", format!("\"{metric}\" does not apply to {task}")));
        }
        Ok(settings)
    }
}

fn as_examples<'a>(
    (encoders, weights, rows): &'a (Vec<features::Encoder<'a>>, Option<Vec<f64>>, &'a Labelled),
) -> Examples<'a> {
    Examples { encoders, rows: &rows.rows, targets: &rows.targets, weights: weights.as_deref() }
}

/// Gradients are no larger than about the spread of the targets.
fn gradient_unit(targets: &[f64], team: &Team) -> Result<f64> {
    let spread = |part: &[f64]| part.iter().map(|target| (target - targets[0]).abs()).fold(0.0, larger);
    Ok(scale_to_bits(team.map(targets.chunks(1 << 16), spread)?.into_iter().fold(0.0, larger), 1))
}

fn grower<'a>(settings: &Settings, plan: &'a [Feature], loss: &'a dyn Loss, schema: &Schema) -> Grower<'a> {
    Grower {
        plan,
        loss,
        max_leaves: settings.max_leaf_nodes,
        max_depth: settings.max_depth.unwrap_or(usize::MAX),
        min_rows: settings.min_samples_leaf as u32,
        min_gain: settings.min_split_gain,
        l1: settings.l1_regularization,
        l2: settings.l2_regularization,
        columns: schema.fields().len(),
        columns_a_split: settings.max_features.of(schema.fields().len()),
    }
}
