//! Every parameter, declared once. Flags, Python signatures and the reference page are made from this list.

mod declare;
mod spelling;
mod types;

pub use declare::Spec;
use declare::{Domain, parameters};
pub use types::{ClassWeight, ColumnId, LossName, MaxFeatures, Preset, Sampling};

use crate::Metric;

const COUNT: Domain<usize> =
    Domain { expected: "a whole number from 1 to 1,000,000,000", allows: |count| (1..=1_000_000_000).contains(count) };
const NOT_NEGATIVE: Domain<f64> =
    Domain { expected: "a number, 0 or more", allows: |x| (0.0..f64::INFINITY).contains(x) };

parameters! {
    by_preset {
        /// The loss to minimize: squared error for regression, log loss for classification.
        loss: LossName, Domain::any("\"squared_error\" or \"log_loss\"");
        /// The most rounds of boosting. A round adds one tree, or one a class for three or more classes.
        n_estimators: usize, COUNT;
        /// The factor by which each tree is shrunk before it is added.
        learning_rate: f64, Domain { expected: "a number above 0, at most 10", allows: |&x| x > 0.0 && x <= 10.0 };
        /// The most leaves in a tree. The leaf whose split gains most is split first.
        max_leaf_nodes: usize,
            Domain { expected: "a whole number from 2 to 1,000,000", allows: |count| (2..=1_000_000).contains(count) };
        /// The fewest training rows in a leaf, whatever their weights.
        min_samples_leaf: usize, COUNT;
        /// The L2 penalty on leaf values, in units of the hessian of rows of average weight.
        l2_regularization: f64, NOT_NEGATIVE;
        /// The share of rows that each tree is grown on. Each row is drawn on its own.
        subsample: f64, Domain { expected: "a number above 0, at most 1", allows: |&x| x > 0.0 && x <= 1.0 };
        /// The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        max_features: MaxFeatures, Domain {
            expected: "a share above 0 and at most 1, a whole number above 0, \"sqrt\" or \"log2\"",
            allows: MaxFeatures::is_valid,
        };
        /// Whether to stop once the validation score stops improving, and keep the best round. Without validation
        /// data, some of the training rows are held out.
        early_stopping: bool, Domain::any("true or false");
        /// The share of rows held out for early stopping, class by class for a classifier.
        validation_fraction: f64, Domain { expected: "a number between 0 and 1", allows: |&x| x > 0.0 && x < 1.0 };
        /// The rounds without improvement after which early stopping stops.
        n_iter_no_change: usize, COUNT;
    }
    fixed {
        /// Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims
        /// at a low loss without tuning, and what it chooses may improve from release to release.
        preset: Preset = Preset::Auto, Domain::any("\"auto\" or \"plain\"");
        /// The most splits between the root and a leaf. By default there is no limit.
        max_depth: Option<usize> = None, Domain { expected: "a whole number above 0", allows: |&depth| depth != Some(0) };
        /// The gain that a split must exceed. Gain is the rise in G² / (H + L2), summed over leaves.
        min_split_gain: f64 = 0.0, NOT_NEGATIVE;
        /// The L1 penalty on leaf values: each leaf's gradient sum is moved this far towards zero.
        l1_regularization: f64 = 0.0, NOT_NEGATIVE;
        /// The most bins that a column of numbers is cut into. Missing values have a bin besides.
        max_bins: usize = 255, Domain { expected: "a whole number from 2 to 255", allows: |bins| (2..=255).contains(bins) };
        /// Columns of numbers to treat as categories. Columns of text or categories always are.
        categorical_features: Option<Vec<ColumnId>> = None, Domain::any("a list of column names or positions");
        /// Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        class_weight: Option<ClassWeight> = None, Domain {
            expected: "\"balanced\", or a mapping from labels to weights of 0 or more",
            allows: |weights| weights.as_ref().is_none_or(ClassWeight::is_valid),
        };
        /// How `subsample` draws rows. "gradient" favours the rows that the model gets most wrong, and reweighs the
        /// sample so that its sums stay unbiased.
        sampling: Sampling = Sampling::Uniform, Domain::any("\"uniform\" or \"gradient\"");
        /// The validation metric that early stopping watches. By default it is the loss.
        scoring: Option<Metric> = None,
            Domain::any("\"rmse\", \"mae\", \"r2\", \"log_loss\", \"accuracy\" or \"auc\"");
        /// The relative change in the validation score that counts as an improvement.
        tol: f64 = 1e-5, NOT_NEGATIVE;
        /// The seed of all sampling. By default it is 0, so that runs repeat.
        random_state: Option<u64> = None, Domain::any("a whole number, 0 or more");
        /// The number of threads. By default, or at -1, it is every core that the process may use. It does not
        /// change the model.
        n_jobs: Option<i32> = None, Domain {
            expected: "a whole number from 1 to 1,024, or -1",
            allows: |jobs| matches!(jobs, None | Some(-1 | 1..=1024)),
        };
        /// Has Python and the command print the losses every so many rounds, on standard error. The Rust library
        /// itself prints nothing.
        verbose: usize = 0, Domain::any("a whole number, 0 or more");
    }
}

impl Params {
    /// The number of threads that `n_jobs` comes to on this machine.
    pub fn threads(&self) -> usize {
        crate::threads::count(self.n_jobs.and_then(|jobs| usize::try_from(jobs.min(1024)).ok()))
    }
}

impl Settings {
    /// The parameters that a model remembers: all but those that cannot change it.
    pub fn record(&self) -> serde_json::Map<String, serde_json::Value> {
        let mut record = serde_json::json!(self).as_object().cloned().unwrap_or_default();
        record.retain(|name, _| !["n_jobs", "verbose"].contains(&name.as_str()));
        record
    }
}
