"""What people decide about suggestions, and which texts are never shown."""

from esqac.rules.model import Block, Curated, Pin, Rules

__all__ = ["Block", "Curated", "Pin", "Rules"]
