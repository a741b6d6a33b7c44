//! Training: from a dataset and parameters to a model.

mod adaboost;
mod audition;
mod bagging;
mod blend;
mod boosting;
mod bootstrap;
mod checks;
mod cluster;
mod committee;
mod course;
mod cross_validation;
mod derivation;
mod emphasis;
mod examples;
mod fit;
mod footprint;
mod heritage;
mod holdout;
mod ideas;
mod job;
mod linear;
mod monitor;
mod online;
mod origin;
mod out_of_bag;
mod preset;
mod progressive;
mod recipe;
mod run;
mod running;
mod selection;
mod statistic;
mod train;
mod vault;
mod weak;
mod weights;

pub use cluster::RowNumbers;
pub use cross_validation::{CrossValidation, Fold, Folds};
pub use fit::{Learner, RateSchedule};
pub use monitor::Progress;
pub use online::Online;
#[cfg(test)]
pub(crate) use preset::{Situation, settings};
pub use vault::Vault;
pub use weak::{Lesson, WeakLearner};
