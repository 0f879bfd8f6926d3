import math
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.web.content.sample import Points, Sample
from monitor.web.drawing import plots
from monitor.web.drawing.scales import Numbers

finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(finite, min_size=1, max_size=4))
def test_any_numbers_get_a_few_ticks_and_a_place(values):
    scale = Numbers.around(values)
    assert 1 <= len(scale.ticks()) <= 7
    places = [scale.percent(value) for value in sorted(values)]
    assert places == sorted(places) and all(0 <= place <= 100 for place in places)
    assert all(math.isfinite(tick) and scale.format_tick(tick) for tick in scale.ticks())


def test_a_perfect_prediction_is_drawn_on_the_diagonal():
    sample = Sample(Points([1.0, 3.0, 8.0], [2.0, 3.0, 5.0]), Points([2.0], [30.0]), None)
    svg = ElementTree.fromstring(plots.predicted_against_actual(sample, "days"))
    _, *start, _, x1, y1 = svg.find(".//g[@class='line ideal']/path").get("d").split()
    x0, y0, x1, y1 = map(float, (*start, x1, y1))

    def above_diagonal(dot):
        return y0 + (float(dot.get("cx")) - x0) * (y1 - y0) / (x1 - x0) - float(dot.get("cy"))

    too_low, perfect, too_high, outlier = map(above_diagonal, svg.iter("circle"))
    assert perfect == pytest.approx(0, abs=0.5)
    assert outlier < too_low < 0 < too_high
