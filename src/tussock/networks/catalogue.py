"""Architectures by name. A model file can build these, and nothing else."""

import pkgutil
from typing import TYPE_CHECKING

from pydantic import BaseModel

from tussock.errors import InputError

if TYPE_CHECKING:
    from tussock.networks.network import Network

Options = dict[str, bool | int | float | str | None]

# Named by path, so that mapping with a compiled network never waits for PyTorch to load.
ARCHITECTURES = {
    "compact": "tussock.networks.compact:Compact",
    "combined": "tussock.networks.combined:Combined",
    "unetpp": "tussock.networks.resnet_segmenters:UnetPlusPlus",
    "deeplabv3plus": "tussock.networks.resnet_segmenters:DeepLabV3Plus",
    "pspnet": "tussock.networks.resnet_segmenters:PspNet",
    "fpn": "tussock.networks.resnet_segmenters:Fpn",
    "unet": "tussock.networks.dual.unet:Unet",
    "swinunet": "tussock.networks.dual.swin_unet:SwinUnet",
    "afdfnet": "tussock.networks.wetland.afdfnet:AfdfNet",
    "deeplabv3": "tussock.networks.wetland.dilated:DeepLabV3",
    "dlinknet": "tussock.networks.wetland.dilated:DLinkNet",
    "segformer": "tussock.networks.wetland.transformers:SegFormer",
    "transunet": "tussock.networks.wetland.transformers:TransUnet",
    "mcca": "tussock.networks.wetland.mcca:Mcca",
    "mfsp": "tussock.networks.mfsp.network:Mfsp",
    "mspf": "tussock.networks.fusion.networks:Mspf",
    "rcaf": "tussock.networks.fusion.networks:Rcaf",
    "daef": "tussock.networks.fusion.networks:Daef",
    "daf": "tussock.networks.fusion.networks:Daf",
    "registered": "tussock.networks.registered:Registered",
}


class NetworkSpec(BaseModel, frozen=True):
    architecture: str
    bands: tuple[int, ...]
    classes: int
    options: Options = {}

    def build(self, *, pretrained: bool) -> "Network":
        if self.architecture not in ARCHITECTURES:
            raise InputError(
                f"The model's network, {self.architecture!r}, is unknown here. Upgrade Tussock."
            )
        network = pkgutil.resolve_name(ARCHITECTURES[self.architecture])
        return network(self.bands, self.classes, pretrained=pretrained, **self.options)
