"""Plain SVG pictures for `write_page`, such as maps. They take a thousandth of the time that Matplotlib does."""

from xml.etree import ElementTree

from testbed.core.text import printable


class Drawing:
    """A picture, in pixels from the top left. Its text stays text."""

    def __init__(self, width: float, height: float) -> None:
        size = {"width": f"{width:g}", "height": f"{height:g}", "viewBox": f"0 0 {width:g} {height:g}"}
        style = {"font-family": "system-ui, Helvetica, Arial, sans-serif", "font-size": "12", "fill": "#1c2430"}
        self._root = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, **style})

    def add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        """Add an SVG element. `stroke_width` stands for `stroke-width`."""
        texts = {name: value if isinstance(value, str) else f"{value:.5g}" for name, value in attributes.items()}
        return ElementTree.SubElement(self._root, tag, {name.replace("_", "-"): text for name, text in texts.items()})

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **attributes: str | float) -> None:
        """Write a line whose `start`, `middle` or `end` is at a point."""
        self.add("text", x=x, y=y, dy="0.35em", text_anchor=anchor, **attributes).text = printable(text)

    def svg(self) -> bytes:
        """Return the picture as a file's contents."""
        return ElementTree.tostring(self._root)
