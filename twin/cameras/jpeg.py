"""Pictures as they travel."""

import io

from PIL import Image

from twindeck.comms.plain_pictures import MAX_PIXELS


def jpeg_of(picture: Image.Image, quality: int = 70) -> bytes:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def decoded(jpeg: bytes) -> Image.Image:
    """Raises ``OSError`` or ``ValueError`` for what is damaged or too large."""
    try:
        picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    except Image.DecompressionBombError as error:
        raise ValueError("the picture is too large") from error
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError("the picture is too large")
    return picture.convert("RGB")
