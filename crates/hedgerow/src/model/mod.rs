//! What training produces: a sum of trees that predicts, describes itself and is saved.

mod compact;
mod file;
mod nodes;
mod predict;
mod targets;
mod training;
mod validate;

use std::sync::OnceLock;

pub use file::FORMAT_VERSION;
pub use nodes::{Node, NodeSplit, Test};
pub use predict::{Predictions, Predictor};
use serde::{Deserialize, Serialize};
pub(crate) use targets::Labelled;
pub use targets::{Classes, Dataset, Label};
pub use training::{History, Training};

use crate::features::{Binning, Codebook, Feature};
use crate::loss::Link;
use crate::table::Schema;
use crate::tree::Tree;

/// A trained model. It holds all that prediction needs, and is safe to share between threads.
pub struct Model {
    parts: Parts,
    codebook: OnceLock<Codebook>,
}

/// A model as it is saved.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub schema: Schema,
    pub classes: Option<Classes>,
    pub link: Link,
    /// Each output's score before the first tree.
    pub baseline: Vec<f64>,
    pub features: Vec<Feature>,
    /// The trees of each round of boosting.
    pub rounds: Vec<Vec<Tree>>,
    pub training: Training,
}

impl Model {
    fn new(parts: Parts) -> Self {
        Self { parts, codebook: OnceLock::new() }
    }

    /// A model that keeps only the columns and cuts that its trees use.
    pub(crate) fn compacted(mut parts: Parts) -> Self {
        compact::compact(&mut parts);
        Self::new(parts)
    }

    /// The columns that the model was trained on.
    pub fn schema(&self) -> &Schema {
        &self.parts.schema
    }

    /// The levels of a column that the model knows. `None` is the missing level.
    pub fn levels(&self, column: usize) -> impl Iterator<Item = Option<&str>> {
        let first = self.parts.features.partition_point(|feature| feature.column < column);
        let features = self.parts.features[first..].iter().take_while(move |feature| feature.column == column);
        let levels = features.filter_map(|feature| match &feature.binning {
            Binning::Levels(levels) => Some(levels),
            Binning::Cuts(_) => None,
        });
        levels.flatten().map(Option::as_deref)
    }

    /// The classes, if the model is a classifier.
    pub fn classes(&self) -> Option<&Classes> {
        self.parts.classes.as_ref()
    }

    /// The number of rounds of boosting that the model kept.
    pub fn rounds(&self) -> usize {
        self.parts.rounds.len()
    }

    /// Each output's raw score before the first tree.
    pub fn baseline(&self) -> &[f64] {
        &self.parts.baseline
    }

    /// How the model was trained.
    pub fn training(&self) -> &Training {
        &self.parts.training
    }

    pub(crate) fn training_mut(&mut self) -> &mut Training {
        &mut self.parts.training
    }

    /// Each column's share of the gain of all splits. All are zero if there is no split.
    pub fn importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.schema().fields().len()];
        for (split, gain) in self.trees().flat_map(|tree| tree.splits.iter().zip(&tree.gains)) {
            gains[self.parts.features[split.feature as usize].column] += gain;
        }
        let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        gains.into_iter().map(|gain| gain / total).collect()
    }

    fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.parts.rounds.iter().flatten()
    }
}

impl Clone for Model {
    fn clone(&self) -> Self {
        Self::new(self.parts.clone())
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (columns, trees) = (self.schema().fields().len(), self.trees().count());
        formatter.debug_struct("Model").field("columns", &columns).field("trees", &trees).finish_non_exhaustive()
    }
}
