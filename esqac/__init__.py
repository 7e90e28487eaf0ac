"""Query auto-completion for Elasticsearch and OpenSearch.

The public names are listed in __init__.pyi. Each is imported on first use, so that an application
that only asks for suggestions never loads the batch libraries.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
