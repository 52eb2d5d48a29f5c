"""Figures that describe a clustering."""
