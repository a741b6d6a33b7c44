//! Training: from a dataset and parameters to a model.

mod boosting;
mod examples;
mod gradient_boosting;
mod holdout;
mod monitor;
mod preset;
mod task;
mod weak;
mod weights;

pub use gradient_boosting::GradientBoosting;
pub use monitor::Progress;
pub use task::Task;
