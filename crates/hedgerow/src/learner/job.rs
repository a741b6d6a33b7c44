//! What every way of learning is given, and what it gives back.

use std::borrow::Cow;
use std::sync::Arc;

use super::course::Course;
use super::derivation::Derivation;
use super::examples::Part;
use super::holdout;
use super::monitor::Monitor;
use super::origin::Origin;
use crate::features::{self, Codebook, Columns, Feature};
use crate::kernel::random::Key;
use crate::loss::{Link, Loss, Targets};
use crate::model::{Combination, Fitted, Members, Model, Parts, Predictions, Training};
use crate::params::Settings;
use crate::table::{Rows, Schema};
use crate::threads::Team;
use crate::{CustomMetric, Error, Method, Result};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub course: &'a Course<'a>,
    pub settings: &'a Settings,
    /// Those that the model remembers.
    pub recorded: &'a Settings,
    pub schema: &'a Schema,
    /// 0 unless the target is a class.
    pub classes: usize,
    pub loss: &'a Loss<'a>,
    /// The user's own, if early stopping watches one.
    pub metric: Option<&'a dyn CustomMetric>,
    pub derivation: &'a Derivation,
    pub training: &'a Part<'a>,
    pub validation: Option<&'a Part<'a>>,
    /// Whether the validation rows were taken from the training table.
    pub holds_out: bool,
    /// The training and validation rows of each fold, if several are averaged. All rows are then both.
    pub folds: &'a [[Part<'a>; 2]],
    pub origin: Option<&'a Origin>,
    pub binned: Option<&'a Binned<'a>>,
    pub key: Key,
    pub team: &'a Team<'a>,
}

/// The bins of some rows, which several jobs take their own from.
pub struct Binned<'a> {
    pub plan: Vec<Feature>,
    pub columns: Columns,
    pub rows: &'a Rows,
    pub max_bins: usize,
}

impl<'a> Binned<'a> {
    /// Bins depend on no target, so folds can share them.
    pub fn new(
        Course { table, schema, storage, .. }: &Course,
        rows: &'a Rows,
        max_bins: usize,
        team: &Team,
    ) -> Result<Self> {
        let plan = features::plan(table, schema, rows, max_bins, team)?;
        let columns = Columns::encode(&Codebook::new(&plan).bind(schema, table)?, rows, *storage, team)?;
        Ok(Self { plan, columns, rows, max_bins })
    }

    fn select(&self, rows: &Rows, team: &Team) -> Result<Columns> {
        let positions = (0..rows.len()).filter_map(|at| self.rows.position(rows.row(at)));
        self.columns.select(&positions.map(|position| position as u32).collect::<Vec<_>>(), team)
    }
}

impl<'a> Job<'a> {
    pub fn rows(&self) -> usize {
        self.training.labelled.len()
    }

    /// The training rows' targets and weights.
    pub fn targets(&self) -> Targets<'a> {
        self.training.targets(self.team)
    }

    /// A score of zero for each output.
    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.loss.outputs]
    }

    /// Makes something of the validation rows, if there are any, and blames them for what goes wrong.
    pub fn with_validation<T>(&self, make: impl FnOnce(&'a Part<'a>) -> Result<T>) -> Result<Option<T>> {
        self.validation.map(make).transpose().map_err(Error::in_validation)
    }

    /// The features to learn from.
    pub fn plan(&self) -> Result<Cow<'a, [Feature]>> {
        let Self { settings, schema, training, team, .. } = *self;
        let plain = match self.binned {
            Some(binned) => Cow::from(&binned.plan),
            None => features::plan(training.table, schema, &training.labelled.rows, settings.max_bins, team)?.into(),
        };
        Ok(self.derivation.extend(plain))
    }

    /// The bins of the training rows and of any validation rows, by the job's plan.
    pub fn bin(&self, plan: &[Feature]) -> Result<(Columns, Option<Columns>)> {
        let encode = |part: &Part| match self.binned.filter(|_| self.derivation.is_empty()) {
            Some(binned) => binned.select(&part.labelled.rows, self.team),
            None => part.columns(plan, self.schema, self.course.storage, self.team),
        };
        let bins = (encode(self.training)?, self.with_validation(encode)?);
        self.validation.iter().chain([&self.training]).try_for_each(|part| part.table.check_reads()).map(|()| bins)
    }

    /// Makes a model of an outcome, with so many of the run's rounds.
    pub fn model(&self, outcome: Outcome, monitor: &Monitor, rounds: usize) -> Result<Model> {
        let Outcome {
            link,
            mut baseline,
            combination,
            assembly: Assembly { mut members, custom },
            training,
            out_of_bag,
        } = outcome;
        let (Course { wishes, classes, table, .. }, mut bases) = (self.course, Vec::new());
        if let Some(Origin { model: Model { parts: earlier, .. }, own, inherited, .. }) = self.origin {
            (baseline, bases) = (earlier.baseline.clone(), earlier.bases.clone());
            if let Some((before, after)) = earlier.members.as_trees().zip(members.as_trees()) {
                members = Members::joined(&[(before.0, &before.1[..inherited + rounds.min(*own)]), after], self.team)?;
            }
        }
        let goal = self.loss.goal.clone();
        let training = Training {
            method: wishes.method,
            params: self.course.record(self.recorded),
            names: wishes.names.clone(),
            rows: self.training.labelled.total(),
            validation_rows: self.validation.map_or(0, |part| part.labelled.total()),
            held_out: self.holds_out,
            split_by: holdout::shapers(&self.training.labelled, &goal),
            fingerprint: Some(self.course.fingerprint),
            history: monitor.history.clone(),
            standing: matches!(wishes.method, Method::Boosting | Method::AdaBoost).then_some(monitor.standing),
            ..training
        };
        let parts = Parts {
            schema: self.schema.clone(),
            classes: classes.clone(),
            goal,
            link,
            baseline,
            takes_offset: !table.offsets().is_empty(),
            bases,
            combination,
            members,
            calibration: None,
            training,
        };
        let mut model = Model::new(parts, custom);
        model.out_of_bag = out_of_bag;
        Ok(model)
    }
}

/// A model's members, ready to be put in it.
pub struct Assembly {
    pub members: Members,
    pub custom: Vec<Arc<dyn Fitted>>,
}

impl From<Members> for Assembly {
    fn from(members: Members) -> Self {
        Self { members, custom: Vec::new() }
    }
}

pub struct Outcome {
    pub link: Link,
    pub baseline: Vec<f64>,
    pub combination: Combination,
    pub assembly: Assembly,
    /// Whatever of the record is particular to the method.
    pub training: Training,
    pub out_of_bag: Option<Predictions>,
}

impl Outcome {
    /// A sum of members.
    pub fn sum(link: Link, baseline: Vec<f64>, assembly: Assembly) -> Self {
        Self {
            link,
            baseline,
            combination: Combination::Sum,
            assembly,
            training: Training::default(),
            out_of_bag: None,
        }
    }
}
