import numpy as np
import onnxruntime
import pytest
import torch
from torch.nn import functional

from mmgesture.learning.export import export_graphs
from mmgesture.learning.muon import Muon
from mmgesture.learning.networks import ARCHITECTURES
from mmgesture.learning.networks.ddf_ct import FrameAttention
from mmgesture.learning.networks.deformable import DeformableConv2d
from mmgesture.learning.networks.range_flow import column_flow
from mmgesture.learning.pipeline import Pipeline


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def shape_for(name, shape):
    return {"vectors": (4, 1, 1), "points": (7, 32, 1)}.get(ARCHITECTURES[name].takes, shape)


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
    methods = {
        "encoder": pipeline.encode,
        "spotter": pipeline.spot,
        "classifier": pipeline.classify,
    }
    for graph, data in export_graphs(pipeline, shape).items():
        session = onnxruntime.InferenceSession(data)
        inputs = {item.name: torch.rand(item.shape) for item in session.get_inputs()}
        found = session.run(None, {key: value.numpy() for key, value in inputs.items()})
        made = methods[graph](**inputs)
        for one, other in zip(found, made if graph == "classifier" else [made], strict=True):
            np.testing.assert_allclose(one, other.detach(), atol=1e-4)
    assert (found[0].shape, found[0].sum()) == ((5,), pytest.approx(1))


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
    Muon([weight], weight_decay=0).step(1 / (0.2 * 60**0.5))
    along = torch.diag(left.T @ weight.detach().flatten(1) @ right)
    assert along.tolist() == pytest.approx([-1] * 16, abs=0.35)
