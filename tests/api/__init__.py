"""What each public call accepts and returns."""
