"""Choosing the number of clusters: the BIC proposes, and valleys in the density confirm."""
