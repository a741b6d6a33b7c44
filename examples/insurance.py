"""Model how often policies claim, with exposure as an offset and a rate that never falls as the malus rises."""

import hedgerow
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
rows = 20_000
policies = pd.DataFrame(
    {
        "age": rng.integers(18, 80, rows),
        "malus": rng.integers(0, 11, rows),
        "area": rng.choice(["city", "town", "country"], rows),
    }
)
years = rng.uniform(0.1, 1, rows)
true_rate = 0.15 * np.exp(0.12 * policies.malus + 0.6 * (policies.age < 25) + 0.3 * (policies.area == "city"))
claims = rng.poisson(true_rate * years)
past, new = slice(15_000), slice(15_000, None)

# The raw score is the logarithm of the count, so the offset is the logarithm of the exposure.
model = hedgerow.GradientBoostingRegressor(loss="poisson", monotonic_cst={"malus": 1})
model.fit(policies[past], claims[past], offset=np.log(years[past]))
expected = model.predict(policies[new], offset=np.log(years[new]))
print(f"Claims on new policies: {expected.sum():.0f} expected, {claims[new].sum()} made")

# An offset of zero is one year of cover.
tariff = pd.DataFrame({"age": 40, "malus": range(11), "area": "town"})
tariff["claims_a_year"] = model.predict(tariff, offset=np.zeros(len(tariff)))
print(tariff.round(3).to_string(index=False))
