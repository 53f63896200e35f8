"""The one way to draw: SVG marks, which become part of a page or a PDF, SVG or PNG file."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from testbed.core.errors import Error
from testbed.core.text import printable
from testbed.core.writing import atomic_write

_FONT = {"font-family": "system-ui, Helvetica, Arial, sans-serif", "font-size": "12", "fill": "#1c2430"}


class Drawing:
    """A picture, in pixels from the top left, with `margins` at its left and right for labels. Its text stays text."""

    def __init__(self, width: float, height: float, margins: tuple[float, float] = (0, 0)) -> None:
        self.width, self.height, self.margins = width, height, margins
        self._marks: list[ElementTree.Element] = []

    def add(self, tag: str, tip: str = "", **attributes: str | float) -> ElementTree.Element:
        """Add an SVG element, with a tooltip. `stroke_width` stands for `stroke-width`."""
        texts = {name: value if isinstance(value, str) else f"{value:.5g}" for name, value in attributes.items()}
        self._marks.append(ElementTree.Element(tag, {name.replace("_", "-"): text for name, text in texts.items()}))
        if tip:
            ElementTree.SubElement(self._marks[-1], "title").text = printable(tip)
        return self._marks[-1]

    def text(self, x: float, y: float, text: str, anchor: str = "middle", most: int = 0, **attributes: Any) -> None:
        """Write a line whose `start`, `middle` or `end` is at a point. Past `most` characters it is cut."""
        shown = printable(text)
        if 0 < most < len(shown):
            shown, attributes["tip"] = shown[: most - 1] + "…", text
        self.add("text", x=x, y=y, dy="0.35em", text_anchor=anchor, **attributes).text = shown

    @classmethod
    def tiled(cls, parts: Iterable["Drawing"], width: float) -> "Drawing":
        """Return pictures in rows of this width, to be saved as one."""
        whole, left, top = cls(width, 0), 0.0, 0.0
        for part in parts:
            if left + part.width + sum(part.margins) > width + 0.5:
                left, top = 0, whole.height
            whole.add("g", transform=f"translate({left + part.margins[0]:g} {top:g})").extend(part._marks)
            left, whole.height = left + part.width + sum(part.margins), max(whole.height, top + part.height)
        return whole

    def svg(self) -> bytes:
        """Return the picture as a file's contents."""
        width, height, left = f"{self.width + sum(self.margins):g}", f"{self.height:g}", f"{-self.margins[0]:g}"
        root = ElementTree.Element("svg", _FONT, width=width, height=height, viewBox=f"{left} 0 {width} {height}")
        root.set("xmlns", "http://www.w3.org/2000/svg")
        ElementTree.SubElement(root, "rect", x=left, width=width, height=height, fill="#fff")
        root.extend(self._marks)
        return ElementTree.tostring(root)

    def inline(self, title: str) -> str:
        """Return an HTML element that stretches to any width, while its text and margins keep their size."""
        style = f"margin-left: {self.margins[0]:g}px; width: calc(100% - {sum(self.margins):g}px)"
        root = ElementTree.Element("svg", _FONT, role="img", height=f"{self.height:g}", style=style)
        root.set("aria-label", printable(title))
        box = {"viewBox": f"0 0 {self.width:g} {self.height:g}", "preserveAspectRatio": "none"}
        for mark in copy.deepcopy(self._marks):
            for name in mark.attrib.keys() & {"x", "x1", "x2", "cx", "width"}:
                mark.set(name, f"{100 * float(mark.attrib[name]) / self.width:.4g}%")
            (ElementTree.SubElement(root, "svg", box) if "points" in mark.attrib else root).append(mark)
        return ElementTree.tostring(root, encoding="unicode")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as `.svg`, `.png` or `.pdf`."""
        contents, suffix = self.svg(), Path(path).suffix.lower()
        if suffix in (".png", ".pdf"):
            from vl_convert import svg_to_pdf, svg_to_png

            contents = svg_to_png(contents.decode(), scale=2) if suffix == ".png" else svg_to_pdf(contents.decode())
        elif suffix != ".svg":
            raise Error(f"{os.fspath(path)}: the name must end in .svg, .png or .pdf, which chooses the format")
        with atomic_write(path) as stream:
            stream.write(contents)
