"""Axes must not mislead, by their range or by a label that is cut short."""

from xml.etree import ElementTree

from harness.publishing.charts import Plot, Series, span
from harness.publishing.drawing import draw


def texts(points, **settings):
    line = Series("page", "A", "a row", "", [(span(x), span(y)) for x, y in points], "#000000", "o")
    plot = Plot("name", "title", "source", "", "x", "y", [line], **settings)
    picture = ElementTree.fromstring(draw(plot, ["svg"], "digest")["svg"])
    return {each.text for each in picture.iter("{http://www.w3.org/2000/svg}text")}


def test_an_axis_reaches_the_values_that_it_is_asked_to():
    points = [(96, 1.0), (1536, 0.69)]
    assert "0" not in texts(points, log_x=True)
    assert {"0", "1", "100"} <= texts(points, log_x=True, y_includes=(0, 1))


def test_a_label_that_the_edge_would_cut_is_left_out():
    assert "2000" in texts([(96, 1), (2500, 0)], log_x=True)
    near_the_edge = texts([(96, 1), (1536, 0)], log_x=True)
    assert "1000" in near_the_edge and "2000" not in near_the_edge
