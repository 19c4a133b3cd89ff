"""Writes HTML's named character references, sorted, as rows of a C array."""

import sys
from html.entities import html5

with open(sys.argv[1], "w", encoding="ascii") as rows:
    for name, value in sorted(html5.items()):
        escaped = "".join(f"\\x{byte:02x}" for byte in value.encode())
        rows.write(f'{{"{name}", "{escaped}"}},\n')
