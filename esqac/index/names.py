"""The ids of the stored templates. They stay the same across builds."""

from esqac.scoring.profile import DEFAULT_PROFILE

TYPO_LENGTHS = {1: 4, 2: 8}
"""The shortest prefix that is forgiven one edit, and two."""


def template_id(index: str, template: str, profile: str | None = None) -> str:
    suffix = "" if profile in (None, DEFAULT_PROFILE) else f"-{profile}"
    return f"{index}-{template}{suffix}"
