"""Downloads of files whose checksums are known."""

import tempfile
from pathlib import Path

from hullcast.core.errors import SetupError

_TIMEOUT_SECONDS = 30


def download(url: str, sha256: str, *, import_command: str) -> bytes:
    """The file's content. Where the download fails, the error points to `import_command`."""
    import pooch  # slow to import, and nothing else needs it

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = pooch.retrieve(url, sha256, "download", folder, downloader=downloader)
        except ValueError as error:
            detail = f"What {url} gave is not the expected file: its checksum differs."
            raise SetupError(detail) from error
        except OSError as error:
            raise SetupError(
                f"The download failed ({type(error).__name__}); this machine may be offline. Get "
                f"{url} on another machine, then run `{import_command} FILE`."
            ) from error
        return Path(path).read_bytes()
