"""The scripts in examples/ run, and their results are right."""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a script beside a copy of examples/, and returns its globals."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    verbosity = optuna.logging.get_verbosity()

    def run_script(name):
        names = runpy.run_path(f"examples/{name}.py", run_name="__main__")
        assert capsys.readouterr().out
        return SimpleNamespace(**names)

    yield run_script
    optuna.logging.set_verbosity(verbosity)
    plt.close("all")


def test_competition_prunes_trials_and_nears_the_best_accuracy(run):
    script = run("competition")
    assert {trial.state.name for trial in script.study.trials} == {"COMPLETE", "PRUNED"}
    best = np.mean((script.log_odds[script.y_test.index] > 0) == script.y_test)
    assert np.mean((script.submission > 0.5) == script.y_test) > best - 0.03
    assert Path("shap.png").read_bytes().startswith(b"\x89PNG")


def test_insurance_finds_a_yearly_rate_that_never_falls(run):
    script = run("insurance")
    rates = script.tariff.claims_a_year
    assert rates.is_monotonic_increasing
    np.testing.assert_allclose(rates, 0.15 * np.exp(0.12 * script.tariff.malus), rtol=0.3)
    assert script.expected.sum() == pytest.approx(script.claims[script.new].sum(), rel=0.1)


def test_demand_follows_the_calendar_and_covers_the_future(run):
    script = run("demand")
    forecast = script.forecast
    assert {"hour(time)", "weekday(time)"} <= set(script.model.model_.derived_features())
    assert forecast["median"].between(forecast.low, forecast.high).all()
    assert forecast["median"].corr(forecast.actual) > 0.9
    assert script.coverage == pytest.approx(0.8, abs=0.07)


def test_search_ranks_well_and_its_exports_agree(run):
    script = run("search")
    assert script.metrics["ndcg@10"] > 0.9
    assert script.gaps["ONNX"] < 1e-5
    assert script.gaps["XGBoost"] < 1e-5


def test_serving_answers_as_the_estimator_does_and_names_a_missing_column(run):
    script = run("serving")
    whole, partial, refused = map(json.loads, script.answers)
    batch = script.trained.predict_proba([json.loads(request) for request in script.requests[:2]])
    assert [list(whole.values()), list(partial.values())] == batch.tolist()
    assert [max(answer, key=answer.get) for answer in (whole, partial)] == ["Gentoo", "Adelie"]
    assert "flipper_length_mm" in refused["error"]
