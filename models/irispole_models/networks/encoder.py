"""The encoder: from a pattern's texture to features that tell irises apart, and how far to trust each."""

from irispole.matching.texture import COLUMNS, MARGIN_COLUMNS, ROWS
from irispole_models.networks.graph import Graph

_FEATURES = 4
_OUTPUT_FIX_POINT = 5


def encoder() -> Graph:
    """Small and local on purpose: it has no room to remember people, only to describe texture.

    At half the input's size it gives its features, then a logit of confidence. No output sees
    further than the input's margin.
    """
    graph = Graph.with_input(ROWS, channels=2, aspect=(COLUMNS + 2 * MARGIN_COLUMNS) // ROWS)
    fine = graph.conv(graph.conv(graph.conv(graph.input, 16), 24, stride=2), 24)
    coarse = graph.conv(graph.conv(graph.conv(fine, 32, stride=2), 32), 32)
    both = graph.concat(fine, graph.upsample(graph.conv(coarse, 8, kernel=1)))
    graph.head(graph.conv(both, 24), "code", _FEATURES + 1, _OUTPUT_FIX_POINT)
    return graph
