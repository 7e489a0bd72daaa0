"""Settings for the hardware tests."""

collect_ignore = ["axi_bench.py"]  # It can be imported only inside the simulator.
