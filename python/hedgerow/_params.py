"""The estimators' parameters. Written by `scripts/generate.py` from their declaration in Rust: do not edit."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from ._encode import explains_unknown_names
from ._hooks import Progress
from ._model import Model


class BoostingParams(BaseEstimator):
    _method = "boosting"

    @explains_unknown_names(_method)
    def __init__(
        self,
        *,
        preset: str = "auto",
        loss: str | object = "auto",
        quantile: float | Iterable[float] | Literal["auto"] = "auto",
        power: float | Literal["auto"] = "auto",
        huber_delta: float | Literal["auto"] = "auto",
        focal_gamma: float | Literal["auto"] = "auto",
        aft_distribution: str = "auto",
        aft_scale: float | Literal["auto"] = "auto",
        top_k: int | Literal["auto"] = "auto",
        init: str | float | Iterable[float] | Model | None = "best",
        class_weight: Mapping[Any, float] | str | None = None,
        line_search: bool | str = "auto",
        estimator: str | BaseEstimator | None = "auto",
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float | Iterable[float] | Callable[[int], float] | str = "auto",
        step: str = "newton",
        schedule: str = "constant",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        vector_leaves: bool | Literal["auto"] = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        monotonic_cst: Mapping[Any, int] | Iterable[int] | None = None,
        interaction_cst: Iterable[Iterable[int | str]] | str | None = None,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        derived_features: bool | Literal["auto"] = "auto",
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        subsample: float | Literal["auto"] = "auto",
        sampling: str = "auto",
        max_features: int | float | str | None = "auto",
        random_state: int | RandomState | None = None,
        early_stopping: bool | Literal["auto"] = "auto",
        validation_fraction: float | Literal["auto"] | None = "auto",
        averaged_folds: int | Literal["auto"] = "auto",
        n_iter_no_change: int | Literal["auto"] = "auto",
        tol: float | Literal["auto"] = "auto",
        scoring: str | Callable[..., float] | None = None,
        max_time: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_every: int | None = None,
        memory_limit: int | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        callbacks: Iterable[Callable[[Progress], object]] | None = None,
        warm_start: bool = False,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        preset : "auto", "best" or "plain"
            Decides the parameters left at "auto". "plain" is textbook boosting on every row and column; "auto" aims at
            a low loss without tuning; "best" blends several recipes, in up to ten times the time. What the last two
            choose may improve from release to release.
        loss
            The loss to minimize. By default it is "squared_error" for numbers, "log_loss" for classes and "lambdamart"
            for ranking. AdaBoost.R2 judges errors as "linear", "square" or "exponential". Python also takes an object
            with a value and a gradient. It takes "squared_error", "absolute_error", "huber", "quantile", "poisson",
            "gamma", "tweedie", "log_loss", "exponential", "focal", "cox", "aft", "lambdamart", "pairwise", "softmax",
            "linear" or "square".
        quantile : a number between 0 and 1, or a list of them in ascending order
            The quantile that the "quantile" loss predicts, or several. By default it is 0.5.
        power : a number from 1 to 2
            The power of the mean that the variance grows as, for the "tweedie" loss. By default it is 1.5.
        huber_delta : a number above 0
            The residual at which the "huber" loss turns from squared to absolute. By default it is half the target's
            median absolute deviation. A linear model rounds the corner of "absolute_error" and "quantile" over a
            hundredth of it.
        focal_gamma : a number from 0 to 100
            How strongly the "focal" loss discounts rows that are already right. By default it is 2.
        aft_distribution : "normal", "logistic" or "extreme"
            The noise on the logarithm of the time, for the "aft" loss. By default it is "normal".
        aft_scale : a number from 0.001 to 1,000
            The scale of that noise. By default it is 1.
        top_k : a whole number from 1 to 1,000,000,000
            The ranks at the head of each query that the "lambdamart" loss cares for. By default it is 30.
        init : "best", "zero", a number, or one for each output
            The raw score before the first round. "best" is the constant with the least loss. Python also takes a model
            to go on from.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        line_search : "round", "leaf", true or false
            Whether to find the step with the least training loss, before it is shrunk: one length a "round" (which true
            also means), or a value for each "leaf". By default it is "leaf" where the loss has no hessian, or its
            gradients no scale.
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one for each averaged fold and, without
            vector leaves, each raw score.
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps. For gradient boosting, Python also takes a
            list of rates or a function of the round, counting from 0.
        step : "newton" or "gradient"
            What the members are fitted to. "newton" weighs the loss's gradient by its hessian, and "gradient" takes the
            gradient alone: the pseudo-residuals.
        schedule : "constant", "linear", "cosine" or "adaptive"
            How the learning rate changes. "linear" and "cosine" take it to zero over `n_estimators` rounds, and
            "adaptive" halves it whenever the validation score stalls.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        vector_leaves : true or false
            Whether one tree a round serves all the classes, targets or quantiles, with a value for each in every leaf.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        monotonic_cst : a list of 1, 0 or -1 for every column, or a mapping to those from names or positions
            For each column, 1 if predictions may only rise with it, -1 if they may only fall, and otherwise 0.
        interaction_cst : a list of lists of column names or positions, "pairwise" or "no_interactions"
            The groups of columns that may be combined on one path through a tree. Columns that are not listed make one
            more group.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        derived_features : true or false
            Whether to try features that are worked out from the columns, such as ratios, parts of dates and the
            target's mean by level, and keep those that help on rows that are held out.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        sampling : "uniform" or "gradient"
            How `subsample` draws rows. "gradient" favours the rows that the model gets most wrong, and reweighs the
            sample so that its sums stay unbiased. If `subsample` is set, it is by default "uniform".
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        early_stopping : true or false
            Whether to stop once the validation score stops improving, and keep the best round. Without validation data,
            some of the training rows are held out.
        validation_fraction : a number from 0 up to 1
            The share of rows held out for early stopping: by time, group or query if those are given, and class by
            class. At 0 (or Python's None), gradient boosting watches the training rows instead.
        averaged_folds : a whole number from 1 to 100
            The number of models that are averaged. Each learns from all but one fold of the rows, they take their
            rounds together, and early stopping watches every row through the model that has not seen it. At 1 there is
            one model.
        n_iter_no_change : a whole number from 1 to 1,000,000,000
            The rounds without improvement after which early stopping stops.
        tol : a number, 0 or more
            The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
            scores are within about this share of their error from the optimum's.
        scoring
            The metric that early stopping watches. By default it is the loss. Python also takes a function, or any of
            scikit-learn's scorers. It takes "rmse", "mae", "mape", "r2", "pinball", "deviance", "log_loss", "accuracy",
            "auc", "average_precision", "f1", "concordance", or "ndcg", "map" or "mrr" with or without a cut-off such as
            "ndcg@10".
        max_time : a number above 0
            The seconds after which no more rounds are started.
        checkpoint : a path
            A file that training saves its progress to. If it exists, training goes on from it.
        checkpoint_every : a whole number above 0
            The rounds between checkpoints. By default one is saved every second or so, if that takes little time.
        memory_limit : a size such as "2GB" or "500MiB", or a number of bytes
            The memory that training may take. Bins that would not fit are kept in a temporary file. It does not change
            the model.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        callbacks : a list of functions
            Python only. Each is called with a `Progress` after every round, and stops training by returning true.
        warm_start : true or false
            Python only. Whether `fit` goes on from the fitted trees, until there are `n_estimators` rounds.
        """
        self.preset = preset
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.huber_delta = huber_delta
        self.focal_gamma = focal_gamma
        self.aft_distribution = aft_distribution
        self.aft_scale = aft_scale
        self.top_k = top_k
        self.init = init
        self.class_weight = class_weight
        self.line_search = line_search
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.step = step
        self.schedule = schedule
        self.max_leaf_nodes = max_leaf_nodes
        self.vector_leaves = vector_leaves
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.derived_features = derived_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.subsample = subsample
        self.sampling = sampling
        self.max_features = max_features
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.averaged_folds = averaged_folds
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.scoring = scoring
        self.max_time = max_time
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.memory_limit = memory_limit
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callbacks = callbacks
        self.warm_start = warm_start

    _declaration = staticmethod(__init__)


class AdaBoostParams(BaseEstimator):
    _method = "adaboost"

    @explains_unknown_names(_method)
    def __init__(
        self,
        estimator: str | BaseEstimator | None = "auto",
        *,
        loss: str | object = "auto",
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float | Literal["auto"] = "auto",
        algorithm: str = "discrete",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        max_features: int | float | str | None = "auto",
        random_state: int | RandomState | None = None,
        early_stopping: bool | Literal["auto"] = "auto",
        validation_fraction: float | Literal["auto"] | None = "auto",
        n_iter_no_change: int | Literal["auto"] = "auto",
        tol: float | Literal["auto"] = "auto",
        scoring: str | Callable[..., float] | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        callbacks: Iterable[Callable[[Progress], object]] | None = None,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        loss
            The loss to minimize. By default it is "squared_error" for numbers, "log_loss" for classes and "lambdamart"
            for ranking. AdaBoost.R2 judges errors as "linear", "square" or "exponential". Python also takes an object
            with a value and a gradient. It takes "squared_error", "absolute_error", "huber", "quantile", "poisson",
            "gamma", "tweedie", "log_loss", "exponential", "focal", "cox", "aft", "lambdamart", "pairwise", "softmax",
            "linear" or "square".
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one for each averaged fold and, without
            vector leaves, each raw score.
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps. For gradient boosting, Python also takes a
            list of rates or a function of the round, counting from 0.
        algorithm : "discrete" or "real"
            How an AdaBoost classifier's members vote. "discrete" (SAMME) is for one class, and "real" by log-
            probabilities.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
        early_stopping : true or false
            Whether to stop once the validation score stops improving, and keep the best round. Without validation data,
            some of the training rows are held out.
        validation_fraction : a number from 0 up to 1
            The share of rows held out for early stopping: by time, group or query if those are given, and class by
            class. At 0 (or Python's None), gradient boosting watches the training rows instead.
        n_iter_no_change : a whole number from 1 to 1,000,000,000
            The rounds without improvement after which early stopping stops.
        tol : a number, 0 or more
            The relative change in a score that counts as an improvement. The "auto" and "gd" solvers stop when the
            scores are within about this share of their error from the optimum's.
        scoring
            The metric that early stopping watches. By default it is the loss. Python also takes a function, or any of
            scikit-learn's scorers. It takes "rmse", "mae", "mape", "r2", "pinball", "deviance", "log_loss", "accuracy",
            "auc", "average_precision", "f1", "concordance", or "ndcg", "map" or "mrr" with or without a cut-off such as
            "ndcg@10".
        max_time : a number above 0
            The seconds after which no more rounds are started.
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        callbacks : a list of functions
            Python only. Each is called with a `Progress` after every round, and stops training by returning true.
        """
        self.estimator = estimator
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.max_features = max_features
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.scoring = scoring
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callbacks = callbacks

    _declaration = staticmethod(__init__)


class ForestParams(BaseEstimator):
    _method = "forest"

    @explains_unknown_names(_method)
    def __init__(
        self,
        n_estimators: int | Literal["auto"] = "auto",
        *,
        class_weight: Mapping[Any, float] | str | None = None,
        voting: str = "soft",
        estimator_weighting: str = "uniform",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        min_split_gain: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        oob_score: bool | Literal["auto"] = "auto",
        bootstrap: bool = True,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one for each averaged fold and, without
            vector leaves, each raw score.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        voting : "soft" or "hard"
            How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
            likeliest classes.
        estimator_weighting : "uniform" or "out_of_bag"
            How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it did
            not learn from.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        oob_score : true or false
            Whether to predict and score each training row by the members that did not learn from it.
        bootstrap : true or false
            Whether rows are drawn with replacement.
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
        self.class_weight = class_weight
        self.voting = voting
        self.estimator_weighting = estimator_weighting
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_split_gain = min_split_gain
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.subsample = subsample
        self.max_features = max_features
        self.oob_score = oob_score
        self.bootstrap = bootstrap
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
        class_weight: Mapping[Any, float] | str | None = None,
        n_estimators: int | Literal["auto"] = "auto",
        voting: str = "soft",
        estimator_weighting: str = "uniform",
        max_leaf_nodes: int | Literal["auto"] | None = "auto",
        max_depth: int | Literal["auto"] | None = "auto",
        min_samples_leaf: int | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        max_bins: int = 255,
        categorical_features: Iterable[int | str] | None = None,
        subsample: float | Literal["auto"] = "auto",
        max_features: int | float | str | None = "auto",
        oob_score: bool | Literal["auto"] = "auto",
        bootstrap: bool = True,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        estimator : "tree", "stump" or "linear"
            The weak learner that the members are. Python also takes a scikit-learn estimator.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        n_estimators : a whole number from 1 to 1,000,000,000
            The most rounds. A round adds one member; in gradient boosting, one for each averaged fold and, without
            vector leaves, each raw score.
        voting : "soft" or "hard"
            How a bagged classifier's members vote. "soft" averages their probabilities, and "hard" counts their
            likeliest classes.
        estimator_weighting : "uniform" or "out_of_bag"
            How much each bagged member counts. "out_of_bag" is the inverse of its squared error on the rows that it did
            not learn from.
        max_leaf_nodes : a whole number, 2 or more
            The most leaves in a tree. The leaf whose split gains most is split first.
        max_depth : a whole number from 1 to 1,000,000,000
            The most splits between the root and a leaf.
        min_samples_leaf : a whole number from 1 to 1,000,000,000
            The fewest training rows in a leaf, whatever their weights.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        min_split_gain : a number, 0 or more
            The gain that a split must exceed. In gradient boosting, gain is the rise in G² / (H + L2), summed over
            leaves; elsewhere it is the fall in the sum of squared errors.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        max_bins : a whole number from 2 to 255
            The most bins that a column of numbers is cut into. Missing values have a bin besides.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        subsample : a number above 0, at most 1
            The share of rows that each member learns from. Each row is drawn on its own.
        max_features : a share above 0 and at most 1, a whole number above 0, "sqrt" or "log2"
            The columns tried at each split: a share (0.5), a count (5), or a function of the number of columns.
        oob_score : true or false
            Whether to predict and score each training row by the members that did not learn from it.
        bootstrap : true or false
            Whether rows are drawn with replacement.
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
        self.class_weight = class_weight
        self.n_estimators = n_estimators
        self.voting = voting
        self.estimator_weighting = estimator_weighting
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.min_split_gain = min_split_gain
        self.l1_regularization = l1_regularization
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.subsample = subsample
        self.max_features = max_features
        self.oob_score = oob_score
        self.bootstrap = bootstrap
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
        loss: str | object = "auto",
        quantile: float | Iterable[float] | Literal["auto"] = "auto",
        power: float | Literal["auto"] = "auto",
        huber_delta: float | Literal["auto"] = "auto",
        focal_gamma: float | Literal["auto"] = "auto",
        aft_distribution: str = "auto",
        aft_scale: float | Literal["auto"] = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        learning_rate: float | Literal["auto"] = "auto",
        l2_regularization: float | Literal["auto"] = "auto",
        l1_regularization: float = 0.0,
        categorical_features: Iterable[int | str] | None = None,
        random_state: int | RandomState | None = None,
        tol: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        solver: str = "auto",
        batch_size: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
        loss
            The loss to minimize. By default it is "squared_error" for numbers, "log_loss" for classes and "lambdamart"
            for ranking. AdaBoost.R2 judges errors as "linear", "square" or "exponential". Python also takes an object
            with a value and a gradient. It takes "squared_error", "absolute_error", "huber", "quantile", "poisson",
            "gamma", "tweedie", "log_loss", "exponential", "focal", "cox", "aft", "lambdamart", "pairwise", "softmax",
            "linear" or "square".
        quantile : a number between 0 and 1, or a list of them in ascending order
            The quantile that the "quantile" loss predicts, or several. By default it is 0.5.
        power : a number from 1 to 2
            The power of the mean that the variance grows as, for the "tweedie" loss. By default it is 1.5.
        huber_delta : a number above 0
            The residual at which the "huber" loss turns from squared to absolute. By default it is half the target's
            median absolute deviation. A linear model rounds the corner of "absolute_error" and "quantile" over a
            hundredth of it.
        focal_gamma : a number from 0 to 100
            How strongly the "focal" loss discounts rows that are already right. By default it is 2.
        aft_distribution : "normal", "logistic" or "extreme"
            The noise on the logarithm of the time, for the "aft" loss. By default it is "normal".
        aft_scale : a number from 0.001 to 1,000
            The scale of that noise. By default it is 1.
        class_weight : "balanced", or a mapping from labels to weights of 0 or more
            Weights for the classes, which multiply the rows' own. "balanced" gives each class the same total.
        learning_rate : a number above 0, at most 1,000,000
            The factor by which each member is shrunk before it is added. For a linear model, it is a fixed rate for the
            "gd" and "sgd" solvers, which otherwise find their own steps. For gradient boosting, Python also takes a
            list of rates or a function of the round, counting from 0.
        l2_regularization : a number, 0 or more
            The L2 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        l1_regularization : a number, 0 or more
            The L1 penalty on boosted leaf values or on standardised coefficients, in units of rows of average weight.
        categorical_features : a list of column names or positions
            Columns of numbers to treat as categories. Columns of text or categories always are.
        random_state : a whole number, 0 or more
            The seed of all sampling. By default it is 0, so that runs repeat.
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
        n_jobs : a whole number from 1 to 1,024, or -1
            The number of threads. By default, or at -1, it is every core that the process may use. It does not change
            the model.
        verbose : a whole number, 0 or more
            Has Python and the command print the progress every so many rounds, on standard error. The Rust library
            itself prints nothing.
        """
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.huber_delta = huber_delta
        self.focal_gamma = focal_gamma
        self.aft_distribution = aft_distribution
        self.aft_scale = aft_scale
        self.class_weight = class_weight
        self.learning_rate = learning_rate
        self.l2_regularization = l2_regularization
        self.l1_regularization = l1_regularization
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.tol = tol
        self.max_iter = max_iter
        self.solver = solver
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    _declaration = staticmethod(__init__)
