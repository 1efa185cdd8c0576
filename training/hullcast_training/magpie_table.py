"""Builds the table of element properties that ships as `features/magpie.csv`."""

from importlib.metadata import version

from matminer.featurizers.composition import ElementProperty
from pymatgen.core import Element

from hullcast.core.elements import MAX_ATOMIC_NUMBER


def magpie_table() -> str:
    """As CSV: a row for each element in order, with the properties of matminer's preset."""
    preset = ElementProperty.from_preset("magpie", impute_nan=True)
    release = ".".join(version("matminer").split(".")[:2])
    lines = [
        "# Magpie element properties (Ward et al., npj Comput. Mater. 2, 16028, 2016), as matminer "
        f"{release} (BSD licence) tabulates and imputes them.",
        f"# {','.join(preset.features)}",
    ]
    for element in map(Element.from_Z, range(1, MAX_ATOMIC_NUMBER + 1)):
        values = (preset.data_source.get_elemental_property(element, p) for p in preset.features)
        lines.append(",".join(repr(float(value)).removesuffix(".0") for value in values))
    return "\n".join([*lines, ""])
