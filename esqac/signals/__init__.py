"""The signals: what is counted for each suggestion, and how counts become levels."""
