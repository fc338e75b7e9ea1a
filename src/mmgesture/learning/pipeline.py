"""A network with what every model needs around it: input scaling and a spotter."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmgesture.learning.batches import Batch
from mmgesture.learning.networks.base import Network, Tcn

_SPOTTER_WIDTH = 60
_TIMING_STEPS = 8.0  # brings the timing outputs near 1


class Pipeline(nn.Module):
    map_scale: Tensor
    profile_scale: Tensor

    def __init__(self, network: Network, classes: int, map_peaks: Tensor, profile_peak: Tensor):
        super().__init__()
        self.network = network
        self.register_buffer("map_scale", 1 / map_peaks[:, None, None])
        self.register_buffer("profile_scale", 1 / profile_peak)
        # Five levels see 63 steps. Naming the gesture too teaches it what a whole one looks like.
        self.spotter = nn.Sequential(
            Tcn(network.embedding_size, _SPOTTER_WIDTH, levels=5, dropout=0.0),
            nn.Conv1d(_SPOTTER_WIDTH, 3 + classes, 1),
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        return self.network.encode(maps * self.map_scale, profile * self.profile_scale)

    def spot(self, embeddings: Tensor) -> Tensor:
        """For the last step: the probability that a gesture is due, and its timing in steps."""
        last = self.spotter(embeddings.T[None])[0, :, -1]
        return torch.cat([last[:1].sigmoid(), last[1:3] * _TIMING_STEPS])

    def classify(self, embeddings: Tensor) -> Tensor:
        """A soft vote, since two voters can tie."""
        return self.network.classify(embeddings[None])[0].softmax(dim=1).mean(dim=0)

    def assess(self, batch: Batch, label_smoothing: float) -> tuple[Tensor, Tensor]:
        """The loss, and for each of the batch's clips whether it was named rightly."""
        given = {name: torch.from_numpy(array) for name, array in batch._asdict().items()}
        encoded = self.encode(given["maps"], given["profile"]).float()
        embeddings = functional.pad(encoded, (0, 0, 1, 0))  # row 0 is the silence outside a stream

        timeline = functional.embedding(given["timeline"], embeddings)
        spotted = self.spotter(timeline.T[None])[0].T.float()
        due, scored = given["due"], given["scored"]
        spotting = functional.binary_cross_entropy_with_logits(
            spotted[:, 0], due.float(), scored.float()
        )
        timing = functional.smooth_l1_loss(
            spotted[due, 1:3], given["timing"][due] / _TIMING_STEPS, reduction="sum", beta=0.2
        )
        naming = functional.cross_entropy(spotted[due, 3:], given["named"][due], reduction="sum")
        loss = 8 * spotting + (0.3 * timing + 0.5 * naming) / due.sum().clamp(min=1)

        logits = self.network.classify(functional.embedding(given["windows"], embeddings)).float()
        labels = given["labels"]
        real = labels >= 0
        logits, labels = logits[real], labels[real]
        each = labels[:, None].expand(-1, logits.shape[1])
        classifying = functional.cross_entropy(
            logits.transpose(1, 2), each, reduction="sum", label_smoothing=label_smoothing
        )
        right = logits.softmax(dim=2).mean(dim=1).argmax(dim=1) == labels
        return loss + classifying / max(each.numel(), 1), right
