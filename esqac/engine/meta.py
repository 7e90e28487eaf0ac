"""Shared state in the cluster: the versioned documents of `<index>-meta`."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from esqac.engine.connection import Engine, Json
from esqac.errors import EngineError, EsqacError

FORMAT = 1


def document_path(index: str, name: str) -> str:
    return f"/{index}-meta/_doc/{quote(name, safe='')}"


def content(document: Json) -> Json:
    """What a fetched document holds."""
    source = document["_source"]
    if source.get("format") != FORMAT:
        raise EsqacError(
            f"{document['_index']} has {document['_id']!r} in a format that this esqac does not "
            "know.\nUpgrade esqac, or choose another name with --index."
        )
    value: Json = source["value"]
    return value


def stamp(mapping: Json) -> Json | None:
    """What esqac wrote into the mapping of an index that it made; None for anyone else's."""
    mark: Json | None = mapping.get("mappings", {}).get("_meta", {}).get("esqac")
    return mark


@dataclass(frozen=True)
class Meta:
    engine: Engine
    index: str

    def create(self) -> None:
        """Make the meta index unless it is there. Someone else's index of that name is refused."""
        name = f"{self.index}-meta"
        mark = {"format": FORMAT, "meta_of": self.index}
        found = self.engine.find(f"/{name}/_mapping")
        if found is None:
            definition = {
                "settings": {"number_of_shards": 1, "auto_expand_replicas": "0-2"},
                "mappings": {"dynamic": False, "_meta": {"esqac": mark}},
            }
            try:
                self.engine.request("PUT", f"/{name}", definition)
            except EngineError as error:
                if error.kind != "resource_already_exists_exception":
                    raise
        elif (stamp(found.get(name, {})) or {}).get("meta_of") != self.index:
            raise EsqacError(
                f"{name} on {self.engine.address} is not esqac's, and esqac needs that name.\n"
                "Choose another with --index."
            )

    def read(self, name: str) -> Json | None:
        document = self.engine.find(document_path(self.index, name))
        return None if document is None else content(document)

    def change(self, name: str, edit: Callable[[Json | None], Json]) -> Json:
        """Replace a document by `edit` of it. If another writer came between, `edit` runs again."""
        self.create()
        path = document_path(self.index, name)
        while True:
            old = self.engine.find(path)
            value = edit(None if old is None else content(old))
            guard = (
                "op_type=create"
                if old is None
                else f"if_seq_no={old['_seq_no']}&if_primary_term={old['_primary_term']}"
            )
            try:
                self.engine.request("PUT", f"{path}?{guard}", {"format": FORMAT, "value": value})
            except EngineError as error:
                if error.status != 409:
                    raise
                # The other writer was this one, if a reply was lost and the request sent again.
                if self.read(name) == value:
                    return value
            else:
                return value

    def write(self, name: str, value: Json) -> None:
        self.change(name, lambda _: value)
