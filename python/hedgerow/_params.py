"""The estimators' parameters. Written by `scripts/generate.py` from their declaration in Rust: do not edit."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from ._encode import explains_unknown_names


class BoostingParams(BaseEstimator):
    _method = "boosting"

    @explains_unknown_names(_method)
    def __init__(
        self,
        *,
        preset: str = "auto",
        loss: str = "auto",
        estimator: str | BaseEstimator | None = "auto",
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        early_stopping: bool | Literal["auto"] = "auto",
        validation_fraction: float | Literal["auto"] = "auto",
        n_iter_no_change: int | Literal["auto"] = "auto",
        tol: float | Literal["auto"] = "auto",
        line_search: bool = False,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        sampling: str = "uniform",
        scoring: str | None = None,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        preset : "auto" or "plain"
            Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims at
            a low loss without tuning, and what it chooses may improve from release to release.
        loss : "squared_error", "log_loss", "exponential", "linear" or "square"
            The loss to minimize. It is "squared_error" for regression, and "log_loss" or (for two classes)
            "exponential" for classification. AdaBoost.R2 judges errors as "linear", "square" or "exponential".
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one a class for three or more classes.
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        early_stopping : true or false
            Whether to stop once the validation score stops improving, and keep the best round. Without validation data,
            some of the training rows are held out.
        validation_fraction : a number between 0 and 1
            The share of rows held out for early stopping, class by class for a classifier.
        n_iter_no_change : a whole number from 1 to 1,000,000,000
            The rounds without improvement after which early stopping stops.
        tol : a number, 0 or more
            The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
            scores are within about this share of their error from the optimum's.
        line_search : true or false
            Whether to stretch each round's step to the length with the least training loss, before it is shrunk.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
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
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.preset = preset
        self.loss = loss
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_features = max_features
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.line_search = line_search
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.sampling = sampling
        self.scoring = scoring
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)


class AdaBoostParams(BaseEstimator):
    _method = "adaboost"

    @explains_unknown_names(_method)
    def __init__(
        self,
        estimator: str | BaseEstimator | None = "auto",
        *,
        loss: str = "auto",
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        early_stopping: bool | Literal["auto"] = "auto",
        validation_fraction: float | Literal["auto"] = "auto",
        n_iter_no_change: int | Literal["auto"] = "auto",
        tol: float | Literal["auto"] = "auto",
        algorithm: str = "discrete",
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        scoring: str | None = None,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        loss : "squared_error", "log_loss", "exponential", "linear" or "square"
            The loss to minimize. It is "squared_error" for regression, and "log_loss" or (for two classes)
            "exponential" for classification. AdaBoost.R2 judges errors as "linear", "square" or "exponential".
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one a class for three or more classes.
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        early_stopping : true or false
            Whether to stop once the validation score stops improving, and keep the best round. Without validation data,
            some of the training rows are held out.
        validation_fraction : a number between 0 and 1
            The share of rows held out for early stopping, class by class for a classifier.
        n_iter_no_change : a whole number from 1 to 1,000,000,000
            The rounds without improvement after which early stopping stops.
        tol : a number, 0 or more
            The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
            scores are within about this share of their error from the optimum's.
        algorithm : "discrete" or "real"
            How an AdaBoost classifier's members vote. "discrete" (SAMME) is for one class, and "real" by log-
            probabilities.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        scoring : "rmse", "mae", "r2", "log_loss", "accuracy" or "auc"
            The validation metric that early stopping watches. By default it is the loss.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.estimator = estimator
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.algorithm = algorithm
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.scoring = scoring
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)


class ForestParams(BaseEstimator):
    _method = "forest"

    @explains_unknown_names(_method)
    def __init__(
        self,
        n_estimators: int | Literal["auto"] = "auto",
        *,
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        oob_score: bool | Literal["auto"] = "auto",
        bootstrap: bool = True,
        voting: str = "soft",
        estimator_weighting: str = "uniform",
        min_split_gain: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one a class for three or more classes.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        oob_score : true or false
            Whether to predict and score each training row by the members that did not learn from it.
        bootstrap : true or false
            Whether rows are drawn with replacement.
        voting : "soft" or "hard"
            How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
            likeliest classes.
        estimator_weighting : "uniform" or "out_of_bag"
            How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it did
            not learn from.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.n_estimators = n_estimators
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.subsample = subsample
        self.max_features = max_features
        self.oob_score = oob_score
        self.bootstrap = bootstrap
        self.voting = voting
        self.estimator_weighting = estimator_weighting
        self.min_split_gain = min_split_gain
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)


class BaggingParams(BaseEstimator):
    _method = "bagging"

    @explains_unknown_names(_method)
    def __init__(
        self,
        estimator: str | BaseEstimator | None = "auto",
        *,
        n_estimators: int | Literal["auto"] = "auto",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        oob_score: bool | Literal["auto"] = "auto",
        bootstrap: bool = True,
        voting: str = "soft",
        estimator_weighting: str = "uniform",
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one a class for three or more classes.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        oob_score : true or false
            Whether to predict and score each training row by the members that did not learn from it.
        bootstrap : true or false
            Whether rows are drawn with replacement.
        voting : "soft" or "hard"
            How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
            likeliest classes.
        estimator_weighting : "uniform" or "out_of_bag"
            How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it did
            not learn from.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_features = max_features
        self.oob_score = oob_score
        self.bootstrap = bootstrap
        self.voting = voting
        self.estimator_weighting = estimator_weighting
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)


class LinearParams(BaseEstimator):
    _method = "linear"

    @explains_unknown_names(_method)
    def __init__(
        self,
        *,
        loss: str = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        tol: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        solver: str = "auto",
        batch_size: int | None = None,
        l1_regularization: float = 0.0,
        categorical_features: Iterable[int | str] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        loss : "squared_error", "log_loss", "exponential", "linear" or "square"
            The loss to minimize. It is "squared_error" for regression, and "log_loss" or (for two classes)
            "exponential" for classification. AdaBoost.R2 judges errors as "linear", "square" or "exponential".
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        tol : a number, 0 or more
            The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
            scores are within about this share of their error from the optimum's.
        max_iter : a whole number from 1 to 1,000,000,000
            The most steps of a linear model's solver. For "sgd", it is the most passes over the rows.
        solver : "auto", "gd" or "sgd"
            How a linear model is fitted. "gd" is full-batch gradient descent, "sgd" takes mini-batches, and "auto"
            reaches the optimum soonest.
        batch_size : a whole number above 0
            The rows in a mini-batch. By default it grows from 1 to 256 as rows are seen.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.loss = loss
        self.learning_rate = learning_rate
        self.l2_regularization = l2_regularization
        self.tol = tol
        self.max_iter = max_iter
        self.solver = solver
        self.batch_size = batch_size
        self.l1_regularization = l1_regularization
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)
