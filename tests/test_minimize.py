"""Gradient descent on functions whose minima are known."""

import numpy as np
import pytest
from hedgerow import minimize
from scipy.optimize import rosen, rosen_der


def bowl(x):
    return (x[0] - 3) ** 2 + (x[1] - 9) ** 2


def slope(x):
    return 2 * (x - [3, 9])


def test_a_fixed_rate_takes_the_textbook_steps():
    found = minimize(bowl, [10, 20], jac=slope, learning_rate=0.01, tol=1e-7, keep_path=True)
    assert found.success
    assert found.x == pytest.approx([3, 9], abs=1e-7)
    assert found.path == pytest.approx([3, 9] + 0.98 ** np.arange(found.nit + 1)[:, None] * [7, 11])
    assert np.linalg.norm(slope(found.path[-2])) > 1e-7 >= np.linalg.norm(found.jac)
    assert found.fun == bowl(found.x)


def test_momentum_adam_and_schedules_follow_their_formulas():
    def steps(update):
        x, path, state = np.array([10.0, 20.0]), [], {"mean": 0, "square": 0}
        for step in range(20):
            x = x - update(slope(x), step, state)
            path.append(x)
        return np.array(path)

    def heavy_ball(gradient, _, state):
        state["mean"] = 0.8 * state["mean"] + gradient
        return 0.05 * state["mean"]

    def adam(gradient, step, state):
        state["mean"] = 0.9 * state["mean"] + 0.1 * gradient
        state["square"] = 0.999 * state["square"] + 0.001 * gradient**2
        mean, square = state["mean"] / (1 - 0.9 ** (step + 1)), state["square"] / (1 - 0.999 ** (step + 1))
        return 0.5 * mean / (np.sqrt(square) + 1e-8)

    for update, options in [
        (heavy_ball, {"learning_rate": 0.05, "momentum": 0.8}),
        (adam, {"learning_rate": 0.5, "method": "adam"}),
        (lambda gradient, step, _: 0.3 / (1 + step) * gradient, {"learning_rate": lambda step: 0.3 / (1 + step)}),
    ]:
        found = minimize(bowl, [10, 20], jac=slope, max_iter=20, keep_path=True, **options)
        assert found.path[1:] == pytest.approx(steps(update))
        assert (found.success, found.nit) == (False, 20)


@pytest.mark.parametrize("method", ["gd", "momentum", "adam", "lbfgs"])
@pytest.mark.parametrize("jac", [rosen_der, None])
def test_the_line_search_finds_rosenbrocks_minimum(method, jac):
    found = minimize(rosen, [-1.2, 1], jac=jac, method=method, tol=1e-6, max_iter=100_000, keep_path=True)
    assert found.success, found.message
    assert found.x == pytest.approx([1, 1], abs=1e-4)
    assert np.all(np.diff([rosen(x) for x in found.path]) <= 1e-15)


def test_the_line_search_gets_closer_than_the_values_can_tell():
    weights = np.array([1, 7, 30])
    found = minimize(lambda x: (1e6 + weights @ x**2, 2 * weights * x), [1, 2, 3], jac=True, tol=1e-10)
    assert found.success


def test_the_line_search_backs_out_of_where_the_function_is_undefined():
    with np.errstate(invalid="ignore", divide="ignore"):
        assert minimize(lambda x: 50 * x - np.log(x), 0.5).x == pytest.approx(0.02)


def test_shapes_and_arguments_are_passed_on():
    target = np.arange(6.0).reshape(2, 3)
    found = minimize(lambda x, aim: ((x - aim) ** 2).sum(), np.zeros((2, 3)), args=(target,), keep_path=True)
    assert found.x == pytest.approx(target, abs=1e-6)
    assert found.path.shape == (found.nit + 1, 2, 3)


def test_a_random_start_is_near_x0_and_repeats():
    def start(**options):
        return minimize(bowl, [10, 20], max_iter=0, **options).x

    assert 0 < np.abs(start(random_start=2) - [10, 20]).max() <= 2
    assert np.array_equal(start(random_start=2), start(random_start=2))
    assert not np.array_equal(start(random_start=2), start(random_start=2, random_state=1))


def test_a_callback_sees_each_step_and_can_stop_or_raise():
    seen = []
    found = minimize(bowl, [10, 20], learning_rate=0.01, callback=lambda x: seen.append(x) or len(seen) == 4)
    assert (found.nit, found.success) == (4, False)
    assert np.array_equal(seen[-1], found.x)
    with pytest.raises(ZeroDivisionError):
        minimize(bowl, [10, 20], callback=lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("fun", "options", "message"),
    [
        (bowl, {"learning_rate": 1.1}, "diverged.*learning rate of 1.1 is likely too high"),
        (bowl, {"learning_rate": 1.001, "max_iter": 50}, "diverged at step 50"),
        (bowl, {"learning_rate": 0.1, "jac": lambda x: -slope(x)}, "diverged.*check the gradient"),
        (np.sum, {}, "diverged.*may have no minimum"),
        (lambda _: np.nan, {}, "not finite at the start"),
        (bowl, {"jac": lambda _: [1]}, "gradient has shape"),
        (bowl, {"learning_rate": -1}, "learning_rate must be"),
        (bowl, {"learning_rate": lambda _: np.nan}, "learning_rate must be"),
        (bowl, {"momentum": 1}, "momentum must be"),
        (bowl, {"method": "newton"}, "method must be"),
        (bowl, {"max_iter": -1}, "max_iter must be"),
    ],
)
def test_failures_name_their_cause(fun, options, message):
    with pytest.raises(ValueError, match=message):
        minimize(fun, [10, 20], **options)


def test_a_wrong_gradient_stalls_the_line_search():
    found = minimize(bowl, [10, 20], jac=lambda x: -slope(x))
    assert not found.success
    assert "gradient may be wrong" in found.message


def test_a_large_value_does_not_swallow_the_finite_differences():
    assert minimize(lambda x: (x - 2) ** 2 + 1e12, 0).x == pytest.approx(2, abs=0.01)
    assert minimize(lambda x: (x - 1e12) ** 2, 0).x == pytest.approx(1e12)
