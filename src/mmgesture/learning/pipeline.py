"""A network with what every model needs around it: input scaling and a spotter."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmgesture.learning.batches import SHAPELESS, Batch
from mmgesture.learning.networks.base import Network, Tcn

_SPOTTER_WIDTH = 60
_SPAN = 100.0  # from the faintest value that compression brings out to the peak
_TIMING_STEPS = 8.0  # brings the timing outputs near 1


class Pipeline(nn.Module):
    map_scale: Tensor
    profile_scale: Tensor

    def __init__(
        self,
        network: Network,
        classes: int,
        map_peaks: Tensor,
        profile_peak: Tensor,
        *,
        compresses: bool = False,
        spots: bool = True,
    ) -> None:
        """`compresses` takes the maps' logarithms, or a palm would outshine its fingers."""
        super().__init__()
        self.network, self._compresses = network, compresses
        self.register_buffer("map_scale", 1 / map_peaks[:, None, None])
        self.register_buffer("profile_scale", 1 / profile_peak)
        # Five levels see 63 steps. Naming the gesture too teaches it what a whole one looks like.
        self.spotter = nn.Sequential()
        if spots:
            self.spotter.append(Tcn(network.embedding_size, _SPOTTER_WIDTH, levels=5, dropout=0.0))
            self.spotter.append(nn.Linear(_SPOTTER_WIDTH, 3 + classes))

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        maps = maps * self.map_scale
        if self._compresses:
            maps = maps.sign() * torch.log(1 + _SPAN * maps.abs()) / math.log(_SPAN)
        return self.network.encode(maps, profile * self.profile_scale)

    def spot(self, embeddings: Tensor) -> Tensor:
        """For each step: the probability that a gesture is due, and its timing in steps."""
        spotted = self.spotter(embeddings[None])[0]
        return torch.cat([spotted[:, :1].sigmoid(), spotted[:, 1:3] * _TIMING_STEPS], dim=1)

    def classify(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Each label's probability, and the description that `adapt` compares clips by."""
        return self.vote(embeddings[None])[0], self.network.describe(embeddings[None])[0]

    def vote(self, windows: Tensor) -> Tensor:
        """A soft vote, since two voters can tie."""
        return self.network.classify(windows).softmax(dim=2).mean(dim=1)

    def embed(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The embeddings that a batch's indices refer to, and its arrays as tensors."""
        device = self.map_scale.device
        given = {name: torch.from_numpy(x).to(device) for name, x in batch._asdict().items()}
        encoded = self.encode(given["maps"], given["profile"]).float()
        return functional.pad(encoded, (0, 0, 1, 0)), given

    def assess(self, batch: Batch, label_smoothing: float) -> tuple[Tensor, Tensor]:
        """The loss, and for each of the batch's windows whether it was named rightly."""
        embeddings, given = self.embed(batch)
        spotting = self._spotting_loss(embeddings, given) if len(self.spotter) else 0
        logits = self.network.classify(functional.embedding(given["windows"], embeddings)).float()
        labels = given["labels"]
        each = labels.clamp(min=-1)[:, None].expand(-1, logits.shape[1])
        classifying = functional.cross_entropy(
            logits.transpose(1, 2),
            each,
            ignore_index=-1,
            reduction="sum",
            label_smoothing=label_smoothing,
        )
        # With no label for other movement, the classifier is taught to be unsure of it.
        classifying = (
            classifying
            - 0.5 * logits.log_softmax(dim=2).mean(dim=2).sum(dim=1) @ (labels == SHAPELESS).float()
        )
        right = logits.softmax(dim=2).mean(dim=1).argmax(dim=1) == labels
        return spotting + classifying / (each >= 0).sum().clamp(min=1), right

    def _spotting_loss(self, embeddings: Tensor, given: dict[str, Tensor]) -> Tensor:
        timeline = functional.embedding(given["timeline"], embeddings)
        spotted = self.spotter(timeline[None])[0].float()
        due = given["due"].float()
        spotting = functional.binary_cross_entropy_with_logits(spotted[:, 0], due, given["weights"])
        timing = functional.smooth_l1_loss(
            spotted[:, 1:3], given["timing"] / _TIMING_STEPS, reduction="none", beta=0.2
        )
        naming = functional.cross_entropy(spotted[:, 3:], given["named"], reduction="none")
        when_due = (0.3 * timing.sum(dim=1) + 0.5 * naming) @ due / due.sum().clamp(min=1)
        return 8 * spotting + when_due
