//! Gradient descent and gradient boosting for tables: fast, accurate untuned, and the same on every CPU.
//!
//! Describe your columns with a [`Table`], which borrows them; train with a [`Learner`], or batch by batch with
//! [`Online`]; predict with the [`Model`]. Text, missing values and dates need no preparation. [`descent`] minimizes
//! any differentiable function.
//!
//! ```
//! use hedgerow::{Column, Dataset, Learner, Method, Model, Params, Table, Task};
//!
//! let heights = [1.6, 1.6, 1.5, 1.8, 1.5, f64::NAN];
//! let colours = ["blue", "green", "blue", "red", "green", "blue"];
//! let table = Table::new([("height", Column::numbers(&heights[..])), ("colour", Column::text(colours.map(Some)))])?;
//! let weights_in_kg = Column::numbers(vec![88, 76, 56, 73, 77, 57]);
//!
//! let params = Params { n_estimators: Some(200), ..Params::default() };
//! let model = Learner::new(Method::Boosting, Task::Regression, params).fit(Dataset::new(&table, &weights_in_kg))?;
//!
//! let served = Model::from_bytes(&model.to_bytes()?)?;
//! assert!((served.predict(&table)?.values[0] - 88.0).abs() < 0.5);
//! # Ok::<(), hedgerow::Error>(())
//! ```
//!
//! For one row at a time, see [`Model::predict_row`]. With `default-features = false`, the crate builds for prediction alone.
//!
//! The library prints nothing and reads no data files. Progress and cancellation are passed in.

// Without the learners, nothing reaches the growers and solvers, and the compiler leaves them out.
#![cfg_attr(not(all(feature = "train", feature = "export")), allow(dead_code, unused_imports))]

pub mod descent;
mod error;
mod explain;
mod features;
mod interop;
#[cfg(not(feature = "kernel-benchmarks"))]
#[allow(unsafe_code)]
mod kernel;
#[cfg(feature = "kernel-benchmarks")]
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod kernel;
#[cfg(feature = "train")]
mod learner;
mod linear;
mod loss;
mod memory;
mod metric;
mod model;
mod params;
mod peers;
pub mod table;
#[allow(unsafe_code)]
mod threads;
mod tree;

pub use error::{Error, Result};
pub use explain::{Cells, Comparison, Dependence, Line, Permutation, TreeText};
#[cfg(feature = "export")]
pub use interop::ExportFormat;
pub use kernel::instruction_set;
#[cfg(feature = "train")]
pub use learner::{
    CrossValidation, Fold, Folds, Learner, Lesson, Online, Progress, RateSchedule, RowNumbers, Vault, WeakLearner,
};
pub use loss::{CustomLoss, Goal, Link, LossName};
pub use memory::afford;
pub use metric::{CustomMetric, Judged, Metric};
pub use model::{
    Batches, Classes, Coefficient, ColumnNames, Dataset, Derived, Estimate, EstimateKind, FORMAT_VERSION, Factor,
    Fitted, History, Ingredient, Model, Node, NodeSplit, OwnedDataset, Predictions, Predictor, Stages, Task, Test,
    Training, Vocabulary, Workspace,
};
pub use params::{
    Algorithm, Bytes, ClassWeight, Distribution, Estimator, Init, Interactions, LineSearch, MaxFeatures, Method,
    Monotonic, Numbers, Params, Preset, Sampling, Schedule, Solver, Spec, Step, Topic, Voting, Weighting,
};
pub use peers::Collective;
pub use table::{Cell, Column, ColumnId, Label, Row, Table};
