"""Oracles, seeded inputs and probes that the tests share."""
