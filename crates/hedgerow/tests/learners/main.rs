//! The learners through the crate's public interface.

mod invariance;
mod model_file;
mod naive;
mod scale;
mod serving;
mod tables;
mod weak_learner;
