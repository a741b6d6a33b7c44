"""Forecast four weeks of hourly demand as quantiles, validating on the latest rows."""

import hedgerow
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
hours = pd.date_range("2024-01-01", periods=24 * 7 * 20, freq="h")
table = pd.DataFrame({"time": hours, "rain": rng.random(len(hours)) < 0.2})
usual = (60 - 40 * np.cos(2 * np.pi * hours.hour / 24)) * np.where(hours.day_of_week < 5, 1, 0.6)
rentals = rng.poisson(usual * np.where(table.rain, 0.5, 1))
past, future = slice(-24 * 28), slice(-24 * 28, None)

# With a time, early stopping holds out the latest rows. The hour and the weekday are derived from it.
model = hedgerow.GradientBoostingRegressor(quantile=[0.1, 0.5, 0.9])
model.fit(table[past], rentals[past], time="time")
forecast = pd.DataFrame(model.predict(table[future]), hours[future], ["low", "median", "high"])
forecast["actual"] = rentals[future]

# Fitted quantiles tend to lie too close together. The interval corrects the outer two by the held-out rows.
lower, upper = model.predict_interval(table[future], coverage=0.8).T
coverage = forecast.actual.between(lower, upper).mean()

print(forecast.head(6).round(1))
print("Derived features:", ", ".join(model.model_.derived_features()))
print(f"The 80% interval held {coverage:.0%} of the hours")
