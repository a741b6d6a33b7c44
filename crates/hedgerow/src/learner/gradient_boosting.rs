//! Sets boosting up for a dataset, and makes a model of the result.

use std::sync::atomic::AtomicBool;

use super::boosting::boost;
use super::examples::{Bound, Part, read_targets};
use super::monitor::{Monitor, Progress};
use super::weak::Trees;
use super::{Task, preset};
use crate::features::{self, Codebook};
use crate::kernel::math::{larger, scale_to_bits};
use crate::kernel::random::Key;
use crate::loss::{self, Targets};
use crate::model::{Dataset, Model, Parts, Training};
use crate::params::Settings;
use crate::table::Schema;
use crate::threads::Team;
use crate::tree::{Cpu, Grower, Problem, RowSample};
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
        let (classes, labelled) = read_targets(data, self.task, team)?;
        let settings = self.settings(labelled.len())?;
        let key = Key(settings.random_state.unwrap_or(0));
        let (training, validation) =
            Part::split((data.table, labelled), self.validation, classes.as_ref(), &settings, key.child(0), team)?;

        let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
        let features = features::plan(data.table, &schema, &training.labelled.rows, settings.max_bins, team)?;
        let codebook = Codebook::new(&features);
        let bound_training = training.bind(&codebook, &schema)?;
        let bound_validation =
            validation.as_ref().map(|part| part.bind(&codebook, &schema).map_err(Error::in_validation)).transpose()?;

        let loss = &*loss::built_in(settings.loss, classes.as_ref().map_or(0, |classes| classes.len()));
        let examples = bound_training.examples();
        let baseline = loss.best_constant(&Targets { values: examples.targets, weights: examples.weights, team })?;
        let problem = Problem {
            plan: &features,
            loss,
            gradient_unit: gradient_unit(examples.targets, team)?,
            sample: RowSample { share: settings.subsample, method: settings.sampling },
            training: examples,
            validation: bound_validation.as_ref().map(Bound::examples),
        };
        let mut monitor = Monitor::new(&settings, validation.as_ref().map(|part| &part.labelled), &mut self.report);
        let rounds =
            boost(&mut trees(problem, &settings, &schema, team)?, &baseline, &settings, key.child(1), &mut monitor)?;

        let training = Training {
            params: settings.record(),
            target: self.target_name,
            rows: training.labelled.len(),
            validation_rows: validation.as_ref().map_or(0, |part| part.labelled.len()),
            held_out: validation.is_some() && self.validation.is_none(),
            validation: Vec::new(),
            history: monitor.history,
        };
        let mut model =
            Model::compacted(Parts { schema, classes, link: loss.link(), baseline, features, rounds, training });
        if let Some(part) = &validation {
            model.training_mut().validation = model.measure(part.table, &part.labelled, team)?;
        }
        Ok(model)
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

/// Gradients are no larger than about the spread of the targets.
fn gradient_unit(targets: &[f64], team: &Team) -> Result<f64> {
    let spread = |part: &[f64]| part.iter().map(|target| (target - targets[0]).abs()).fold(0.0, larger);
    Ok(scale_to_bits(team.map(targets.chunks(1 << 16), spread)?.into_iter().fold(0.0, larger), 1))
}

fn trees<'a>(problem: Problem<'a>, settings: &Settings, schema: &Schema, team: &'a Team) -> Result<Trees<'a>> {
    let grower = Grower {
        plan: problem.plan,
        loss: problem.loss,
        max_leaves: settings.max_leaf_nodes,
        max_depth: settings.max_depth.unwrap_or(usize::MAX),
        min_rows: settings.min_samples_leaf as u32,
        min_gain: settings.min_split_gain,
        l1: settings.l1_regularization,
        l2: settings.l2_regularization,
        columns: schema.fields().len(),
        columns_a_split: settings.max_features.of(schema.fields().len()),
    };
    Ok(Trees { backend: Box::new(Cpu::new(problem, team)?), grower })
}
