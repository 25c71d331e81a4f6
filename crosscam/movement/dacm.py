"""DaCM, the paper's Eq. 2-7: the chance of each camera, given a source camera and a delay.

A source's graph has a node for each camera that it is linked to, and one for all the rest.
"""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from crosscam.movement.frequency import Counts, Grid, column_widths

_WIDTH = 32  # D
_MAX_PERIOD = 10_000.0  # lambda
_BLOCKS = 2
_ADJACENCY_RANK = 4
_CELLS_A_STEP = 1024
#: Training takes this many passes over the cells, and at least this many steps.
_EPOCHS = 4
_FEWEST_STEPS = 240


def embed_delays(middles: Tensor, widths: Tensor) -> Tensor:
    """Eq. 2, averaged over each range of delays so that short waves fade in wide ranges."""
    rates = _MAX_PERIOD ** -(torch.arange(0, _WIDTH, 2, dtype=torch.float64) / _WIDTH)
    angles, fade = middles[:, None] * rates, torch.sinc(widths[:, None] * rates / math.tau)
    return torch.stack([angles.sin() * fade, angles.cos() * fade], dim=2).flatten(1).float()


class CoMoBlock(nn.Module):
    """Eq. 4, with the adjacency matrix as the identity plus a dense or a low-rank matrix."""

    def __init__(self, count: int, full: bool) -> None:
        super().__init__()
        rank = count + 1 if full else _ADJACENCY_RANK
        self.receive = nn.Parameter(torch.zeros(count + 1, rank))
        self.send = nn.Parameter(torch.eye(rank) if full else torch.randn(count + 1, rank) * 0.1)
        self.send.requires_grad_(not full)
        self.norm, self.transfer = nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH, bias=False)

    def forward(self, graph: Tensor, nodes: Tensor, present: Tensor) -> Tensor:
        """`graph` is (sources, delays, nodes, D); `nodes` and `present` are (sources, nodes)."""
        send = self.send[nodes] * present[..., None]
        adjacency = torch.eye(nodes.shape[1]) + self.receive[nodes] @ send.mT
        mixed = torch.einsum("snm,stmd->stnd", adjacency, self.norm(graph))
        return nn.functional.gelu(self.transfer(mixed))


class DaCM(nn.Module):
    """With `full`, each link has the paper's own D x D matrix.

    Otherwise each link weighs the D waves and all share one matrix, which is D times smaller.
    """

    nodes: Tensor
    present: Tensor

    def __init__(self, grid: Grid, full: bool = False) -> None:
        super().__init__()
        places = np.arange(len(grid.links)) - grid.sources.searchsorted(grid.sources)
        size = places.max() + 2
        nodes = np.full((grid.count, size), grid.count)
        nodes[grid.sources, places] = grid.links % (grid.count + 1)
        present = nodes < grid.count
        present[:, -1] = grid.unlinked > 0
        self.places, self.full = places, full
        self.register_buffer("nodes", torch.from_numpy(nodes))
        self.register_buffer("present", torch.from_numpy(present))
        shape = (grid.count, size, _WIDTH, _WIDTH) if full else (grid.count, size, _WIDTH)
        self.spatial = nn.Parameter(torch.randn(shape) * 0.05)
        self.shared = nn.Identity() if full else nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.bias = nn.Parameter(torch.randn(grid.count, size, _WIDTH) * 0.02)
        self.blocks = nn.ModuleList(CoMoBlock(grid.count, full) for _ in range(_BLOCKS))
        self.classifier = nn.Sequential(nn.BatchNorm1d(_WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))

    def forward(self, sources: Tensor, delays: Tensor) -> Tensor:
        """Return (sources, delays, nodes) log-chances for embedded delays of shape (delays, D)."""
        waves = delays / (delays.abs().sum(dim=1, keepdim=True) + 1)
        if self.full:
            graph = torch.einsum("snjd,tj->stnd", self.spatial[sources], waves)
        else:
            graph = self.shared(self.spatial[sources, None] * waves[:, None]) * _WIDTH**0.5
        graph = graph + self.bias[sources, None]
        nodes, present = self.nodes[sources], self.present[sources]
        for block in self.blocks:
            graph = block(graph, nodes, present)
        logits = self.classifier(graph.reshape(-1, _WIDTH)).reshape(graph.shape[:3])
        return logits.masked_fill(~present[:, None], -1e4).log_softmax(dim=2)


class Trainer:
    """Trains a DaCM on passages counted by source, delay and target, which is Eq. 7's loss."""

    def __init__(self, grid: Grid, seed: int, full: bool = False) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = DaCM(grid, full)
        self._grid, self._random = grid, torch.Generator().manual_seed(seed)
        edges, widths = grid.edges, column_widths(grid.edges)
        middles = np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]]
        self._delays = embed_delays(torch.from_numpy(middles), torch.from_numpy(widths))
        self._batch = max(_CELLS_A_STEP // len(middles), 1)

    # The steps are small, and threads that wait for each other crawl on a busy machine.
    @threadpool_limits.wrap(1)
    def train(self, counts: Counts, held_out: Counts | None = None, effort: float = 1.0) -> None:
        """Fit to `counts`. With `held_out`, keep the weights that predict those best."""
        targets, network = self._targets(counts), self.network
        batches = math.ceil(self._grid.count / self._batch)
        epochs = math.ceil(effort * max(_EPOCHS, _FEWEST_STEPS / batches))
        optimiser = torch.optim.Adam(network.parameters(), lr=0.01 * effort, fused=True)
        schedule = torch.optim.lr_scheduler.StepLR(optimiser, math.ceil(epochs * 0.8), 0.1)
        best, kept = -math.inf, None
        for epoch in range(epochs):
            network.train()
            order = torch.randperm(self._grid.count, generator=self._random)
            for sources in order.tensor_split(batches):
                wanted = targets[sources]
                loss = -(network(sources, self._delays) * wanted).sum() / (wanted.sum() + 1)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            schedule.step()
            if held_out and (epochs - 1 - epoch) % max(epochs // 12, 1) == 0:
                likelihood = float((self._predict() * self._targets(held_out)).sum())
                if likelihood > best:
                    best, kept = likelihood, copy.deepcopy(network.state_dict())
        if kept:
            network.load_state_dict(kept)

    def chances(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return by delay each link's chance, and each camera's of a camera it has no link to."""
        chances = self._predict().exp().numpy()
        return chances[self._grid.sources, :, self.network.places], chances[:, :, -1]

    @torch.no_grad()
    def _predict(self) -> Tensor:
        self.network.eval()
        batches = torch.arange(self._grid.count).split(self._batch)
        return torch.cat([self.network(sources, self._delays) for sources in batches])

    def _targets(self, counts: Counts) -> Tensor:
        targets = np.zeros((self._grid.count, len(self._delays), self.network.nodes.shape[1]), "f4")
        targets[self._grid.sources, :, self.network.places] = counts.linked
        targets[:, :, -1] = counts.elsewhere
        return torch.from_numpy(targets)
