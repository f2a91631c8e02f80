"""A model of your own: each series' recent level, times a weekday pattern that all series share."""

import numpy as np
from safetensors.numpy import load_file, save_file

from nightcast.api import Model, Prediction, Settings


def weekdays(phases):
    """In daily data, the first phase is the share of the week that has passed."""
    return (phases[:, 0] * 7).round().astype(int)


class WeekdaySettings(Settings):
    days: int = 28  # The level is the mean of this many days.


class Weekdays(Model[WeekdaySettings]):
    settings_type = WeekdaySettings

    def fit(self, history, parent, seed, brief=False):
        days = weekdays(history.phases)
        self.pattern = np.array([np.nanmean(history.target[:, days == day]) for day in range(7)])

    def predict(self, history, future, seed):
        recent = (history.target / self.pattern[weekdays(history.phases)])[:, -self.settings.days :]
        level, deviation, ahead = np.nanmean(recent, 1), np.nanstd(recent, 1), self.pattern[weekdays(future.phases)]
        return Prediction.normal(np.outer(level, ahead), np.outer(deviation, ahead))

    def save(self, folder):
        save_file({"pattern": self.pattern}, folder / "pattern.safetensors")

    def load(self, folder):
        self.pattern = load_file(folder / "pattern.safetensors")["pattern"]
