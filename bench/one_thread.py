"""Import this before NumPy, to keep every library on one thread."""

import os

for pool in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
    os.environ[pool] = "1"
