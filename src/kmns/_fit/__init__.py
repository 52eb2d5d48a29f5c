"""From checked rows to a result: seeding, runs, repair, the best start and refinement."""
