"""The lens network."""

from irispole.core.values import PATTERN_SHAPE
from irispole_models.networks.graph import Graph

_LOGIT_FIX_POINT = 4  # so a logit ends at 8, and no few sectors outvote the rest


def lens_network() -> Graph:
    """Two logits for each sector of a pattern. Each sees from pupil to limbus, to compare the two ends."""
    rows, columns = PATTERN_SHAPE
    graph = Graph.with_input(rows, aspect=columns // rows)
    x = graph.conv(graph.input, 16, kernel=5, stride=2)
    for channels, stride in ((24, 2), (32, 2), (32, 1), (48, 2), (48, 2), (48, 1)):
        x = graph.conv(x, channels, stride=stride)
    graph.head(x, "sectors", 1, _LOGIT_FIX_POINT)
    return graph
