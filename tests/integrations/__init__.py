"""kmns with other libraries: frames, Dask, scikit-learn and Matplotlib."""
