import numpy as np
import pytest
import torch
from torch.nn import functional

from mmgesture.learning.export import export_graph
from mmgesture.learning.muon import Muon
from mmgesture.learning.networks import ARCHITECTURES
from mmgesture.learning.networks.base import check_contract
from mmgesture.learning.networks.ddf_ct import FrameAttention
from mmgesture.learning.networks.deformable import DeformableConv2d
from mmgesture.learning.networks.images import motion_image
from mmgesture.learning.networks.range_flow import column_flow
from mmgesture.learning.networks.rivals import _SpaceTimeConv
from mmgesture.learning.pipeline import Pipeline
from mmgesture.recognition.graphs import SlidingGraph, open_graph


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def shape_for(name, shape):
    return {"vectors": (4, 1, 1), "points": (7, 32, 1), "spectra": (2, 1, 64)}.get(
        ARCHITECTURES[name].takes, shape
    )


def pipeline_of(name, shape, classes):
    network = ARCHITECTURES[name](shape, classes)
    pipeline = Pipeline(network, classes, torch.full((shape[0],), 2.0), torch.tensor(3.0))
    for parameter in pipeline.parameters():
        parameter.data += 0.03 * torch.randn_like(parameter)
    return pipeline.eval()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_exported_graphs_equal_the_network(name):
    shape = shape_for(name, (2, 20, 27))
    pipeline = pipeline_of(name, shape, 5)
    check_contract(pipeline.network, shape, 5)
    encoder = SlidingGraph(export_graph(pipeline, shape, "encoder"), 6)
    assert not isinstance(encoder.shape[0], int)  # or files would be recognised slowly
    for steps in (6, 40):
        given = {"maps": torch.rand(steps, *shape), "profile": torch.rand(steps, shape[1])}
        embeddings = pipeline.encode(**given).detach()
        found = encoder({key: value.numpy() for key, value in given.items()})
        np.testing.assert_allclose(found, embeddings, atol=1e-4)
    classifier, window = open_graph(export_graph(pipeline, shape, "classifier")), embeddings[:32]
    found = classifier.run(None, {"embeddings": window.numpy()})
    for one, other in zip(found, pipeline.classify(window), strict=True):
        np.testing.assert_allclose(one, other.detach(), atol=1e-4)
    assert (found[0].shape, found[0].sum()) == ((5,), pytest.approx(1))


def test_the_exported_spotter_answers_a_stream_as_it_would_each_step():
    pipeline, stream = pipeline_of("stroke-tcn", (4, 1, 1), 5), torch.rand(70, 64)
    spotter = SlidingGraph(export_graph(pipeline, (4, 1, 1), "spotter"), 64)
    each = torch.stack([pipeline.spot(stream[n : n + 64])[-1] for n in range(7)]).detach()
    np.testing.assert_allclose(spotter({"embeddings": stream.numpy()}), each, atol=1e-4)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_weight_of_a_network_is_trained(name):
    shape = shape_for(name, (1, 16, 16))
    network = pipeline_of(name, shape, 3).network.train()
    embeddings = network.encode(torch.rand(69, *shape), torch.rand(69, shape[1]))
    network.classify(embeddings.reshape(2, 32, -1)).square().sum().backward()
    assert [x for x, weights in network.named_parameters() if not weights.grad.any()] == []


def test_a_motion_image_is_the_path_without_its_direction():
    down_then_right = torch.tensor([[0.0, -1]] * 16 + [[1.0, 0]] * 16)
    image = motion_image(down_then_right[None])[0]
    assert min(image[4:28, 2].min(), image[2, 4:28].min()) > 0.5
    assert image[8:, 8:].max() < 0.01
    stroke = torch.tensor([[[1.0, 0]] * 32])
    torch.testing.assert_close(motion_image(stroke), motion_image(-stroke), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_encoding_step_by_step_equals_encoding_the_whole(name):
    shape = shape_for(name, (4, 32, 32))
    pipeline = pipeline_of(name, shape, 11)
    maps, profile = torch.rand(12, *shape), torch.rand(12, shape[1])
    each = [pipeline.encode(maps[n : n + 6], profile[n : n + 6]) for n in range(7)]
    torch.testing.assert_close(torch.cat(each), pipeline.encode(maps, profile), atol=1e-4, rtol=0)


@pytest.mark.parametrize("shift", [(0, 0), (1, 0), (0, -1)])
def test_whole_pixel_offsets_give_a_plain_convolution_of_the_shifted_image(shift):
    layer, images = DeformableConv2d(3, 4, (10, 13), stride=2), torch.randn(2, 3, 10, 13)
    layer.offsets.bias.data = torch.tensor(shift * 9, dtype=torch.float32)
    right, down = shift
    shifted = functional.pad(images, (1 - right, 1 + right, 1 - down, 1 + down))
    expected = functional.conv2d(shifted, layer.mix.weight.reshape(4, 3, 3, 3), stride=2)
    torch.testing.assert_close(layer(images), expected, atol=1e-4, rtol=0)


def test_offsets_are_learned():
    layer = DeformableConv2d(1, 2, (8, 8), stride=1)
    layer(torch.randn(2, 1, 8, 8)).square().sum().backward()
    assert layer.offsets.weight.grad.abs().min() > 0


def test_attention_weighs_whole_frames():
    frames = torch.rand(2, 5, 32) + 0.1
    weights = FrameAttention()(frames) / frames
    torch.testing.assert_close(weights, weights[:, :1].expand(-1, 5, -1))
    assert weights[0, 0].std() > 0.01


def test_ddf_ct_votes_between_its_two_streams():
    pipeline = pipeline_of("ddf-ct", (1, 32, 32), 6)
    maps, profile = torch.rand(37, 1, 32, 32), torch.rand(37, 32)

    def streams(maps, profile):
        return pipeline.network.classify(pipeline.encode(maps, profile)[None])[0]

    both = streams(maps, profile)
    assert (streams(2 * maps, profile) != both).any(dim=1).tolist() == [True, False]
    assert (streams(maps, 2 * profile) != both).any(dim=1).tolist() == [False, True]
    vote, _ = pipeline.classify(pipeline.encode(maps, profile))
    torch.testing.assert_close(vote, (both[0].softmax(0) + both[1].softmax(0)) / 2)


def test_column_flow_recovers_a_shift_of_a_fraction_of_a_column():
    columns = torch.arange(32.0)
    blobs = [gain * torch.exp(-(((columns - at) / 4) ** 2)) for at, gain in [(15, 1), (15.3, 0.8)]]
    assert column_flow(torch.stack(blobs)[:, None, None]).item() == pytest.approx(0.3, abs=0.02)


def test_muon_steps_equally_far_along_every_direction_of_a_slope():
    left, right = (torch.linalg.qr(torch.randn(size, 16)).Q for size in (24, 60))
    weight = torch.zeros(24, 20, 3, requires_grad=True)
    weight.grad = (left * torch.logspace(0, -1.5, 16) @ right.T).view(24, 20, 3)
    Muon([weight], lr=1 / (0.2 * 60**0.5)).step()
    along = torch.diag(left.T @ weight.detach().flatten(1) @ right)
    assert along.tolist() == pytest.approx([-1] * 16, abs=0.35)


def test_stacked_steps_give_a_3d_convolution():
    layer, maps = _SpaceTimeConv(2, 4, 3), torch.randn(7, 2, 10, 12)
    layer.layers = plain = layer.layers[0]
    weights = plain.weight.reshape(4, 3, 2, 3, 3).transpose(1, 2)
    expected = functional.conv3d(maps.transpose(0, 1), weights, None, (1, 2, 2), (0, 1, 1))
    torch.testing.assert_close(layer(maps), expected.transpose(0, 1), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("name", "seen"),
    [("doppler-cnn-1", [1, 0]), ("doppler-cnn-2", [0, 1]), ("two-channel-cnn", [1, 1])],
)
def test_a_doppler_cnn_sees_only_its_own_radars(name, seen):
    pipeline, maps = pipeline_of(name, (2, 1, 64), 8), torch.rand(37, 2, 1, 64, requires_grad=True)
    pipeline.classify(pipeline.encode(maps, torch.rand(37, 1)))[0][0].backward()
    assert maps.grad.any(dim=(0, 2, 3)).tolist() == seen


@pytest.mark.parametrize("count", [len, lambda maps: maps.shape[0]], ids=["fixed", "too hard"])
def test_an_encoder_that_cannot_take_any_length_is_run_step_by_step(count):
    class Stubborn(ARCHITECTURES["cnn-tcn"]):
        def encode(self, maps, profile):
            stacked = torch.cat([maps[n : n + count(maps) - 5] for n in range(6)], dim=1)
            return self.frame_cnn(stacked.mean(dim=1, keepdim=True))

    pipeline = Pipeline(Stubborn((1, 8, 8), 2), 2, torch.ones(1), torch.tensor(1.0)).eval()
    encoder = SlidingGraph(export_graph(pipeline, (1, 8, 8), "encoder"), 6)
    maps, profile = torch.rand(9, 1, 8, 8), torch.rand(9, 8)
    found = encoder({"maps": maps.numpy(), "profile": profile.numpy()})
    np.testing.assert_allclose(found, pipeline.encode(maps, profile).detach(), atol=1e-4)
    assert encoder.shape[0] == 6
