"""A QGIS style, which QGIS loads by itself when it lies beside a raster of the same name."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tussock.labels.classes import ClassTable


def qgis_style(classes: ClassTable) -> bytes:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", type="paletted", band="1")
    renderer.attrib.update(opacity="1", alphaBand="-1")
    palette = SubElement(renderer, "colorPalette")
    for entry in classes:
        values = {"value": str(entry.id), "label": entry.name, "color": entry.colour}
        SubElement(palette, "paletteEntry", values, alpha="255")
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)
