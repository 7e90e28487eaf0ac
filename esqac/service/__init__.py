"""Suggestions over HTTP, for browsers that must not reach the cluster, and a page to try them."""
