"""What layers say of themselves."""

from tussock.layers.layer import BandLayer, FormulaLayer, layers_by_sensor


def test_a_formula_across_two_sensors_needs_both():
    layers = [
        BandLayer(name="rgb.red"),
        FormulaLayer(name="ratio", formula="may.ms.nir / rgb.red"),
        BandLayer(name="may.ms.nir"),
    ]
    found = [(sensor, own.tolist()) for sensor, own in layers_by_sensor(layers).items()]
    assert found == [("rgb", [True, True, False]), ("may.ms", [False, True, True])]
