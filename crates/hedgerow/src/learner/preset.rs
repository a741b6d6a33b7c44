//! What the presets choose for the parameters left at "auto".

use super::Task;
use crate::params::Choices;
use crate::{LossName, MaxFeatures, Params, Preset};

/// With fewer rows than this, those held out would be missed more than they help.
const FEWEST_ROWS_TO_HOLD_OUT: usize = 100;

pub fn choices(params: &Params, task: Task, rows: usize, has_validation: bool) -> Choices {
    let plain = Choices {
        loss: if task == Task::Regression { LossName::SquaredError } else { LossName::LogLoss },
        n_estimators: 100,
        learning_rate: 0.1,
        max_leaf_nodes: 31,
        // Twenty rows a leaf would leave a small table nothing to split.
        min_samples_leaf: (rows / 20).clamp(1, 20),
        l2_regularization: 1.0,
        subsample: 1.0,
        max_features: MaxFeatures::Share(1.0),
        early_stopping: false,
        validation_fraction: 0.1,
        n_iter_no_change: 10,
    };
    if params.preset == Preset::Plain {
        return plain;
    }
    let enough_rows = rows >= FEWEST_ROWS_TO_HOLD_OUT;
    let early_stopping = params.early_stopping.unwrap_or(has_validation || enough_rows);
    Choices {
        n_estimators: if early_stopping { 2000 } else { 100 },
        learning_rate: if early_stopping { 0.07 } else { 0.1 },
        min_samples_leaf: (rows / 100).clamp(1, 20),
        subsample: if enough_rows { 0.8 } else { 1.0 },
        max_features: MaxFeatures::Share(if enough_rows { 0.5 } else { 1.0 }),
        early_stopping,
        // A few thousand rows show when to stop; more are better spent on learning.
        validation_fraction: (2000.0 / rows as f64).clamp(0.1, 0.2),
        n_iter_no_change: 40,
        ..plain
    }
}
