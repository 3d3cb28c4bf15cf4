"""Files at web addresses that the user gives."""

import os
import re
from pathlib import PosixPath, WindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import quote

from tussock.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path as _LocalPath
else:
    _LocalPath = WindowsPath if os.name == "nt" else PosixPath

TIMEOUT_SECONDS = 60

# `Path` leaves one slash of the two, and on Windows turns it around.
_URL = re.compile(r"([a-z][a-z\d+.-]+:[/\\]+)(?:[^/\\?#]*@)?([^?#]*).*", re.IGNORECASE | re.DOTALL)
_NOT_LOCAL = re.compile(r"([/\\]vsicurl[/\\])?(https?|ftp|s3|gs|az):[/\\]", re.IGNORECASE)


class Piece(NamedTuple):
    content: bytes
    file_size: int
    stamp: str
    """What the server says of the file's version."""


class Url(_LocalPath):
    """It prints, compares and is recorded without its query, where a signature lies."""

    address: str
    """With the query. For requests alone."""

    @classmethod
    def of(cls, address: str) -> Self:
        public = without_secrets(address)
        if not public.lower().startswith(("http://", "https://")):
            raise InputError(f"{public} is not an https:// address. Give a signed link to it.")
        if re.match(r"\w+://[^/?#]*@", address):
            raise InputError(f"{public} has a password in its address. Give a signed link instead.")
        if re.search(r"\{id\}|\{date\}|\.(la[sz]|toml|zip|json)$|/$", public, re.IGNORECASE):
            raise InputError(f"{public} is not one GeoTIFF, which a URL must be. Download it.")
        url = cls(public)
        url.address = quote(address.partition("#")[0], safe="%/:?&=@!$'()*+,;[]")
        return url

    def __str__(self) -> str:
        return super().__str__().replace("\\", "/").replace(":/", "://", 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self),), {"address": self.address}

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def fetch(self, start: int, length: int) -> Piece:
        """By GET, since a signature is for one method only."""
        import ssl
        from http.client import HTTPException
        from urllib.request import HTTPError, Request, urlopen

        headers = {"Range": f"bytes={start}-{start + length - 1}"}
        try:
            request = Request(self.address, headers=headers)
            trust = ssl.create_default_context(cafile=authorities())
            with urlopen(request, timeout=TIMEOUT_SECONDS, context=trust) as reply:
                size = reply.headers.get("Content-Range", "").rpartition("/")[2]
                if size.isdigit():
                    stamp = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
                    return Piece(reply.read(length), int(size), stamp)
            cause = "its server cannot send parts of a file. Download it"
        except HTTPError as error:
            cause = f"its server answered {error.code}. Check the address, and renew a signed link"
        except (OSError, HTTPException, ValueError) as error:
            cause = "its server does not answer. Check the address and the connection"
            if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
                cause = (
                    "its server's certificate is not trusted. If your institution signed it, set "
                    "SSL_CERT_FILE to the PEM file of that authority"
                )
        raise InputError(f"{self} cannot be read: {cause}.")


def authorities() -> str | None:
    """The certificates that Python and GDAL both trust. Left alone, each has its own.

    They are `SSL_CERT_FILE` or the system's file, or else those that rasterio brings.
    """
    import ssl

    return ssl.get_default_verify_paths().cafile or os.environ.get("GDAL_CURL_CA_BUNDLE")


def is_url(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(r"[a-z][a-z\d+.-]+://", text, re.IGNORECASE))


def refuse_url(path: str | os.PathLike[str]) -> None:
    """For labels, models, maps and outputs, before any message can repeat a signature."""
    if _NOT_LOCAL.match(text := os.fspath(path)):
        raise InputError(
            f"{without_secrets(text)} is a web address, which only a survey's GeoTIFFs may have. "
            "Give a path on this machine."
        )


def without_secrets(argument: str) -> str:
    """An argument such as `ms=https://host/a.tif?signature=…`, without any query or password."""
    return _URL.sub(r"\1\2", argument)
