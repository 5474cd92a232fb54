"""Pages as a browser understands them."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from pathlib import Path

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]


def in_chromium(path):
    """The document that Chromium builds from a file."""
    chromium = shutil.which("chromium")
    assert chromium, "the tests need chromium on PATH"
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [chromium, *_FLAGS.split(), *["--no-sandbox"] * as_root]
        command += [f"--user-data-dir={profile}", "--dump-dom", Path(path).resolve().as_uri()]
        return Page(subprocess.check_output(command, timeout=120).decode())
