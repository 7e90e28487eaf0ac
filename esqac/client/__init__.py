"""Asking a cluster for suggestions, with read privilege alone."""

from esqac.client.replies import Suggestion
from esqac.client.suggester import AsyncSuggester, Suggester

__all__ = ["AsyncSuggester", "Suggester", "Suggestion"]
