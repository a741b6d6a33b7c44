"""The report, in a real browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from command_line import folder, refuse, succeed  # noqa: F401 (folder is a fixture)
from playwright.sync_api import sync_playwright

# Text that leaves its chart, or runs into other text there.
MISPLACED = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent);
    const boxes = texts.map(text => text.getBoundingClientRect());
    const meet = (a, b) => a != b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const leaves = box => box.left < frame.left - 1 || box.right > frame.right + 1;
    const strays = box => leaves(box) || boxes.some(other => meet(box, other));
    return texts.filter((_, at) => strays(boxes[at])).map(text => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs Chromium or Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, training):
    succeed(f"train data.csv {training} --output model")
    succeed("report model data.csv --output report.html")
    page, events, address = browser.new_page(), [], Path("report.html").absolute().as_uri()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address)
    assert events == [address]
    for width in 1280, 360:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISPLACED) == []
    return page


@pytest.mark.parametrize(
    ("training", "charts"),
    [
        ("--target y", ["Residuals", "Calibration", "Learning curve"]),
        ("--target y --learner forest --n-estimators 5", ["Residuals", "Calibration"]),
        ("--target y --quantile 0.1,0.5,0.9 --n-estimators 20", ["Calibration", "Learning curve"]),
        ("--target count --event active --n-estimators 20", ["Learning curve"]),
        ("--target active --learner linear", ["Calibration", "Learning curve"]),
        ("--target count --task classification", ["Calibration", "Learning curve"]),
        ("--target count --qid joined --n-estimators 5", ["Relevance", "Learning curve"]),
    ],
)
def test_the_page_has_the_scores_and_a_chart_for_each_column(browser, training, charts):
    page = opened(browser, training)
    scores = json.loads(succeed("evaluate model data.csv --json"))
    shown = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    assert {name: float(text.split()[0]) for name, text in shown.items()} | {"rows": 1500} == pytest.approx(
        scores, 1e-4
    )
    columns = page.locator("td:first-child").all_inner_texts()
    assert sorted(columns) == sorted(each["name"] for each in json.loads(succeed("inspect model --json"))["columns"])
    assert page.locator("figcaption", has_not_text="Later rounds").all_inner_texts() == charts + columns
    assert all(chart.locator("circle, polyline").count() for chart in page.locator("svg").all())


def test_a_good_classifiers_calibration_lies_on_the_diagonal(browser, rng, abc):
    X = abc[0].sample(20_000, replace=True, random_state=0)
    X.assign(y=X.a + rng.logistic(size=len(X)) > 0).to_csv("data.csv", index=False)
    chart = opened(browser, "--target y --learner linear").locator("svg").first
    lines = [line.get_attribute("points").replace(",", " ").split() for line in chart.locator("polyline").all()]
    found, diagonal = (np.array(line, float).reshape(-1, 2).T for line in lines)
    assert np.abs(found[1] - np.interp(found[0], *diagonal)).max() < 12


def test_text_from_the_file_stays_text(browser, mixed):
    X, y = mixed
    name, level = '<img src="x" onerror="alert(1)">', "</text><script>1</script>" + "W" * 200
    X = X.assign(plan=X.plan.replace("pro", level), y=np.where(y > 3, "<b>yes", "&amp;"))
    X.rename(columns={"amount": name}).to_csv("data.csv", index=False)
    page = opened(browser, "--target y")
    assert page.locator("img, script, b").count() == 0
    assert name in page.locator("td").all_inner_texts()
    assert page.locator("h1").inner_text().endswith("&amp;, <b>yes")
    refuse("report model data.csv --output data.csv", "also an input")
