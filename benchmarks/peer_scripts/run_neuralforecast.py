"""NeuralForecast's DeepAR with GluonTS's network and number of windows. Its own defaults are far more work."""

from exchange import KEYS, LEVELS, OPTIONS, SPEC, cutoffs, training
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import DistributionLoss, MQLoss
from neuralforecast.models import DeepAR

model = DeepAR(
    SPEC["horizon"],
    input_size=SPEC["horizon"],
    h_train=SPEC["horizon"],
    lstm_hidden_size=40,
    futr_exog_list=SPEC["known"],
    loss=DistributionLoss("StudentT", quantiles=LEVELS),
    valid_loss=MQLoss(quantiles=LEVELS),
    scaler_type="standard",
    max_steps=OPTIONS.get("steps", 1000),
    windows_batch_size=OPTIONS.get("batch_size", 160),
    accelerator=OPTIONS.get("device", "cpu"),
    enable_progress_bar=False,
    logger=False,
)
forecaster = NeuralForecast([model], SPEC["frequency"])
for cutoff in cutoffs(standardised=True):
    history = cutoff.history[[*KEYS, "y", *SPEC["known"]]]
    history = history.assign(available_mask=history.y.notna().astype(float), y=history.y.fillna(0))
    if not cutoff.number:
        with training():
            forecaster.fit(history, id_col="id", time_col="timestamp")
    forecast = forecaster.predict(history, futr_df=cutoff.future if SPEC["known"] else None)
    cutoff.save(forecast.drop(columns="DeepAR"))
