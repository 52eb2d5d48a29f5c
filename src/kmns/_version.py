"""The version; a test keeps it equal to the one in meson.build."""

__version__ = "0.1.0"
