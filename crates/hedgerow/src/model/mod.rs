//! What training produces: members that are combined round by round. It predicts, describes itself and is saved.

mod addends;
mod apply;
mod apply_trees;
mod batches;
mod blocks;
mod classes;
mod coefficients;
mod compact;
mod dataset;
mod derived;
mod evaluate;
mod file;
mod intervals;
mod join;
mod leaves;
mod members;
mod migrate;
mod nodes;
mod offsets;
mod owned;
mod predict;
mod prepared;
mod rearrange;
mod row;
mod scores;
mod shared;
mod shorten;
mod task;
mod training;
mod validate;
mod vocabulary;
mod vote;

use std::sync::{Arc, OnceLock};

pub(crate) use addends::{Addend, Collapsed};
pub use batches::Batches;
pub use classes::Classes;
pub(crate) use classes::MAX_CLASSES;
pub use coefficients::{Coefficient, Factor};
pub use dataset::Dataset;
pub(crate) use dataset::Labelled;
pub use derived::Derived;
pub use file::FORMAT_VERSION;
pub(crate) use file::{SIGNATURE, write_whole};
pub use members::Fitted;
pub(crate) use members::{Members, Resumable, Voter};
pub use nodes::{Node, NodeSplit, Test};
pub(crate) use offsets::offsets;
pub use owned::OwnedDataset;
pub use predict::{Predictions, Predictor, Stages};
pub use row::Workspace;
pub(crate) use scores::{Combination, Scores};
use serde::{Deserialize, Serialize};
pub use task::Task;
pub(crate) use training::{Best, Fingerprint, Standing};
pub use training::{ColumnNames, Estimate, EstimateKind, History, Ingredient, Training};
pub(crate) use validate::validate;
pub use vocabulary::Vocabulary;
pub(crate) use vote::Vote;

use crate::Method;
use crate::features::{Feature, Formula};
use crate::linear::Value;
use crate::loss::{Goal, Link};
use crate::table::{Label, Schema};
use crate::tree::{Outline, Tree};

/// A trained model. It holds all that prediction needs, and is safe to share between threads.
pub struct Model {
    pub(crate) parts: Parts,
    /// The members that a user's own weak learner fitted.
    custom: Vec<Arc<dyn Fitted>>,
    pub(crate) out_of_bag: Option<Predictions>,
    prepared: OnceLock<prepared::Prepared>,
    /// One for each tree, from the first explanation on.
    pub(crate) outlines: OnceLock<Vec<Outline>>,
}

/// A model as it is saved.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub schema: Schema,
    pub classes: Option<Classes>,
    pub goal: Goal,
    pub link: Link,
    /// Each output's score before the first round.
    pub baseline: Vec<f64>,
    /// Whether each row's offset is added to that.
    pub takes_offset: bool,
    /// Other models, whose raw scores are added too. They have its columns, and no bases or offsets of their own.
    pub bases: Vec<Base>,
    pub combination: Combination,
    pub members: Members,
    pub calibration: Option<intervals::Calibration>,
    pub training: Training,
}

/// A model that another is built on.
#[derive(Clone, Deserialize)]
#[serde(from = "Parts")]
pub(crate) struct Base(pub Model);

impl Serialize for Base {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.parts.serialize(serializer)
    }
}

impl From<Parts> for Base {
    fn from(parts: Parts) -> Self {
        Self(Model::new(parts, Vec::new()))
    }
}

impl From<Base> for Parts {
    fn from(Base(model): Base) -> Self {
        model.parts
    }
}

impl Parts {
    /// A model that predicts likewise from other members, and has no record of its training.
    pub fn with_members(&self, members: Members) -> Self {
        Self {
            schema: self.schema.clone(),
            classes: self.classes.clone(),
            goal: self.goal.clone(),
            baseline: self.baseline.clone(),
            bases: self.bases.clone(),
            combination: self.combination.clone(),
            members,
            calibration: None,
            training: Training::default(),
            ..*self
        }
    }

    /// The classes that a member tells apart. Gradient boosting's members predict numbers, whatever the task.
    fn member_classes(&self) -> usize {
        self.classes.as_ref().filter(|_| self.training.method != Method::Boosting).map_or(0, |classes| classes.len())
    }
}

impl Model {
    pub(crate) fn new(parts: Parts, custom: Vec<Arc<dyn Fitted>>) -> Self {
        Self { parts, custom, out_of_bag: None, prepared: OnceLock::new(), outlines: OnceLock::new() }
    }

    /// The columns that the model was trained on.
    pub fn schema(&self) -> &Schema {
        &self.parts.schema
    }

    /// For each column, the levels that the model knows. `None` is the missing level.
    pub fn levels(&self) -> Vec<Vec<Option<&str>>> {
        let mut by_column = vec![Vec::new(); self.schema().fields().len()];
        for feature in self.features() {
            by_column[feature.column].extend(feature.levels().map(|(level, _)| level));
            for (column, levels) in feature.columns().zip(feature.formula.iter().flat_map(Formula::levels).flatten()) {
                by_column[column].extend(levels.iter().map(Option::as_deref));
            }
        }
        if let Members::Linear { terms, .. } = &self.parts.members {
            for term in terms {
                if let Value::Level(level) = &term.value {
                    by_column[term.column].push(level.as_deref());
                }
            }
        }
        for levels in &mut by_column {
            let mut seen = foldhash::HashSet::default();
            levels.retain(|&level| seen.insert(level));
        }
        by_column
    }

    /// The classes, if the model is a classifier.
    pub fn classes(&self) -> Option<&Classes> {
        self.parts.classes.as_ref()
    }

    /// What its predictions stand for.
    pub fn goal(&self) -> &Goal {
        &self.parts.goal
    }

    /// The task that it was trained for.
    pub fn task(&self) -> Task {
        match self.goal() {
            Goal::Class | Goal::Labels => Task::Classification,
            Goal::Order => Task::Ranking,
            _ => Task::Regression,
        }
    }

    /// The number of targets that it was trained on.
    pub fn targets(&self) -> usize {
        self.goal().targets(self.baseline().len())
    }

    /// What each of a row's predictions is of: a class, a quantile or a target. Targets without names are numbered.
    pub fn prediction_names(&self) -> Vec<String> {
        let target = |at: usize| self.training().names.targets.get(at).cloned().unwrap_or_else(|| at.to_string());
        match (self.goal(), self.classes()) {
            (_, Some(classes)) => classes.iter().map(Label::to_string).collect(),
            (Goal::Quantiles(levels), _) if levels.len() > 1 => levels.iter().map(f64::to_string).collect(),
            _ => (0..self.baseline().len()).map(target).collect(),
        }
    }

    /// Whether a table must have [offsets](crate::Table::with_offsets) to be predicted.
    pub fn takes_offset(&self) -> bool {
        self.parts.takes_offset
    }

    /// The number of rounds that the model kept. A linear model has one.
    pub fn rounds(&self) -> usize {
        self.parts.members.rounds()
    }

    /// Each output's raw score before the first round.
    pub fn baseline(&self) -> &[f64] {
        &self.parts.baseline
    }

    /// How the model was trained.
    pub fn training(&self) -> &Training {
        &self.parts.training
    }

    /// The members that a user's own weak learner fitted, in order.
    pub fn custom_members(&self) -> &[Arc<dyn Fitted>] {
        &self.custom
    }

    /// Straight after bagging, each training row's prediction by the members that did not learn from it, or NaN if
    /// there were none. The model gives them up, and does not save them.
    pub fn take_out_of_bag(&mut self) -> Option<Predictions> {
        self.out_of_bag.take()
    }

    /// The models that it is built on, and then itself.
    pub(crate) fn layers(&self) -> impl Iterator<Item = &Self> {
        self.parts.bases.iter().map(|base| &base.0).chain([self])
    }

    pub(crate) fn features(&self) -> &[Feature] {
        self.parts.members.as_trees().unwrap_or_default().0
    }

    pub(crate) fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.parts.members.as_trees().unwrap_or_default().1.iter().flatten()
    }
}

impl Clone for Model {
    fn clone(&self) -> Self {
        Self { out_of_bag: self.out_of_bag.clone(), ..Self::new(self.parts.clone(), self.custom.clone()) }
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (method, columns) = (self.training().method, self.schema().fields().len());
        formatter
            .debug_struct("Model")
            .field("method", &method)
            .field("columns", &columns)
            .field("rounds", &self.rounds())
            .finish_non_exhaustive()
    }
}
