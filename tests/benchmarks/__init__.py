"""Side-by-side timings. Run ``python -m tests.benchmarks`` with ArviZ 1.x installed."""
