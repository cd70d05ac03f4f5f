"""The judge in PyTorch, and its packing into the form that the kernel reads."""

import json
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from motejury_node.detector.kernel import judge
from motejury_node.detector.kernel.figures import FIGURES, figure_names
from motejury_simulator.training.answers import FINDINGS, KIND, KIND_WEIGHT
from motejury_simulator.training.examples import ESTIMATE_WEIGHT, MISSES, Examples
from motejury_simulator.training.optimiser import Soap
from motejury_simulator.worlds.recording import Indices

FIRST, SECOND, MEMORY, THIRD = 44, 32, 8, 20  # units in each layer
LANES, STRIDE = 128, 48  # each update reads so many examples on from so many places
LANE_LIFE = 4  # updates before a lane moves elsewhere, on average
BLUNDER_SHARE = 0.12  # of those moves
PEAK_RATE, WARM_UP = 5e-3, 50  # the learning rate rises for so many updates, and then falls to zero
SHARES = (1.0, 0.5, 0.5)  # of the three findings in the loss
UNKNOWABLE = 0.01  # of what is planted. A hopeless case must not teach the judge to guess
KIND_SHARE, ESTIMATE_SHARE = 0.08, 0.15

Memory = tuple[Tensor, Tensor]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(FIGURES, FIRST), nn.Linear(FIRST, SECOND)
        self.lstm = nn.LSTM(SECOND, MEMORY)
        self.third, self.last = nn.Linear(SECOND + MEMORY, THIRD), nn.Linear(THIRD, judge.OUTPUTS)
        with torch.no_grad():
            # Cells start with memories from short to long, and every finding starts unlikely.
            _, _, _, bias = self.lstm.parameters()
            bias[:MEMORY], bias[MEMORY : 2 * MEMORY] = -torch.linspace(0, 3, MEMORY), torch.linspace(0, 4, MEMORY)
            self.last.bias[:FINDINGS] = -3

    def forward(self, figures: Tensor, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        present = self.second(self.first(figures).relu()).relu()
        remembered, kept = self.lstm(present, memory)
        return self.last(self.third(torch.cat([present, remembered], -1)).relu()), kept


def loss_of(odds: Tensor, answers: Tensor) -> Tensor:
    """One term for each finding, then the kind's and the estimate's."""
    odds, answers = odds.flatten(0, 1), answers.flatten(0, 1)
    is_so, said = answers[:, :FINDINGS], odds[:, :FINDINGS]
    missed, blamed = -(said.sigmoid() + UNKNOWABLE).log(), functional.softplus(said)
    findings = torch.lerp(blamed, missed, is_so) * answers[:, FINDINGS:KIND]
    faults = answers[:, KIND_WEIGHT].nonzero()[:, 0]
    odds, known = odds[faults], answers[faults]
    kinds = functional.cross_entropy(odds[:, judge.KINDS : judge.ESTIMATES], known[:, KIND].long(), reduction="none")
    misses = (odds[:, judge.ESTIMATES :].softmax(-1) * known[:, MISSES:]).sum(-1).abs()
    rest = torch.stack([kinds @ known[:, KIND_WEIGHT], misses @ known[:, ESTIMATE_WEIGHT]])
    return torch.cat([findings.sum(0), rest]) / len(answers)


class Trainer:
    """On one thread, so that the result does not depend on the number of cores."""

    def __init__(self, seed: int, updates: int) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)
        self.network, self._rng = Network(), np.random.default_rng(seed)
        self._optimisers = [Soap(weights) for weights in self.network.parameters()]
        self._rates = iter(PEAK_RATE * np.minimum(np.arange(1, updates + 1) / WARM_UP, np.linspace(1, 0, updates)))
        self._centre, self._scale = torch.zeros(FIGURES), torch.ones(FIGURES)
        self._has_begun = False

    def fit(self, pool: Sequence[Examples], updates: int) -> list[float]:
        """Returns the mean of each term of the loss."""
        rng = self._rng
        if not self._has_begun:
            sample = torch.from_numpy(np.concatenate([part.figures[::20] for part in pool])).float()
            self._centre, self._scale, self._has_begun = sample.mean(0), sample.std(0).clamp(min=0.5), True
        shares, total = torch.tensor([*SHARES, KIND_SHARE, ESTIMATE_SHARE]), torch.zeros(FINDINGS + 2)
        memory = (torch.zeros(1, LANES, MEMORY), torch.zeros(1, LANES, MEMORY))
        blunders = [np.flatnonzero(part.is_blunder) for part in pool]
        lanes = [(pool[0], len(pool[0].figures))] * LANES
        for _ in range(updates):
            stays = rng.random(LANES) > 1 / LANE_LIFE
            for lane, (part, first) in enumerate(lanes):
                stays[lane] &= first + 2 * STRIDE <= len(part.figures)
                lanes[lane] = (part, first + STRIDE) if stays[lane] else self._place(pool, blunders)
            figures = torch.from_numpy(np.stack([part.figures[at : at + STRIDE] for part, at in lanes], 1)).float()
            answers = torch.from_numpy(np.stack([part.answers[at : at + STRIDE] for part, at in lanes], 1)).float()
            kept = torch.from_numpy(stays)[None, :, None]
            figures.sub_(self._centre).div_(self._scale)
            odds, memory = self.network(figures, (memory[0].detach() * kept, memory[1].detach() * kept))
            terms = loss_of(odds, answers)
            self.network.zero_grad()
            torch.autograd.backward(terms @ shares)
            nn.utils.clip_grad_norm_(self.network.parameters(), 0.25)
            rate = float(next(self._rates))
            for optimiser, weights in zip(self._optimisers, self.network.parameters(), strict=True):
                optimiser.step(weights.grad, rate)
            total += terms.detach()
        return [float(term) / updates for term in total]

    def _place(self, pool: Sequence[Examples], blunders: list[Indices]) -> tuple[Examples, int]:
        """Anywhere, or shortly before a blunder: those are rare, and what matters most."""
        rng = self._rng
        number = int(rng.integers(len(pool)))
        part, starts = pool[number], blunders[number]
        last = len(part.figures) - STRIDE
        if len(starts) and rng.random() < BLUNDER_SHARE:
            return part, min(max(int(starts[rng.integers(len(starts))] - rng.integers(STRIDE // 3, STRIDE)), 0), last)
        return part, int(rng.integers(last))

    def packed(self) -> bytes:
        network = self.network
        from_input, from_memory, bias, other_bias = network.lstm.parameters()
        first = network.first.weight / self._scale
        layers = [
            (first, network.first.bias - first @ self._centre),
            (network.second.weight, network.second.bias),
            (torch.cat([from_input, from_memory], 1), bias + other_bias),
            (network.third.weight, network.third.bias),
            (network.last.weight, network.last.bias),
        ]
        sizes, body = [], b""
        for weights, biases in layers:
            values = torch.cat([biases, weights.flatten()]).detach().numpy()
            scale = float(2.0 ** np.ceil(np.log2(np.abs(values).max() / 32767)))
            sizes.append([*weights.shape, scale])
            body += np.rint(values / scale).astype("<i2").tobytes()
        return json.dumps({"figures": figure_names(), "layers": sizes}).encode() + b"\n" + body
