"""Benchmarks and studies. Run them from the root of the repository, as `python3 -m benches.NAME`."""
