"""Training a projection to tell objects apart, beyond what their spreads alone can show."""

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch.nn.functional import cross_entropy, normalize

#: It learns from objects with this many visits, if there are enough of them.
_FEWEST_VISITS, _FEWEST_OBJECTS = 3, 100
#: Of more objects than this it takes a sample, and moves the less: their spreads say enough.
_MOST_OBJECTS = 1000
_MOST_AXES = 320
_EPOCHS, _BATCH, _MOST_BATCHES = 6, 512, 24
_RATE, _TEMPERATURE = 0.001, 0.05
#: Noise on the embeddings, as a share of their spread.
_NOISE = 0.2
#: An object's likest others may be parts of it that were not joined, and are not pushed away.
_SPARED = 2


@threadpool_limits.wrap(1)
def sharpen(
    projection: NDArray[np.float32],
    centred: NDArray[np.float32],
    visits: np.ndarray,
    objects: np.ndarray,
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """Draw each row towards its object's other visits, and away from the other objects.

    The columns of `projection` rise in importance. With too few objects, it is returned as it is.
    """
    known = np.flatnonzero(np.bincount(objects[np.unique(visits, True)[1]]) >= _FEWEST_VISITS)
    if len(known) < _FEWEST_OBJECTS:
        return projection
    rows = np.isin(objects, rng.permutation(known)[:_MOST_OBJECTS])
    vectors = torch.from_numpy(centred[rows])
    visit, owner = (
        torch.from_numpy(np.unique(each[rows], return_inverse=True)[1])
        for each in (visits, objects)
    )
    weights = torch.tensor(projection[:, -_MOST_AXES:], requires_grad=True)
    optimiser = torch.optim.Adam([weights], _RATE * min(_MOST_OBJECTS / len(known), 1), fused=True)
    random = torch.Generator().manual_seed(int(rng.integers(1 << 31)))
    spread = _NOISE * vectors.std(dim=0)
    for _ in range(_EPOCHS):
        looks = normalize(vectors @ weights.detach())
        by_visit, by_object = _sums(visit, looks), _sums(owner, looks)
        centres = normalize(by_object)
        spared = (centres @ centres.T).topk(_SPARED + 1).indices
        for batch in torch.randperm(len(vectors), generator=random).split(_BATCH)[:_MOST_BATCHES]:
            own, noise = owner[batch], torch.randn(len(batch), len(spread), generator=random)
            looks = normalize((vectors[batch] + spread * noise) @ weights)
            true = (looks * normalize(by_object[own] - by_visit[visit[batch]])).sum(1, keepdim=True)
            cosines = (looks @ centres.T).scatter(1, spared[own], -1).scatter(1, own[:, None], true)
            optimiser.zero_grad()
            cross_entropy(cosines / _TEMPERATURE, own).backward()
            optimiser.step()
    return weights.detach().numpy()


def _sums(groups: torch.Tensor, looks: torch.Tensor) -> torch.Tensor:
    return torch.zeros(int(groups.max()) + 1, looks.shape[1]).index_add_(0, groups, looks)
