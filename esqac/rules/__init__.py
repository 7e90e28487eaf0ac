"""What people decide about suggestions, and which texts are never shown."""

from esqac.rules.blocks import Block
from esqac.rules.model import Curated, Pin, Rules

__all__ = ["Block", "Curated", "Pin", "Rules"]
