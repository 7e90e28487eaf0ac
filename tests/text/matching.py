"""A suggestion's keys, matched in Python as the engine matches them."""

from esqac.text import FIELDS, typed
from esqac.text.keys import make_keys


def keys_of(queries, language, readings=None):
    """For each query, its keys as (field, key) pairs."""
    keys = [[] for _ in queries]
    for row in make_keys(queries, language, readings or {}).to_pylist():
        keys[row["text"]].append((FIELDS[row["field"]], row["key"]))
    return keys


def kinds(prefix, keys):
    """The kinds of match that `prefix` makes with `keys`."""
    lines = {form: tuple(typed(prefix, form)) for form in {field.form for field, _ in keys}}
    return {field.kind for field, key in keys if key.startswith(lines[field.form])}
