"""Lloyd's k-means on Dask arrays, for data that one machine cannot hold."""

from kmns._errors import needs_extra

with needs_extra("dask"):
    from kmns.dask._kmeans import kmeans
    from kmns.dask._predict import predict
    from kmns.dask._result import Result

__all__ = ["Result", "kmeans", "predict"]
