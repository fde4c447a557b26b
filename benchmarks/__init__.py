"""Measurements behind docs/reference/performance.md. Run each as `python -m benchmarks.NAME`."""
