"""The promises in docs/guarantees.md, held as properties over seeded inputs."""
