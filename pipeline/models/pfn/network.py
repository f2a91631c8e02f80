"""Define the network: a transformer over patches of steps, whose output mixes and corrects baseline forecasts."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from ...core.prediction import LEVELS, MEDIAN, NORMAL_SCORES
from . import LONGEST_CONTEXT, LONGEST_HORIZON, PATCH
from .inputs import BASELINES, PROFILES, SERIES_FEATURES, STEP_FEATURES, Inputs, compressed

WIDTH, LAYERS, HEADS = 96, 4, 3
STATE_WIDTH, STEP_WIDTH = 16, 64


class PfnNetwork(nn.Module):
    gaps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.patch = _perceptron(PATCH * STEP_FEATURES, WIDTH)
        self.series = _perceptron(SERIES_FEATURES, WIDTH)
        self.positions = nn.Parameter(0.1 * torch.randn((LONGEST_CONTEXT + LONGEST_HORIZON) // PATCH, WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.to_steps = nn.Linear(WIDTH, PATCH * STATE_WIDTH)
        self.to_patch = nn.Linear(WIDTH, STEP_WIDTH)
        self.join = nn.Linear(STATE_WIDTH + STEP_FEATURES + BASELINES, STEP_WIDTH)
        self.refine = _perceptron(STEP_WIDTH, STEP_WIDTH)
        self.widths = [BASELINES, PROFILES, 2, 1, len(LEVELS) - 1]
        self.output = nn.Linear(STEP_WIDTH, sum(self.widths))
        nn.init.zeros_(self.output.weight)
        self.register_buffer("gaps", torch.tensor(np.diff(NORMAL_SCORES), dtype=torch.float32), persistent=False)

    def forward(self, inputs: Inputs) -> Tensor:
        """Return standardised quantiles, shaped (rows, horizon, LEVELS). Context and horizon are whole patches."""
        horizon, noise = inputs.baselines.shape[1], inputs.noise[..., None]
        tokens = self._read(inputs)[:, -horizon // PATCH :]
        disagreement = compressed((inputs.baselines - inputs.baselines.mean(dim=2, keepdim=True)) / noise)
        states = self.to_steps(tokens).reshape(len(tokens), horizon, STATE_WIDTH)
        hidden = self.join(torch.cat([states, inputs.steps[:, -horizon:], disagreement], dim=2))
        hidden = gelu(hidden + self.to_patch(tokens).repeat_interleave(PATCH, dim=1))
        raw = self.output(hidden + self.refine(hidden)).float()

        preferences, weights, shifts, spread, gaps = raw.split(self.widths, dim=2)
        centre = (preferences.softmax(dim=2) * inputs.baselines).sum(dim=2, keepdim=True)
        centre = centre + (weights * inputs.patterns).sum(dim=2, keepdim=True) * noise.sqrt() / 4
        centre = centre + shifts[..., :1] * noise + shifts[..., 1:] * noise.sqrt() / 2
        rising = pad((noise * (spread + gaps).clamp(max=7).exp() * self.gaps).cumsum(dim=2), (1, 0))
        return centre + rising - rising[..., MEDIAN, None]

    def _read(self, inputs: Inputs) -> Tensor:
        patches = inputs.steps.unflatten(1, (-1, PATCH)).flatten(2)
        is_empty = inputs.scaling.present.unflatten(1, (-1, PATCH)).sum(dim=2) == 0
        first = LONGEST_CONTEXT // PATCH - is_empty.shape[1]
        tokens = self.patch(patches) + self.series(inputs.series)[:, None] + self.positions[first:][: patches.shape[1]]
        is_empty = pad(is_empty, (0, patches.shape[1] - is_empty.shape[1]))
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=is_empty)
        return self.norm(tokens)


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 2 * outputs), nn.GELU(), nn.Linear(2 * outputs, outputs))
