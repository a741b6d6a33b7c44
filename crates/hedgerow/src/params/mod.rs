//! Every parameter, declared once. Flags, Python signatures and the reference page are made from this list.

mod declare;
mod scope;
mod spelling;
mod types;

use std::path::PathBuf;

use declare::{Domain, parameters};
pub use declare::{Spec, Topic};
pub(crate) use scope::Base;
pub use scope::Method;
use serde_json::{Map, Value};
pub use types::{
    Algorithm, Bytes, ClassWeight, Distribution, Estimator, Init, Interactions, LineSearch, MaxFeatures, Monotonic,
    Numbers, Preset, Sampling, Schedule, Solver, Step, Voting, Weighting,
};

use crate::{ColumnId, Error, LossName, Metric, Result};

/// The largest count. No table has the rows for a tree to reach it.
pub(crate) const UNLIMITED: usize = 1_000_000_000;

/// The learning rate of a linear model that finds its own steps.
pub(crate) const NO_RATE: f64 = 0.0;

/// The L2 penalty of a linear regression that decides term by term.
pub(crate) const RIDGE_AS_NEEDED: f64 = -1.0;

const COUNT: Domain<usize> =
    Domain::of("a whole number from 1 to 1,000,000,000", |count| (1..=UNLIMITED).contains(count));
const NOT_NEGATIVE: Domain<f64> = Domain::of("a number, 0 or more", |x| (0.0..f64::INFINITY).contains(x));
const POSITIVE: Domain<f64> = Domain::of("a number above 0", |x| (1e-200..1e200).contains(x));
const BOOLEAN: Domain<bool> = Domain::any("true or false");

parameters! {
    by_preset {
        /// The loss to minimize. By default it is "squared_error" for numbers, "log_loss" for classes and "lambdamart"
        /// for ranking. AdaBoost.R2 judges errors as "linear", "square" or "exponential". Python also takes an object
        /// with a value and a gradient.
        loss: LossName, Objective, IN_STEPS, Domain::any(LossName::EXPECTED);
        /// The quantile that the "quantile" loss predicts, or several. By default it is 0.5.
        quantile: Numbers, Objective, ANY_LOSS,
            Domain::of("a number between 0 and 1, or a list of them in ascending order", |Numbers(levels)| {
            levels.is_sorted_by(|a, b| a < b) && levels.first() > Some(&0.0) && levels.last() < Some(&1.0)
        });
        /// The power of the mean that the variance grows as, for the "tweedie" loss. By default it is 1.5.
        power: f64, Objective, ANY_LOSS, Domain::of("a number from 1 to 2", |x| (1.0..=2.0).contains(x));
        /// The residual at which the "huber" loss turns from squared to absolute. By default it is half the target's
        /// median absolute deviation. A linear model rounds the corner of "absolute_error" and "quantile" over a
        /// hundredth of it.
        huber_delta: f64, Objective, ANY_LOSS, POSITIVE;
        /// How strongly the "focal" loss discounts rows that are already right. By default it is 2.
        focal_gamma: f64, Objective, ANY_LOSS, Domain::of("a number from 0 to 100", |x| (0.0..=100.0).contains(x));
        /// The noise on the logarithm of the time, for the "aft" loss. By default it is "normal".
        aft_distribution: Distribution, Objective, ANY_LOSS, Domain::any("\"normal\", \"logistic\" or \"extreme\"");
        /// The scale of that noise. By default it is 1.
        aft_scale: f64, Objective, ANY_LOSS, Domain::of("a number from 0.001 to 1,000", |x| (1e-3..=1e3).contains(x));
        /// The ranks at the head of each query that the "lambdamart" loss cares for. By default it is 30.
        top_k: usize, Objective, BOOSTING, COUNT;
        /// Whether to find the step with the least training loss, before it is shrunk: one length a "round" (which
        /// true also means), or a value for each "leaf". By default it is "leaf" where the loss has no hessian,
        /// or its gradients no scale.
        line_search: LineSearch, Steps, BOOSTING, Domain::any("\"round\", \"leaf\", true or false");
        /// The weak learner that the members are. Python also takes a scikit-learn estimator.
        estimator: Estimator, Steps, ANY_MEMBER, Domain::any("\"tree\", \"stump\" or \"linear\"");
        /// The most rounds. A round adds one member; in gradient boosting, one for each averaged fold and,
        /// without vector leaves, each raw score.
        n_estimators: usize, Steps, ENSEMBLES, COUNT;
        /// The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for
        /// the "gd" and "sgd" solvers, which otherwise find their own steps. For gradient boosting, Python also takes a
        /// list of rates or a function of the round, counting from 0.
        learning_rate: f64, Steps, IN_STEPS, Domain::of("a number above 0, at most 1,000,000", |&x| x > 0.0 && x <= 1e6);
        /// The most leaves in a tree. The leaf whose split gains most is split first.
        max_leaf_nodes: usize, Trees, TREES,
            Domain::of("a whole number, 2 or more", |count| (2..=UNLIMITED).contains(count)).or_null(|| UNLIMITED);
        /// Whether one tree a round serves all the classes, targets or quantiles, with a value for each in every leaf.
        vector_leaves: bool, Trees, BOOSTED_TREES, BOOLEAN;
        /// The most splits between the root and a leaf.
        max_depth: usize, Trees, TREES, COUNT.or_null(|| UNLIMITED);
        /// The fewest training rows in a leaf, whatever their weights.
        min_samples_leaf: usize, Trees, TREES, COUNT;
        /// The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        l2_regularization: f64, Trees, PENALIZED, NOT_NEGATIVE;
        /// The share of rows that each member learns from. Each row is drawn on its own.
        subsample: f64, Sampling, SAMPLED, Domain::of("a number above 0, at most 1", |&x| x > 0.0 && x <= 1.0);
        /// How `subsample` draws rows. "gradient" favours the rows that the model gets most wrong, and reweighs the
        /// sample so that its sums stay unbiased. If `subsample` is set, it is by default "uniform".
        sampling: Sampling, Sampling, BOOSTED_TREES, Domain::any("\"uniform\" or \"gradient\"");
        /// The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        max_features: MaxFeatures, Sampling, TREES, Domain::of(
            "a share above 0 and at most 1, a whole number above 0, \"sqrt\" or \"log2\"",
            MaxFeatures::is_valid,
        ).or_null(|| MaxFeatures::Share(1.0));
        /// Whether to predict and score each training row by the members that did not learn from it.
        oob_score: bool, Sampling, BAGGING, BOOLEAN;
        /// Whether to stop once the validation score stops improving, and keep the best round. Without validation
        /// data, some of the training rows are held out.
        early_stopping: bool, Stopping, IN_ROUNDS, BOOLEAN;
        /// The share of rows held out for early stopping: by time, group or query if those are given, and class by class.
        /// At 0 (or Python's None), gradient boosting watches the training rows instead.
        validation_fraction: f64, Stopping, IN_ROUNDS,
            Domain::of("a number from 0 up to 1", |x| (0.0..1.0).contains(x)).or_null(|| 0.0);
        /// The number of models that are averaged. Each learns from all but one fold of the rows, they take their rounds
        /// together, and early stopping watches every row through the model that has not seen it. At 1 there is one model.
        averaged_folds: usize, Stopping, BOOSTED_TREES, Domain::of("a whole number from 1 to 100", |folds| (1..=100).contains(folds));
        /// Whether to try features that are worked out from the columns, such as ratios, parts of dates and the target's
        /// mean by level, and keep those that help on rows that are held out.
        derived_features: bool, Columns, BOOSTED_TREES, BOOLEAN;
        /// The rounds without improvement after which early stopping stops.
        n_iter_no_change: usize, Stopping, IN_ROUNDS, COUNT;
        /// The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
        /// scores are within about this share of their error from the optimum's.
        tol: f64, Stopping, IN_STEPS, NOT_NEGATIVE;
        /// The most steps of a linear model's solver. For "sgd", it is the most passes over the rows.
        max_iter: usize, Descent, LINEAR, COUNT;
    }
    fixed {
        /// Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims
        /// at a low loss without tuning; "best" blends several recipes, in up to ten times the time. What the last two choose
        /// may improve from release to release.
        preset: Preset = Preset::Auto, Running, BOOSTING, Domain::any("\"auto\", \"best\" or \"plain\"");
        /// What the members are fitted to. "newton" weighs the loss's gradient by its hessian, and "gradient" takes the
        /// gradient alone: the pseudo-residuals.
        step: Step = Step::Newton, Steps, BOOSTING, Domain::any("\"newton\" or \"gradient\"");
        /// How the learning rate changes. "linear" and "cosine" take it to zero over `n_estimators` rounds, and
        /// "adaptive" halves it whenever the validation score stalls.
        schedule: Schedule = Schedule::Constant, Steps, BOOSTING,
            Domain::any("\"constant\", \"linear\", \"cosine\" or \"adaptive\"");
        /// The raw score before the first round. "best" is the constant with the least loss. Python also takes a model
        /// to go on from.
        init: Init = Init::Best, Objective, BOOSTING, Domain::of("\"best\", \"zero\", a number, or one for each output", |init| {
            !matches!(init, Init::Constant(Numbers(scores)) if scores.iter().any(|score| !(-1e100..=1e100).contains(score)))
        }).or_null(|| Init::Best);
        /// For each column, 1 if predictions may only rise with it, -1 if they may only fall, and otherwise 0.
        monotonic_cst: Option<Monotonic> = None, Trees, BOOSTED_TREES, Domain::of(
            "a list of 1, 0 or -1 for every column, or a mapping to those from names or positions",
            |signs: &Option<Monotonic>| signs.as_ref().is_none_or(Monotonic::is_valid),
        );
        /// The groups of columns that may be combined on one path through a tree. Columns that are not listed make one
        /// more group.
        interaction_cst: Option<Interactions> = None, Trees, BOOSTED_TREES,
            Domain::any("a list of lists of column names or positions, \"pairwise\" or \"no_interactions\"");
        /// How an AdaBoost classifier's members vote. "discrete" (SAMME) is for one class, and "real" by
        /// log-probabilities.
        algorithm: Algorithm = Algorithm::Discrete, Steps, ADABOOST, Domain::any("\"discrete\" or \"real\"");
        /// Whether rows are drawn with replacement.
        bootstrap: bool = true, Sampling, BAGGING, BOOLEAN;
        /// How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
        /// likeliest classes.
        voting: Voting = Voting::Soft, Steps, BAGGING, Domain::any("\"soft\" or \"hard\"");
        /// How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it
        /// did not learn from.
        estimator_weighting: Weighting = Weighting::Uniform, Steps, BAGGING, Domain::any("\"uniform\" or \"out_of_bag\"");
        /// How a linear model is fitted. "gd" is full-batch gradient descent, "sgd" takes mini-batches, and "auto"
        /// reaches the optimum soonest.
        solver: Solver = Solver::Auto, Descent, LINEAR, Domain::any("\"auto\", \"gd\" or \"sgd\"");
        /// The rows in a mini-batch. By default it grows from 1 to 256 as rows are seen.
        batch_size: Option<usize> = None, Descent, LINEAR, Domain::of("a whole number above 0", |&rows| rows != Some(0));
        /// The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
        /// leaves; elsewhere it is the fall in the sum of squared errors.
        min_split_gain: f64 = 0.0, Trees, TREES, NOT_NEGATIVE;
        /// The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        l1_regularization: f64 = 0.0, Trees, PENALIZED, NOT_NEGATIVE;
        /// The most bins that a column of numbers is cut into. Missing values have a bin besides.
        max_bins: usize = 255, Columns, TREES, Domain::of("a whole number from 2 to 255", |bins| (2..=255).contains(bins));
        /// Columns of numbers to treat as categories. Columns of text or categories always are.
        categorical_features: Option<Vec<ColumnId>> = None, Columns, BUILT_IN,
            Domain::any("a list of column names or positions");
        /// Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        class_weight: Option<ClassWeight> = None, Objective, CLASS_WEIGHTED, Domain::of(
            "\"balanced\", or a mapping from labels to weights of 0 or more",
            |weights: &Option<ClassWeight>| weights.as_ref().is_none_or(ClassWeight::is_valid),
        );
        /// The metric that early stopping watches. By default it is the loss. Python also takes a function, or any of
        /// scikit-learn's scorers.
        scoring: Option<Metric> = None, Stopping, IN_ROUNDS, Domain::any(Metric::EXPECTED);
        /// The seconds after which no more rounds are started.
        max_time: Option<f64> = None, Stopping, IN_ROUNDS,
            Domain::of("a number above 0", |seconds: &Option<f64>| seconds.is_none_or(|seconds| seconds > 0.0));
        /// A file that training saves its progress to. If it exists, training goes on from it.
        checkpoint: Option<PathBuf> = None, Running, BOOSTED_TREES, Domain::any("a path");
        /// The rounds between checkpoints. By default one is saved every second or so, if that takes little time.
        checkpoint_every: Option<usize> = None, Running, BOOSTED_TREES,
            Domain::of("a whole number above 0", |&rounds| rounds != Some(0));
        /// The memory that training may take. Bins that would not fit are kept in a temporary file. It does not change
        /// the model.
        memory_limit: Option<Bytes> = None, Running, BOOSTED_TREES,
            Domain::of("a size such as \"2GB\" or \"500MiB\", or a number of bytes", |&limit| limit != Some(Bytes(0)));
        /// The seed of all sampling. By default it is 0, so that runs repeat.
        random_state: Option<u64> = None, Sampling, ALL, Domain::any("a whole number, 0 or more");
        /// The number of threads. By default, or at -1, it is every core that the process may use. It does not
        /// change the model.
        n_jobs: Option<i32> = None, Running, ALL,
            Domain::of("a whole number from 1 to 1,024, or -1", |jobs| matches!(jobs, None | Some(-1 | 1..=1024)));
        /// Has Python and the command print the progress every so many rounds, on standard error. The Rust library
        /// itself prints nothing.
        verbose: usize = 0, Running, ALL, Domain::any("a whole number, 0 or more");
    }
}

/// The parameters that belong to one loss.
pub(crate) const TUNINGS: [(&str, LossName); 7] = [
    ("quantile", LossName::Quantile),
    ("power", LossName::Tweedie),
    ("huber_delta", LossName::Huber),
    ("focal_gamma", LossName::Focal),
    ("aft_distribution", LossName::Aft),
    ("aft_scale", LossName::Aft),
    ("top_k", LossName::Lambdamart),
];

impl Params {
    /// The loss that is named, or else the one whose own parameter is set.
    pub fn asked_loss(&self) -> Option<LossName> {
        self.loss.or_else(|| TUNINGS.iter().find(|(name, _)| self.is_set(name)).map(|&(_, loss)| loss))
    }

    /// Whether a parameter differs from its default.
    pub(crate) fn is_set(&self, name: &str) -> bool {
        SCOPES.iter().zip(self.changed()).any(|(&(other, _), changed)| changed && other == name)
    }

    /// The number of threads that `n_jobs` comes to on this machine.
    pub fn threads(&self) -> usize {
        crate::threads::count(self.n_jobs.and_then(|jobs| usize::try_from(jobs.min(1024)).ok()))
    }

    /// Fails unless a method has a parameter of this name. The error gives our name for it, if there is one.
    pub fn check_name(name: &str, method: Method) -> Result<()> {
        match Self::specs().into_iter().find(|spec| spec.name == name) {
            Some(spec) if spec.methods.contains(&method) => Ok(()),
            Some(spec) => Err(spelling::misplaced(spec.name, method)),
            None => Err(spelling::unknown(name, Some(method))),
        }
    }

    /// Fails if a parameter is set that a method never reads.
    pub fn check_for(&self, method: Method) -> Result<()> {
        SCOPES
            .iter()
            .zip(self.changed())
            .filter(|&(_, changed)| changed)
            .try_for_each(|((name, _), _)| Self::check_name(name, method))
    }

    /// Fails if a parameter is set that would have no effect.
    pub(crate) fn check_scope(&self, method: Method, base: Base) -> Result<()> {
        let unread = SCOPES.iter().zip(self.changed()).find(|&((_, reads), changed)| changed && !reads(method, base));
        let Some((&(name, _), _)) = unread else { return Ok(()) };
        Self::check_name(name, method)?;
        let members = match base {
            Base::Trees => "trees",
            Base::Linear => "linear models",
            Base::Custom => "your own estimator",
        };
        Err(Error::parameter(name, format!("does not apply to {method} with {members}")))
    }
}

impl Settings {
    /// A linear model's learning rate, if the user fixed one.
    pub fn fixed_rate(&self) -> Option<f64> {
        Some(self.learning_rate).filter(|&rate| rate != NO_RATE)
    }

    /// Whether a parameter matters under the loss.
    pub fn is_read_by_loss(&self, name: &str, method: Method) -> bool {
        let is_rounded = method == Method::Linear && matches!(self.loss, LossName::AbsoluteError | LossName::Quantile);
        TUNINGS.iter().all(|&(tuning, loss)| tuning != name || loss == self.loss)
            || (name == "huber_delta" && is_rounded)
    }

    /// The parameters that a model remembers: all those that could have changed it.
    pub fn record(&self, method: Method, base: Base) -> Map<String, Value> {
        let values = serde_json::json!(self);
        let entry = |&(name, reads): &(&str, scope::Scope)| match name {
            _ if !reads(method, base) => None,
            "n_jobs" | "verbose" | "checkpoint" | "checkpoint_every" | "memory_limit" => None,
            _ if !self.is_read_by_loss(name, method) => None,
            "estimator" if base == Base::Custom => None,
            "learning_rate" if self.fixed_rate().is_none() => Some((name.to_owned(), "auto".into())),
            "l2_regularization" if self.l2_regularization == RIDGE_AS_NEEDED => Some((name.to_owned(), "auto".into())),
            "validation_fraction" if self.averaged_folds > 1 => Some((name.to_owned(), "auto".into())),
            "max_depth" | "max_leaf_nodes" if values[name] == UNLIMITED => Some((name.to_owned(), Value::Null)),
            _ => Some((name.to_owned(), values[name].clone())),
        };
        SCOPES.iter().filter_map(entry).collect()
    }
}
