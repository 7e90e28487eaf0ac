"""The suggestion index: its shortlists, documents, mapping and templates, and its publication."""
