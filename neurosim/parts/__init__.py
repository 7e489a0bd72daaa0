"""The parts of networks: input units, layers, decision logic and learning rules.

A part is a `NamedTuple`. Its fields hold its arrays and settings, and its methods decide which
equations to call. The same method is compiled by Numba, run as plain Python by `Network.step`, and
translated for hardware. Methods therefore keep to simple loops and conditions.

These short names are used throughout, as in the formulas of the manual:

- ``x`` is the row of inputs that a layer sees, and ``w`` is the row of one unit's weights.
- ``s`` is a unit's sum, ``a`` its activation, and ``b`` its bias.
- ``r`` is the learning rate, and ``g`` is a gain, which is the rate times an error.
- ``t`` is a target, or the direction of an update as +1 or -1.
- ``path`` tells an equation the formats of its signals. A method only hands it on.
"""
