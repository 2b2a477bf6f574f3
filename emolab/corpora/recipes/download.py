"""Downloading and unpacking a zipped corpus."""

import logging
import tempfile
import zipfile
from pathlib import Path

import pooch
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

import emolab
from emolab.errors import UserError


class _Bar:
    """A rich progress bar with the interface that pooch expects of tqdm."""

    def __init__(self, progress: Progress, description: str) -> None:
        self.progress = progress
        self.task = progress.add_task(description, total=None)
        self.total = 0

    def update(self, size: int) -> None:
        self.progress.update(self.task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.stop_task(self.task)


def download(url: str, checksum: str, folder: Path) -> None:
    """Download the archive at `url` and unpack it as `folder`, atomically."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(folder.with_name(f".{folder.name}.lock")),
            tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch,
        ):
            if any(folder.glob("*")):  # another run fetched it while this one waited
                return
            with zipfile.ZipFile(_fetch(url, checksum, scratch, folder.name)) as archive:
                archive.extractall(Path(scratch, "unpacked"))
            if folder.is_dir():
                folder.rmdir()
            Path(scratch, "unpacked").rename(folder)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise UserError(
            f"Could not download {folder.name} ({_cause(error)}). Fetch {url} and unpack it "
            f"into {folder}, or set dataset.path to a copy."
        ) from error


def _fetch(url: str, checksum: str, scratch: str, name: str) -> str:
    pooch.get_logger().setLevel(logging.WARNING)
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = _Bar(progress, f"Downloading {name}")
        # Zenodo has at times blocked the default user agent of requests.
        headers = {"User-Agent": f"emolab/{emolab.__version__}"}
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, headers=headers)
        return pooch.retrieve(url, checksum, "archive.zip", scratch, downloader=downloader)


def _cause(error: Exception) -> str:
    """Summarise an error, because the messages of requests and pooch are many lines long."""
    if isinstance(error, OSError):
        status = getattr(getattr(error, "response", None), "status_code", None)
        return f"HTTP status {status}" if status else error.strerror or "no connection"
    return "the file that arrived fails its checksum or is no archive"
