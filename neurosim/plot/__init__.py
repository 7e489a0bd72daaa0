"""Pictures of fitted models, and a page on which to watch a model learn.

Each picture draws on the matplotlib axes that you pass as `ax`, or on a new figure, and returns
those axes.

A picture of data shows a plane. With more than two features, that is the plane of the first two
principal components. If you name two `columns`, it is their plane instead, and the other features
are held at their means. With labels `y`, a colour stands for a class, and a cluster has the colour
of the commonest class among its rows.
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
