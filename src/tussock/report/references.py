"""What each method is called in a paper, and the works to cite for it."""

from tussock.learning.catalogue import DUAL_BRANCH, FUSIONS, REGION_METHODS, SEGMENTERS, WETLAND
from tussock.models.model import Model

# A text that holds a key cites that work.
REFERENCES = {
    "Breiman, 2001": "Breiman, L. (2001). Random forests. Machine Learning 45, 5–32. "
    "doi:10.1023/A:1010933404324",
    "Chen et al., 2018": "Chen, L.-C., Zhu, Y., Papandreou, G., Schroff, F. and Adam, H. (2018). "
    "Encoder-decoder with atrous separable convolution for semantic image segmentation. ECCV, "
    "801–818. arXiv:1802.02611",
    "Cortes and Vapnik, 1995": "Cortes, C. and Vapnik, V. (1995). Support-vector networks. "
    "Machine Learning 20, 273–297. doi:10.1007/BF00994018",
    "Cover and Hart, 1967": "Cover, T. and Hart, P. (1967). Nearest neighbor pattern "
    "classification. IEEE Transactions on Information Theory 13, 21–27. "
    "doi:10.1109/TIT.1967.1053964",
    "He et al., 2016": "He, K., Zhang, X., Ren, S. and Sun, J. (2016). Deep residual learning for "
    "image recognition. CVPR, 770–778. doi:10.1109/CVPR.2016.90",
    "Olofsson et al., 2014": "Olofsson, P., Foody, G. M., Herold, M., Stehman, S. V., Woodcock, "
    "C. E. and Wulder, M. A. (2014). Good practices for estimating area and assessing accuracy of "
    "land change. Remote Sensing of Environment 148, 42–57. doi:10.1016/j.rse.2014.02.015",
    "Oquab et al., 2024": "Oquab, M. et al. (2024). DINOv2: learning robust visual features "
    "without supervision. Transactions on Machine Learning Research. arXiv:2304.07193",
    "Roberts et al., 2017": "Roberts, D. R. et al. (2017). Cross-validation strategies for data "
    "with temporal, spatial, hierarchical, or phylogenetic structure. Ecography 40, 913–929. "
    "doi:10.1111/ecog.02881",
    "Ronneberger et al., 2015": "Ronneberger, O., Fischer, P. and Brox, T. (2015). U-Net: "
    "convolutional networks for biomedical image segmentation. MICCAI, 234–241. "
    "doi:10.1007/978-3-319-24574-4_28",
    "Zhao et al., 2017": "Zhao, H., Shi, J., Qi, X., Wang, X. and Jia, J. (2017). Pyramid scene "
    "parsing network. CVPR, 2881–2890. arXiv:1612.01105",
    "Zhou et al., 2018": "Zhou, Z., Rahman Siddiquee, M. M., Tajbakhsh, N. and Liang, J. (2018). "
    "UNet++: a nested U-Net architecture for medical image segmentation. "
    "doi:10.1007/978-3-030-00889-5_1",
    "Zou et al., 2009": "Zou, G. Y., Huang, W. and Zhang, X. (2009). A note on confidence interval "
    "estimation for a linear function of binomial proportions. Computational Statistics & Data "
    "Analysis 53, 1080–1085. doi:10.1016/j.csda.2008.09.033",
}

_RESNET = "a ResNet encoder (He et al., 2016)"
_UNET = "U-Net (Ronneberger et al., 2015)"
# By the words of a method's name.
_WORDS = {
    "compact": f"a small convolutional network with {_RESNET}",
    "forest": "a random forest (Breiman, 2001)",
    "svm": "a support vector machine (Cortes and Vapnik, 1995)",
    "knn": "k nearest neighbours (Cover and Hart, 1967)",
    "lr": "logistic regression",
    "unetpp": f"UNet++ (Zhou et al., 2018) with {_RESNET}",
    "deeplabv3plus": f"DeepLabv3+ (Chen et al., 2018) with {_RESNET}",
    "pspnet": f"PSPNet (Zhao et al., 2017) with {_RESNET}",
    "fpn": f"a feature pyramid network with {_RESNET}",
    "unet": f"a {_UNET}",
    "swinunet": "a Swin-UNet",
    "afdfnet": "AFDFNet",
    "mfsp": "MFSP-Net",
    "deeplabv3": "DeepLabv3",
    "segformer": "SegFormer",
    "transunet": "TransUNet",
    "dlinknet": "D-LinkNet",
    "mcca": "MCCA",
}
_PAPERS = {
    "Fine-Scale Grassland Classification Using UAV-Based Multi-Sensor Image Fusion and Deep "
    "Learning": (*SEGMENTERS, *FUSIONS),
    "Fine-scale grassland land-cover classification using UAV RGB and multispectral imagery with "
    "staged feature selection": REGION_METHODS,
    "Developing Interpretable Deep Learning Model for Subtropical Forest Type Classification "
    "Using Beijing-2, Sentinel-1, and Time-Series NDVI Data of Sentinel-2": DUAL_BRANCH,
    "High-Resolution Mapping Coastal Wetland Vegetation Using Frequency-Augmented Deep Learning "
    "Method": WETLAND,
    "Multimodal Image Fusion and Semantic Parsing for Complex Landscape Architecture Scenes": (
        "mfsp",
    ),
}


def model_in_words(model: Model) -> str:
    """`auto` is described by what it chose."""
    training = model.card.training
    if training.method != "auto":
        return method_in_words(training.method)
    if model.predictor.kind.startswith("pixels"):
        return _WORDS["forest"]
    from tussock.models.network.predictor import NetworkPredictor

    network = model.predictor
    options = network.settings.network.options if isinstance(network, NetworkPredictor) else {}
    words, dinov2 = _WORDS["compact"], "DINOv2 features (Oquab et al., 2024)"
    if any("labels more ground" in note for note in training.notes):
        words += f", which also learned from ground labelled by a classifier of {dinov2}"
    if options.get("linear"):
        read = f"the layers and {dinov2}" if options.get("side") else "the layers"
        words += f", combined with a logistic regression on {read}"
    return words


def method_in_words(method: str) -> str:
    fusion, _, name = method.rpartition("+")
    words = next((_WORDS[word] for word in name.split("-") if word in _WORDS), "a model")
    if name in REGION_METHODS:
        words += " on the features of image regions"
    if fusion:
        words += ", after self-supervised fusion of the layers"
    paper = next((title for title, names in _PAPERS.items() if (fusion or name) in names), None)
    return words + (f", following “{paper}”" if paper else "")
