"""Users, sessions and search ids, as keyed hashes."""

import base64
import hashlib

import pyarrow as pa
import pyarrow.compute as pc

from esqac.logs.cells import as_text, for_distinct, select
from esqac.logs.options import NO_ID as _PLACEHOLDERS


def hash_ids(name: str, ids: pa.Array, key: str) -> pa.Array:
    """The first 64 bits of SHA-256(secret + id); null for a placeholder such as "anonymous".

    Stores depend on this never changing. The secret has a fixed length and the digest is cut
    short, so no hash can be extended into another.
    """
    # 132 bits: short enough to share one SHA-256 block with most ids.
    secret = base64.b64encode(hashlib.sha256(f"{name}:{key}".encode()).digest())[:22].decode()

    def hashed(text: pa.Array) -> pa.Array:
        if pc.ends_with(text, ".0").true_count:
            text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
        text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(_PLACEHOLDERS)), None, text)
        hashes = select(
            "SELECT ('0x' || left(sha256($secret || id), 16))::UBIGINT AS hash FROM cells",
            pa.table({"id": text}),
            secret=secret,
        )
        return hashes["hash"].combine_chunks()

    # Finding the distinct ids costs half as much as hashing them, so it must save more than that.
    sample = ids[:20_000]
    if pa.types.is_null(ids.type) or len(pc.unique(sample)) > 0.9 * len(sample):
        return hashed(as_text(ids))
    return for_distinct(ids, lambda distinct: hashed(as_text(distinct)))
