"""Writes small, sound files for `scripts/fuzz` to start from, in a folder for each target."""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost

ROOT = Path(__file__).resolve().parent.parent

TABLES = {
    "libsvm": ["1 qid:1 1:0.5 3:-2e3 # a\n0 qid:1 2:1\n2 qid:2 1:7\n", "-1 0:1 9:nan\r\n+1.5 4:inf\r\n"],
    "csv": [
        'Title\n\nlabel,a,b,c\n1,"x, ""y""",31/01/2024,TRUE\n2.5,NA,1-Feb-24 1:45 PM,false\n',
        "a;label;t\r\n1.234,5;0,5;2024-01-31T13:45:00Z\r\n007;1 234;?\r\n",
    ],
}


def own_models() -> list[bytes]:
    def unpack(file: bytes) -> bytes:
        return file[8:9] + pa.input_stream(pa.py_buffer(file[16 if file[8] >= 6 else 12 :]), compression="zstd").read()

    return [unpack(path.read_bytes()) for path in sorted(ROOT.glob("tests/fixtures/*.hedgerow"))]


def rivals_models() -> dict[str, list[bytes]]:
    rng, files = np.random.default_rng(0), {"lightgbm": [], "xgboost": []}
    X = pd.DataFrame({"x": rng.choice([0, 1, 2, np.nan], 200), "k": pd.Categorical(rng.choice(list("abcdef"), 200))})
    y = (X.x.fillna(1).astype(int) + X.k.cat.codes) % 3
    numbers = X[["x"]].to_numpy()
    for table, role in [(X, "Classifier"), (X, "Regressor"), (numbers, "Classifier")]:
        light = getattr(lightgbm, "LGBM" + role)(n_estimators=2, num_leaves=3, min_data_per_group=1, verbose=-1)
        files["lightgbm"].append(light.fit(table, y).booster_.model_to_string().encode())
        vector_leaves = [{"multi_strategy": "multi_output_tree"}] if table is numbers else []
        for more in [{}, {"booster": "dart"}, *vector_leaves]:
            model = getattr(xgboost, "XGB" + role)(n_estimators=1, max_depth=2, enable_categorical=True, **more)
            files["xgboost"] += [bytes(model.fit(table, y).get_booster().save_raw(form)) for form in ["json", "ubj"]]
    return files


if __name__ == "__main__":
    tables = {target: [text.encode() for text in texts] for target, texts in TABLES.items()}
    for target, files in {"hedgerow": own_models(), **rivals_models(), **tables}.items():
        (folder := Path(sys.argv[1], target)).mkdir(parents=True)
        for at, file in enumerate(files):
            (folder / f"seed-{at}").write_bytes(file)
