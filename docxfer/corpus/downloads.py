"""Fetching one file, with progress and retries. It appears under its name only when complete."""

import time
from pathlib import Path

from filelock import FileLock

from docxfer.errors import InputError
from docxfer.files import writing
from docxfer.progress import progress, say

_WAITS = (1, 5)  # seconds before the second and the third attempt


def download(url: str, file: Path, checksum: str | None, licence: str) -> None:
    say(f"Fetching {url}. Licence: {licence}")
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        # The runs of a sweep start together. Those that wait here find the file in place.
        with FileLock(file.with_name(f".{file.name}.lock")):
            for wait in (0, *_WAITS):
                time.sleep(wait)
                try:
                    return _attempt(url, file, checksum)
                except (OSError, ValueError) as error:  # ValueError: the checksum is wrong
                    cause = str(error).rstrip(".")
    raise InputError(
        f"Cannot download {url}: {cause}. Run again, or fetch it yourself and save it as {file}."
    )


def _attempt(url: str, file: Path, checksum: str | None) -> None:
    import pooch  # slow to import, and rarely needed

    pooch.get_logger().setLevel("WARNING")
    with progress(file.name, 1, "bytes") as bar:  # pooch sets the real total
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=60)
        pooch.retrieve(url, checksum, file.name, file.parent, downloader=downloader)
