"""What is live, and what the store holds."""

from dataclasses import asdict
from typing import Any, Unpack

from esqac.index import builds, shared
from esqac.jobs.site import opened
from esqac.settings import Where


def status(**where: Unpack[Where]) -> dict[str, Any]:
    """The live build, the builds kept for rollback, the rules and the store."""
    with opened(where) as site:
        live = site.live()
        rules = shared.read_rules(site.meta)
        days = sorted(site.store.days()) if site.store.exists else []
        return {
            "index": site.index,
            "engine": site.meta.engine.address,
            "live": asdict(live),
            "earlier": [build.name for build in builds.kept(site.meta)[:-1]],
            "rules": {
                "blocks": len(rules.blocks),
                "pins": len(rules.pins),
                "keeps": len(rules.keep),
                "followed": live.rules == shared.digest(rules),
            },
            "store": {
                "folder": str(site.settings.store),
                "first_day": days[0].isoformat() if days else None,
                "last_day": days[-1].isoformat() if days else None,
            },
        }
