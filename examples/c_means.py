"""Fuzzy c-means on two blobs of points, in float64 and in 7 bits.

c_means.png shows the centres, and below them each cluster's membership along the first feature. The
partition coefficient is 1 if every point belongs wholly to one cluster.
"""

from matplotlib import pyplot
from sklearn.datasets import make_blobs

import neurosim as ns

X, _ = make_blobs(200, centers=[(5, 20), (10, 20)], cluster_std=1.2, random_state=0)
figure, axes = pyplot.subplots(2, 2, figsize=(10, 7.5), layout="constrained")
for (above, below), precision in zip(axes.T, (None, 7), strict=True):
    model = ns.FuzzyCMeans(2, init=[(6, 23), (7, 17)], precision=precision).fit(X)
    print(
        f"{model.precision_['weight']}: centres {model.cluster_centers_.round(2).tolist()} after "
        f"{model.n_iter_} iterations, partition coefficient {model.partition_coefficient_:.3f}"
    )
    ns.plot.centers(model, X, ax=above)
    ns.plot.membership_functions(model, X, feature=0, ax=below)
figure.savefig("c_means.png")
