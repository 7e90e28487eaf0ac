"""Query auto-completion for Elasticsearch and OpenSearch."""
