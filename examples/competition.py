"""Tune with Optuna, pruning poor trials, then cross-validate, average the folds' predictions and plot SHAP values."""

import hedgerow
import numpy as np
import optuna
import pandas as pd

rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["usage", "tenure", "noise"])
table["plan"] = rng.choice(["basic", "family", "business"], len(table))
log_odds = 2 * table.usage * (table.plan != "business") - table.tenure
churned = log_odds + rng.logistic(size=len(table)) > 0
X, y, X_test, y_test = table[:2000], churned[:2000], table[2000:], churned[2000:]


def objective(trial: optuna.Trial) -> float:
    def prune(progress: hedgerow.Progress) -> None:
        trial.report(progress.validation_loss, progress.round)
        if trial.should_prune():
            raise optuna.TrialPruned

    model = hedgerow.GradientBoostingClassifier(
        max_leaf_nodes=trial.suggest_int("max_leaf_nodes", 2, 64, log=True),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 2, 100, log=True),
        averaged_folds=3,
        callbacks=[prune],
    )
    # Each row is judged by the averaged fold that left it out, so one fit scores a trial.
    return model.fit(X, y).history_["validation_loss"].min()


optuna.logging.set_verbosity(optuna.logging.WARNING)
pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=20)
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
study.optimize(objective, n_trials=8)

found = hedgerow.cv(hedgerow.GradientBoostingClassifier(**study.best_params, averaged_folds=3), X, y, folds=3)
submission = np.mean([model.predict_proba(X_test)[:, 1] for model in found.models], axis=0)
hedgerow.plot.shap_summary(found.models[0], X_test[:200]).figure.savefig("shap.png", bbox_inches="tight")

print(f"Best of {len(study.trials)} trials: {study.best_params}")
print(f"AUC over the folds: {found.mean['auc']:.3f} ± {found.std['auc']:.3f}")
print(f"Accuracy on the test rows: {np.mean((submission > 0.5) == y_test):.3f}")
