//! Every parameter, declared once. Flags, Python signatures and the reference page are made from this list.

mod declare;
mod scope;
mod spelling;
mod types;

pub use declare::Spec;
use declare::{Domain, parameters};
pub(crate) use scope::Base;
pub use scope::Method;
use serde_json::{Map, Value};
pub use types::{
    Algorithm, ClassWeight, ColumnId, Estimator, LossName, MaxFeatures, Preset, Sampling, Solver, Voting, Weighting,
};

use crate::{Error, Metric, Result};

/// The largest count. No table has the rows for a tree to reach it.
pub(crate) const UNLIMITED: usize = 1_000_000_000;

/// The learning rate of a linear model that finds its own steps.
pub(crate) const NO_RATE: f64 = 0.0;

/// The L2 penalty of a linear regression that decides term by term.
pub(crate) const RIDGE_AS_NEEDED: f64 = -1.0;

const COUNT: Domain<usize> =
    Domain::of("a whole number from 1 to 1,000,000,000", |count| (1..=UNLIMITED).contains(count));
const NOT_NEGATIVE: Domain<f64> = Domain::of("a number, 0 or more", |x| (0.0..f64::INFINITY).contains(x));
const BOOLEAN: Domain<bool> = Domain::any("true or false");

parameters! {
    by_preset {
        /// The loss to minimize. It is "squared_error" for regression, and "log_loss" or (for two classes)
        /// "exponential" for classification. AdaBoost.R2 judges errors as "linear", "square" or "exponential".
        loss: LossName, IN_STEPS,
            Domain::any("\"squared_error\", \"log_loss\", \"exponential\", \"linear\" or \"square\"");
        /// The weak learner that the members are. Python also takes a scikit-learn estimator.
        estimator: Estimator, ANY_MEMBER, Domain::any("\"tree\", \"stump\" or \"linear\"");
        /// The most rounds. A round adds one member; in gradient boosting, one a class for three or more classes.
        n_estimators: usize, ENSEMBLES, COUNT;
        /// The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for
        /// the "gd" and "sgd" solvers, which otherwise find their own steps.
        learning_rate: f64, IN_STEPS, Domain::of("a number above 0, at most 1,000,000", |&x| x > 0.0 && x <= 1e6);
        /// The most leaves in a tree. The leaf whose split gains most is split first.
        max_leaf_nodes: usize, TREES,
            Domain::of("a whole number, 2 or more", |count| (2..=UNLIMITED).contains(count)).or_null(|| UNLIMITED);
        /// The most splits between the root and a leaf.
        max_depth: usize, TREES, COUNT.or_null(|| UNLIMITED);
        /// The fewest training rows in a leaf, whatever their weights.
        min_samples_leaf: usize, TREES, COUNT;
        /// The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        l2_regularization: f64, PENALIZED, NOT_NEGATIVE;
        /// The share of rows that each member learns from. Each row is drawn on its own.
        subsample: f64, SAMPLED, Domain::of("a number above 0, at most 1", |&x| x > 0.0 && x <= 1.0);
        /// The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        max_features: MaxFeatures, TREES, Domain::of(
            "a share above 0 and at most 1, a whole number above 0, \"sqrt\" or \"log2\"",
            MaxFeatures::is_valid,
        ).or_null(|| MaxFeatures::Share(1.0));
        /// Whether to predict and score each training row by the members that did not learn from it.
        oob_score: bool, BAGGING, BOOLEAN;
        /// Whether to stop once the validation score stops improving, and keep the best round. Without validation
        /// data, some of the training rows are held out.
        early_stopping: bool, IN_ROUNDS, BOOLEAN;
        /// The share of rows held out for early stopping, class by class for a classifier.
        validation_fraction: f64, IN_ROUNDS, Domain::of("a number between 0 and 1", |&x| x > 0.0 && x < 1.0);
        /// The rounds without improvement after which early stopping stops.
        n_iter_no_change: usize, IN_ROUNDS, COUNT;
        /// The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
        /// scores are within about this share of their error from the optimum's.
        tol: f64, IN_STEPS, NOT_NEGATIVE;
        /// The most steps of a linear model's solver. For "sgd", it is the most passes over the rows.
        max_iter: usize, LINEAR, COUNT;
    }
    fixed {
        /// Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims
        /// at a low loss without tuning, and what it chooses may improve from release to release.
        preset: Preset = Preset::Auto, BOOSTING, Domain::any("\"auto\" or \"plain\"");
        /// Whether to stretch each round's step to the length with the least training loss, before it is shrunk.
        line_search: bool = false, BOOSTING, BOOLEAN;
        /// How an AdaBoost classifier's members vote. "discrete" (SAMME) is for one class, and "real" by
        /// log-probabilities.
        algorithm: Algorithm = Algorithm::Discrete, ADABOOST, Domain::any("\"discrete\" or \"real\"");
        /// Whether rows are drawn with replacement.
        bootstrap: bool = true, BAGGING, BOOLEAN;
        /// How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
        /// likeliest classes.
        voting: Voting = Voting::Soft, BAGGING, Domain::any("\"soft\" or \"hard\"");
        /// How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it
        /// did not learn from.
        estimator_weighting: Weighting = Weighting::Uniform, BAGGING, Domain::any("\"uniform\" or \"out_of_bag\"");
        /// How a linear model is fitted. "gd" is full-batch gradient descent, "sgd" takes mini-batches, and "auto"
        /// reaches the optimum soonest.
        solver: Solver = Solver::Auto, LINEAR, Domain::any("\"auto\", \"gd\" or \"sgd\"");
        /// The rows in a mini-batch. By default it grows from 1 to 256 as rows are seen.
        batch_size: Option<usize> = None, LINEAR, Domain::of("a whole number above 0", |&rows| rows != Some(0));
        /// The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
        /// leaves; elsewhere it is the fall in the sum of squared errors.
        min_split_gain: f64 = 0.0, TREES, NOT_NEGATIVE;
        /// The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        l1_regularization: f64 = 0.0, PENALIZED, NOT_NEGATIVE;
        /// The most bins that a column of numbers is cut into. Missing values have a bin besides.
        max_bins: usize = 255, TREES, Domain::of("a whole number from 2 to 255", |bins| (2..=255).contains(bins));
        /// Columns of numbers to treat as categories. Columns of text or categories always are.
        categorical_features: Option<Vec<ColumnId>> = None, BUILT_IN,
            Domain::any("a list of column names or positions");
        /// Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        class_weight: Option<ClassWeight> = None, CLASS_WEIGHTED, Domain::of(
            "\"balanced\", or a mapping from labels to weights of 0 or more",
            |weights: &Option<ClassWeight>| weights.as_ref().is_none_or(ClassWeight::is_valid),
        );
        /// How `subsample` draws rows. "gradient" favours the rows that the model gets most wrong, and reweighs the
        /// sample so that its sums stay unbiased.
        sampling: Sampling = Sampling::Uniform, BOOSTED_TREES, Domain::any("\"uniform\" or \"gradient\"");
        /// The validation metric that early stopping watches. By default it is the loss.
        scoring: Option<Metric> = None, IN_ROUNDS,
            Domain::any("\"rmse\", \"mae\", \"r2\", \"log_loss\", \"accuracy\" or \"auc\"");

        /// The seed of all sampling. By default it is 0, so that runs repeat.
        random_state: Option<u64> = None, ALL, Domain::any("a whole number, 0 or more");
        /// The number of threads. By default, or at -1, it is every core that the process may use. It does not
        /// change the model.
        n_jobs: Option<i32> = None, ALL,
            Domain::of("a whole number from 1 to 1,024, or -1", |jobs| matches!(jobs, None | Some(-1 | 1..=1024)));
        /// Has Python and the command print the progress every so many rounds, on standard error. The Rust library
        /// itself prints nothing.
        verbose: usize = 0, ALL, Domain::any("a whole number, 0 or more");
    }
}

impl Params {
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

    /// The parameters that a model remembers: all those that could have changed it.
    pub fn record(&self, method: Method, base: Base) -> Map<String, Value> {
        let values = serde_json::json!(self);
        let entry = |&(name, reads): &(&str, scope::Scope)| match name {
            _ if !reads(method, base) => None,
            "n_jobs" | "verbose" => None,
            "estimator" if base == Base::Custom => None,
            "learning_rate" if self.fixed_rate().is_none() => Some((name.to_owned(), "auto".into())),
            "l2_regularization" if self.l2_regularization == RIDGE_AS_NEEDED => Some((name.to_owned(), "auto".into())),
            "max_depth" | "max_leaf_nodes" if values[name] == UNLIMITED => Some((name.to_owned(), Value::Null)),
            _ => Some((name.to_owned(), values[name].clone())),
        };
        SCOPES.iter().filter_map(entry).collect()
    }
}
