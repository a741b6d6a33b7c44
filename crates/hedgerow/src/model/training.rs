//! The record of how a model was trained.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Labelled;
use crate::kernel::random::Key;
use crate::threads::Team;
use crate::{Method, Metric, Params, Result};

/// How a model was trained, and how well it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Training {
    /// The way of learning.
    pub method: Method,
    /// The library that trained it, if that was another.
    pub library: Option<String>,
    /// Every parameter that bears on the model, with what the preset chose filled in.
    pub params: Map<String, Value>,
    /// What the targets and the like were called.
    pub names: ColumnNames,
    /// The rows that it learned from.
    pub rows: usize,
    /// The rows that it was validated on.
    pub validation_rows: usize,
    /// Whether those were held out of the training table, rather than given.
    pub held_out: bool,
    /// What shaped that split, or an estimate's: any of "time", "groups" and "queries".
    pub split_by: Vec<String>,
    /// The model's scores on them. Early stopping chose its round on the same rows, so they flatter it a little.
    pub validation: Vec<(Metric, f64)>,
    /// The scores after each round, those that early stopping went on to drop included.
    pub history: History,
    /// How well it does on rows that it has not seen, judged without validation rows.
    pub estimate: Option<Estimate>,
    /// In AdaBoost and bagging, how much each member counts.
    pub estimator_weights: Vec<f64>,
    /// In AdaBoost, each member's weighted error. In bagging, its mean squared error out of bag, if that was measured.
    pub estimator_errors: Vec<f64>,
    /// Whether a linear model's solver ran out of steps before it reached the tolerance.
    pub out_of_steps: bool,
    /// The recipes that the model is a blend of, if any. The rest of the record is of the first, which weighs most.
    pub blend: Vec<Ingredient>,
    pub(crate) standing: Option<Standing>,
    pub(crate) fingerprint: Option<Fingerprint>,
}

impl Training {
    /// The number of folds that the model is the average of, which is 1 if it is no such average.
    pub fn averaged_folds(&self) -> usize {
        self.params.get("averaged_folds").and_then(Value::as_u64).map_or(1, |folds| folds as usize)
    }

    /// Whether each round has the trees of several folds, one fold after another.
    pub(crate) fn has_own_folds(&self) -> bool {
        self.averaged_folds() > 1 && self.blend.is_empty()
    }

    /// Some of the recorded parameters, as they would be set.
    pub(crate) fn recorded(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Params> {
        let mut params = Params::default();
        self.params.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(name, value)| params.set(name, value))?;
        Ok(params)
    }
}

/// One of the recipes of a blend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ingredient {
    /// Its share of the raw scores.
    pub weight: f64,
    /// The parameters in which it differs from the first.
    pub params: Map<String, Value>,
    /// The formulas that its trees split on.
    pub derived_features: Vec<String>,
}

/// The names of the columns that were not learned from, where they had any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnNames {
    /// Those of the targets.
    pub targets: Vec<String>,
    /// Those of the offsets.
    pub offsets: Vec<String>,
    /// That of the query ids.
    pub queries: Option<String>,
}

/// Tells whether some rows are those that a model was given, held out or not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub rows: usize,
    /// Of their first targets, in order.
    pub hash: u64,
    /// Of their groups and queries, or 0.
    #[serde(default)]
    pub units: u64,
}

impl Fingerprint {
    /// Of the first so many rows.
    pub fn of(all: &Labelled, rows: usize, team: &Team) -> Result<Self> {
        let key = |row: usize, number: usize| {
            if number < rows { Key(all.targets[row].to_bits()).child(number) } else { Key(0) }
        };
        Ok(Self { rows, hash: hash_rows(all, key, team)?, units: 0 })
    }

    pub fn with_units(self, all: &Labelled, team: &Team) -> Result<Self> {
        if all.groups.is_none() && all.runs.is_none() {
            return Ok(self);
        }
        let unit = |row: usize, number: usize| {
            let group = all.groups.as_ref().map_or(0, |groups| groups[row] as usize);
            Key(number as u64).child(group).child(all.runs.as_ref().map_or(0, |runs| runs.key_of(row)))
        };
        Ok(Self { units: hash_rows(all, unit, team)?, ..self })
    }
}

/// Hashes each row's position and number. It is the same on any number of threads and processes.
fn hash_rows(all: &Labelled, key: impl Fn(usize, usize) -> Key + Sync, team: &Team) -> Result<u64> {
    let parts =
        team.map_rows(all.len(), |rows| rows.map(|row| key(row, all.rows.number(row)).0).fold(0, u64::wrapping_add))?;
    all.rows.peers().combine(parts.into_iter().fold(0, u64::wrapping_add), u64::wrapping_add)
}

/// Where a run of rounds stood at its end, so that it can be taken up again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    /// The model's rounds that came from an `init`. All other counts start after them.
    pub inherited: usize,
    /// The rounds that were run.
    pub rounds: usize,
    pub best: Option<Best>,
    /// What an adaptive schedule has cut the rate to, and after which round.
    pub rate_share: f64,
    pub last_cut: usize,
}

impl Standing {
    pub fn is_sound(&self) -> bool {
        (0.0..=1.0).contains(&self.rate_share)
            && self.last_cut <= self.rounds
            && self.best.is_none_or(|best| best.round <= self.rounds)
    }
}

impl Default for Standing {
    fn default() -> Self {
        Self { inherited: 0, rounds: 0, best: None, rate_share: 1.0, last_cut: 0 }
    }
}

/// The round that early stopping would keep.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Best {
    /// The score, negated if higher is better.
    pub score: f64,
    pub loss: f64,
    pub round: usize,
}

/// Scores on training rows, each predicted by a model that had not learned from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// Which model that was.
    pub kind: EstimateKind,
    /// The number of rows.
    pub rows: usize,
    /// The scores.
    pub scores: Vec<(Metric, f64)>,
}

/// How an [`Estimate`] was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EstimateKind {
    /// Each row was predicted by the bagged members that left it out.
    OutOfBag,
    /// A trial model was fitted with some rows held out.
    Trial,
    /// Rows near the end of a stream were each predicted before they were learned from.
    Progressive,
}

/// Scores round by round. A series that was not measured is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The mean loss of the training rows. For a linear model it includes the penalties, and for an AdaBoost classifier
    /// it is the share of the weight that is misclassified.
    pub training_loss: Vec<f64>,
    /// The mean loss of the validation rows.
    pub validation_loss: Vec<f64>,
    /// The validation rows' value of the `scoring` metric.
    pub validation_score: Vec<f64>,
    /// The training rows' value of it, where there are no validation rows.
    pub training_score: Vec<f64>,
    /// The learning rate, if it had a schedule.
    pub learning_rate: Vec<f64>,
}

impl History {
    /// The rate of one of so many rounds, if it was noted. A history may cover only the last rounds.
    pub(crate) fn rate_of(&self, round: usize, rounds: usize) -> Option<f64> {
        self.learning_rate.iter().nth_back(rounds.checked_sub(round + 1)?).copied()
    }

    pub(crate) fn without_last(&self, rounds: usize) -> Self {
        let cut = |series: &[f64]| series[..series.len().saturating_sub(rounds)].to_vec();
        Self {
            training_loss: cut(&self.training_loss),
            validation_loss: cut(&self.validation_loss),
            validation_score: cut(&self.validation_score),
            training_score: cut(&self.training_score),
            learning_rate: cut(&self.learning_rate),
        }
    }
}
