"""Measurements behind docs/performance.md. Run each as `python -m benchmarks.NAME`."""
