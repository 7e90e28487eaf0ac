import subprocess
import sys

_PROGRAM = """
import sys
from esqac.jobs.serve import asgi_app
asgi_app(url=sys.argv[1], page=True)
print(*{"duckdb", "numba", "numpy", "pandas", "pyarrow", "sudachipy"} & sys.modules.keys())
"""


def test_the_service_loads_no_batch_library():
    # Making the app sends nothing, so the address need not exist.
    command = [sys.executable, "-c", _PROGRAM, "http://engine.invalid"]
    assert subprocess.check_output(command, text=True).split() == []
