"""Save a model, load it as a service would, and answer one JSON row at a time."""

import json

import hedgerow
import pandas as pd

penguins = pd.read_csv("examples/penguins.csv")
X, y = penguins[["island", "bill_length_mm", "flipper_length_mm"]], penguins.species
# One model, rather than an average of folds, is smaller and quicker to answer.
trained = hedgerow.GradientBoostingClassifier(averaged_folds=1).fit(X, y)
trained.save("penguins.hedgerow")

# A service loads the model once, and may share it between threads.
model = hedgerow.load("penguins.hedgerow")


def answer(request: str) -> str:
    try:
        (probabilities,) = model.predict_proba(json.loads(request))
    except (TypeError, ValueError) as error:
        return json.dumps({"error": str(error)})
    return json.dumps(dict(zip(model.classes.tolist(), probabilities.tolist(), strict=True)))


requests = [
    '{"island": "Biscoe", "bill_length_mm": 47.5, "flipper_length_mm": 217}',
    '{"island": "Anvers", "bill_length_mm": 37.0, "flipper_length_mm": null}',  # A new level and a missing value
    '{"island": "Dream", "bill_length_mm": 49.0}',  # A column left out, which is an error
]
answers = [answer(request) for request in requests]
print(*answers, sep="\n")
