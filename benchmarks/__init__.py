"""Times kmns beside other k-means libraries. See `python -m benchmarks --help`."""
