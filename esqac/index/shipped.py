"""Where the mapping and template files are."""

from pathlib import Path


def folder(name: str) -> Path:
    """`mappings` or `templates`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
