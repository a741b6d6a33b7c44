"""The estimators' parameters. Written by `scripts/generate.py` from their declaration in Rust: do not edit."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from ._encode import explains_unknown_names


class BoostingParams(BaseEstimator):
    @explains_unknown_names
    def __init__(
        self,
        *,
        preset: str = "auto",
        loss: str = "auto",
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        max_leaf_nodes: int | Literal["auto"] = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str = "auto",
        early_stopping: bool | Literal["auto"] = "auto",
        validation_fraction: float | Literal["auto"] = "auto",
        n_iter_no_change: int | Literal["auto"] = "auto",
        max_depth: int | None = None,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        sampling: str = "uniform",
        scoring: str | None = None,
        tol: float = 1e-05,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen by `preset`.

        Parameters
        ----------
        preset : "auto" or "plain"
            Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims at
            a low loss without tuning, and what it chooses may improve from release to release.
        loss : "squared_error" or "log_loss"
            The loss to minimize: squared error for regression, log loss for classification.
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds of boosting. A round adds one tree, or one a class for three or more classes.
        learning_rate : a number above 0, at most 10
            The factor by which each tree is shrunk before it is added.
        max_leaf_nodes : a whole number from 2 to 1,000,000
            The most leaves in a tree. The leaf whose split gains most is split first.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on leaf values, in units of the hessian of rows of average weight.
        subsample : a number above 0, at most 1
            The share of rows that each tree is grown on. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        early_stopping : true or false
            Whether to stop once the validation score stops improving, and keep the best round. Without validation data,
            some of the training rows are held out.
        validation_fraction : a number between 0 and 1
            The share of rows held out for early stopping, class by class for a classifier.
        n_iter_no_change : a whole number from 1 to 1,000,000,000
            The rounds without improvement after which early stopping stops.
        max_depth : a whole number above 0
            The most splits between the root and a leaf. By default there is no limit.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. Gain is the rise in G² / (H + L2), summed over leaves.
        l1_regularization : a number, 0 or more
            The L1 penalty on leaf values: each leaf's gradient sum is moved this far towards zero.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        sampling : "uniform" or "gradient"
            How `subsample` draws rows. "gradient" favours the rows that the model gets most wrong, and reweighs the
            sample so that its sums stay unbiased.
        scoring : "rmse", "mae", "r2", "log_loss", "accuracy" or "auc"
            The validation metric that early stopping watches. By default it is the loss.
        tol : a number, 0 or more
            The relative change in the validation score that counts as an improvement.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the losses every so many rounds, on standard error. The Rust library itself
            prints nothing.
        """
        self.preset = preset
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_features = max_features
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.max_depth = max_depth
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.sampling = sampling
        self.scoring = scoring
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
