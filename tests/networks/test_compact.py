import torch
from chequered import camera, train
from torch.nn import functional

from tussock.models.storing import load_model
from tussock.networks.compact import CELL, Compact
from tussock.networks.network import LOGITS


def test_a_flat_area_cannot_swamp_the_ground_beside_it(tmp_path):
    """Training can leave filters that nearly cancel on real ground, and add up on a flat area."""
    settings = {"pretrained": False, "detail": False}
    model = train(tmp_path, camera(tmp_path), steps=2, settings=settings).model
    network = load_model(model).predictor.module()
    torch.manual_seed(0)
    image = torch.randn(1, 3, 128, 256)
    image[..., :128] = 0
    with torch.no_grad():
        for filters in network.compact.encode16.parameters():
            filters.abs_().add_(0.1)
        beside = network(image)[LOGITS][..., 128:160]
    assert beside.abs().max() < 50


def test_decisions_by_cell_are_interpolated_bilinearly():
    network = Compact((3,), 4, pretrained=False, detail=False)
    torch.manual_seed(0)
    for shape in [(1, 1), (5, 3)]:
        cells = torch.randn(2, 4, *shape)
        expected = functional.interpolate(cells, scale_factor=CELL, mode="bilinear")
        torch.testing.assert_close(network.by_pixel(cells)[LOGITS], expected)
