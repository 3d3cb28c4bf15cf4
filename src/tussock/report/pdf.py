"""A picture as a one-page PDF, without loss.

Pillow would store it as JPEG, which smears class colours at every edge. A PDF can hold a PNG's
compressed rows as they are, so nothing is encoded twice.
"""

import struct
from pathlib import Path


def write_pdf(path: Path, png: bytes, dots_per_inch: int) -> None:
    """`png` is of 8-bit RGB, and not interlaced."""
    width, height = struct.unpack_from(">II", png, 16)
    rows, at = bytearray(), 8
    while at < len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        if kind == b"IDAT":
            rows += png[at + 8 : at + 8 + length]
        at += length + 12
    across, down = (f"{72 * side / dots_per_inch:.2f}" for side in (width, height))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {across} {down}] /Contents 4 0 R "
        "/Resources << /XObject << /Map 5 0 R >> >> >>".encode(),
        _stream("", f"{across} 0 0 {down} 0 0 cm /Map Do".encode()),
        _stream(
            f"/Type /XObject /Subtype /Image /Width {width} /Height {height} "
            "/ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode "
            f"/DecodeParms << /Predictor 15 /Colors 3 /Columns {width} >>",
            bytes(rows),
        ),
    ]
    with path.open("wb") as file:
        file.write(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
        table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{file.tell():010} 00000 n \n"
            file.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\n"
        file.write(f"{table}{trailer}startxref\n{file.tell()}\n%%EOF\n".encode())


def _stream(entries: str, content: bytes) -> bytes:
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(content), content)
