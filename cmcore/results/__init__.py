"""A run's results as sentences and sheets of tables, which each front end only renders."""
