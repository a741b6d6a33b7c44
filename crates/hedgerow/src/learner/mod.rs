//! Training: from a dataset and parameters to a model.

mod adaboost;
mod bagging;
mod boosting;
mod bootstrap;
mod emphasis;
mod examples;
mod fit;
mod holdout;
mod job;
mod linear;
mod monitor;
mod online;
mod out_of_bag;
mod preset;
mod running;
mod task;
mod weak;
mod weights;

pub use fit::Learner;
pub use monitor::Progress;
pub use online::Online;
pub use task::Task;
pub use weak::{Lesson, WeakLearner};
