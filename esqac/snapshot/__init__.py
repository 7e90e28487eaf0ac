"""Everything that an index is made from, as of one period, computed without an engine."""
