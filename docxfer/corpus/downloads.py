"""Fetching one file, with progress and retries. It appears under its name only when complete."""

import time
from pathlib import Path

from filelock import FileLock

from docxfer.errors import InputError
from docxfer.files import writing
from docxfer.progress import progress, say

_WAITS = (1, 5, None)  # seconds before the next attempt


def download(url: str, file: Path, checksum: str | None, licence: str) -> None:
    import pooch  # slow to import, and rarely needed
    import requests

    pooch.get_logger().setLevel("WARNING")
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        # Runs of a sweep start together. Those that wait here find the file in place.
        with FileLock(file.with_name(f".{file.name}.lock")):
            say(f"Fetching {url}. Licence: {licence}")
            for wait in _WAITS:
                try:
                    with progress(file.name, None, "bytes") as bar:
                        fetcher = pooch.HTTPDownloader(
                            progressbar=bar, chunk_size=1 << 16, timeout=60
                        )
                        pooch.retrieve(url, checksum, file.name, file.parent, downloader=fetcher)
                    return
                except (requests.RequestException, ValueError) as error:  # ValueError: checksum
                    if wait is None:
                        raise InputError(
                            f"Cannot download {url}: {error} Run again, or fetch it yourself and "
                            f"save it as {file}."
                        ) from None
                    time.sleep(wait)
