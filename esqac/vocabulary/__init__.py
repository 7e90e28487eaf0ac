"""What may be suggested: the log's queries after floors, filters and merges."""
