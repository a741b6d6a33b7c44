"""Gradient boosting, AdaBoost, bagging and random forests as scikit-learn estimators."""

from collections.abc import Iterator
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from ._encode import explains_unknown_arguments
from ._estimator import Classifier, Estimator, Regressor, ScoringClassifier
from ._given import Given
from ._linear import LinearClassifier, LinearRegressor
from ._params import AdaBoostParams, BaggingParams, BoostingParams, ForestParams
from ._weak import WeakLearner

_PENALTIES = ("l1_regularization", "l2_regularization")


class _Ensemble(Estimator):
    estimators_: list[Any]
    """The fitted members, if `estimator` is a scikit-learn estimator. They know classes by their positions."""

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        return self._model_for(X).staged_predict(X, offset=offset)

    def _core_params(self) -> dict[str, Any]:
        params = super()._core_params()
        if not isinstance(estimator := params.get("estimator", "auto"), str):
            params["estimator"] = "auto"
        if self._is_plain_linear(estimator):
            changed = estimator._changed_params()
            if clashes := [name for name in changed if params[name] not in (0, "auto")]:
                raise ValueError(f"{clashes[0]} is set on both the ensemble and its estimator")
            params |= {"estimator": "linear", **changed}
        return params

    def _is_plain_linear(self, estimator: Any) -> bool:
        """Whether it is one of our linear models that the core can fit as a member, and so save."""
        wanted = LinearClassifier if self._members_classify() else LinearRegressor
        return type(estimator) is wanted and estimator._changed_params().keys() <= set(_PENALTIES)

    def _members_classify(self) -> bool:
        return bool(is_classifier(self)) and self._method != "boosting"

    def _weak_learner(self) -> WeakLearner | None:
        estimator, is_real = getattr(self, "estimator", None), getattr(self, "algorithm", None) == "real"
        if estimator is None or isinstance(estimator, str) or self._is_plain_linear(estimator):
            return None
        soft = is_real or getattr(self, "voting", None) == "soft"
        learner = WeakLearner(estimator, classifies=self._members_classify(), soft=soft)
        if is_real and not learner.soft:
            raise ValueError(f'algorithm="real" needs predict_proba, which {type(estimator).__name__} lacks')
        return learner

    def _describe(self, record: dict[str, Any]) -> None:
        self.n_iter_ = self.model_.n_rounds
        if self._method != "boosting":
            self.estimator_weights_ = np.array(record["estimator_weights"], np.float64)
            self.estimator_errors_ = np.array(record["estimator_errors"], np.float64)
        if members := self.model_._members:
            self.estimators_ = [member.estimator for member in members]
            del self.feature_importances_


class _Scored(_Ensemble):
    def staged_score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Iterator[float]:
        """The accuracy or R² after each round."""
        check_is_fitted(self)
        score, y = accuracy_score if is_classifier(self) else r2_score, self.model_._in_order(y)
        return (score(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X, offset=offset))


class _StagedClassifier(Classifier, _Scored):
    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """What `predict_proba` would give after each round."""
        return self._model_for(X).staged_predict_proba(X, offset=offset)


class _BoostedClassifier(ScoringClassifier, _StagedClassifier):
    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """What `decision_function` would give after each round."""
        return self._model_for(X).staged_predict_raw(X, offset=offset)


class _Bagged(_Scored):
    oob_score_: float

    def _describe(self, record: dict[str, Any]) -> None:
        super()._describe(record)
        if not self.params_["oob_score"]:
            return
        scores = record["estimate"]["scores"] if record["estimate"] else {}
        self.oob_score_ = scores.get("accuracy" if is_classifier(self) else "r2", np.nan)
        # Each row's prediction stays on a cluster.
        if (predictions := self.model_._core.take_out_of_bag()) is None:
            return
        if is_classifier(self):
            self.oob_decision_function_ = predictions
        else:
            self.oob_prediction_ = predictions[:, 0]


class GradientBoostingRegressor(Regressor, _Scored, BoostingParams):
    """Gradient boosting that predicts a number, several numbers or quantiles, or a time that may be censored.

    After `fit`, `model_` is the `Model`, `params_` what the preset chose, `n_iter_` the rounds kept, `history_` the
    scores round by round and `feature_importances_` each column's share of the gain.
    """


class GradientBoostingClassifier(_BoostedClassifier, BoostingParams):
    """Gradient boosting that predicts one of two or more classes, or any of several labels.

    After `fit`, `classes_` has the labels; the other attributes are those of `GradientBoostingRegressor`.
    """


class GradientBoostingRanker(_Ensemble, BoostingParams):
    """Gradient boosting that scores rows, so that the most relevant of each query come first.

    The fitted attributes are those of `GradientBoostingRegressor`.
    """

    _task = "ranking"
    __metadata_request__fit = __metadata_request__score = MappingProxyType({"qid": True, "offset": True})

    @explains_unknown_arguments
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        offset: Any = None,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        qid_val: Any = None,
        offset_val: Any = None,
        groups_val: Any = None,
        time_val: Any = None,
    ) -> Self:
        """`y` is each row's relevance, 0 or more, and `qid` its query. The rows may come in any order.

        Without `qid`, a column of that name is used, and is not learned from. The other arguments are those of
        `GradientBoostingRegressor.fit`.
        """
        validation = Given(X_val, y_val, sample_weight_val, offset_val, qid_val, groups_val, time_val)
        return self._fit(Given(X, y, sample_weight, offset, qid, groups, time), validation)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None, offset: Any = None) -> float:
        """NDCG@10."""
        check_is_fitted(self)
        return self.model_.evaluate(X, y, sample_weight, qid=qid, offset=offset).get("ndcg@10", np.nan)


class AdaBoostRegressor(Regressor, _Scored, AdaBoostParams):
    """AdaBoost.R2: the weighted median of trees of depth 3, or of another `estimator`.

    After `fit`, `estimator_weights_` and `estimator_errors_` have each member's weight and weighted error.
    """


class AdaBoostClassifier(_BoostedClassifier, AdaBoostParams):
    """Discrete (SAMME) or real AdaBoost of stumps, or of another `estimator`.

    After `fit`, `estimator_weights_` and `estimator_errors_` have each member's weight and weighted error.
    """


class BaggingRegressor(Regressor, _Bagged, BaggingParams):
    """The mean of full-grown trees, or of another `estimator`, each fitted to a bootstrap sample.

    After `fit`, `oob_prediction_` has each row's prediction by the members that left it out, and `oob_score_` their R².
    """


class BaggingClassifier(_StagedClassifier, _Bagged, BaggingParams):
    """A vote among full-grown trees, or another `estimator`, each fitted to a bootstrap sample.

    After `fit`, `oob_decision_function_` has each row's probabilities by the members that left it out, and
    `oob_score_` their accuracy.
    """


class RandomForestRegressor(Regressor, _Bagged, ForestParams):
    """Bagged trees that try some of the columns at each split. The attributes are those of `BaggingRegressor`."""


class RandomForestClassifier(_StagedClassifier, _Bagged, ForestParams):
    """Bagged trees that try a few of the columns at each split. The attributes are those of `BaggingClassifier`."""
