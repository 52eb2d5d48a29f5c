"""Warnings that the filters of scikit-learn's users match."""

from sklearn import exceptions

from kmns import _errors


class ConvergenceWarning(_errors.ConvergenceWarning, exceptions.ConvergenceWarning):
    """`kmns.ConvergenceWarning`, which filters for scikit-learn's class also match."""


class FewDistinctRowsWarning(_errors.FewDistinctRowsWarning, exceptions.ConvergenceWarning):
    """`kmns.FewDistinctRowsWarning`, which filters for scikit-learn's class also match."""
