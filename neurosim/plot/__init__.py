"""Pictures of fitted models. Each function takes matplotlib axes, or makes some, and returns them.

Those that show data take the raw rows `X` and optionally their labels `y`. With more than two
features, they show the two `columns` given, by index or name, with the others held at their means;
or else the plane of the first two principal components. With `y`, a colour stands for a class, and
a cluster has the colour of the commonest class among its rows.
"""

from neurosim.plot.charts import chunk_scores, learning_curve, membership_functions
from neurosim.plot.ellipsoids import ellipses
from neurosim.plot.explorer import animate, explore
from neurosim.plot.layer_diagram import diagram
from neurosim.plot.learned_units import boxes, centers, line, prototype_images, prototypes
from neurosim.plot.maps import regions, regions_beside_float

__all__ = [
    "animate",
    "boxes",
    "centers",
    "chunk_scores",
    "diagram",
    "ellipses",
    "explore",
    "learning_curve",
    "line",
    "membership_functions",
    "prototype_images",
    "prototypes",
    "regions",
    "regions_beside_float",
]
