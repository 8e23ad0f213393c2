"""An image is converted to a form that every vision model accepts."""

import base64
import hashlib
import io
from typing import TYPE_CHECKING, cast

from xplearn.core.extras import needs
from xplearn.tools.failure import ToolError

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE_LIMIT = 1568
URL_LIMIT = 1_500_000
PIXEL_LIMIT = 80_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")  # for some others, Pillow starts outside programs


def image_url(content: bytes) -> str:
    """Return the image as a data URL, or raise ToolError if it cannot be read."""
    image, photograph = _load(content)
    # PNG keeps small print sharp, so JPEG is only for what is JPEG already or does not fit.
    if not photograph and len(url := _encode(image, "png")) <= URL_LIMIT:
        return url
    quality = 90
    while len(url := _encode(image, "jpeg", quality=quality)) > URL_LIMIT and quality > 10:
        quality -= 20
    return url


def check_image(content: bytes) -> None:
    """Raise ToolError if the image cannot be read."""
    _load(content)


def hash_of_pixels(content: bytes) -> str:
    """Return a hash of what the image shows, or an empty text if it cannot be read."""
    try:
        image, _ = _load(content)
    except ToolError:
        return ""
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()


def _load(content: bytes) -> "tuple[Image, bool]":
    with needs("gaia"):
        from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            if opened.width * opened.height > PIXEL_LIMIT:
                raise Image.DecompressionBombError
            photograph = opened.format in ("JPEG", "MPO")
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I;16"):  # converting clips its values, which would leave it white
            image = image.convert("I").point(lambda value: value / 257)
        elif image.mode in ("F", "I"):
            image = _with_256_shades(image.convert("F"))
        image = image.convert("RGBA")
    except Image.DecompressionBombError:
        raise ToolError(f"the image has more than {PIXEL_LIMIT:,} pixels") from None
    except Exception:  # each decoder has errors of its own
        raise ToolError(f"the image is corrupt, or is none of {', '.join(_FORMATS)}") from None
    image.thumbnail((SIDE_LIMIT, SIDE_LIMIT), Image.Resampling.LANCZOS)
    flat = Image.new("RGB", image.size, "white")  # black print on a clear ground would vanish on black
    flat.paste(image, mask=image)
    return flat, photograph


def _with_256_shades(image: "Image") -> "Image":
    """Such an image states no range. Values up to 1 would be black, and those above 255 white, so they are spread."""
    low, high = cast("tuple[float, float]", image.getextrema())
    if low >= 0 and 1 < high <= 255:
        return image
    black, white = min(low, 0), max(high, 1)
    return image.point(lambda value: (value - black) * 255 / (white - black))


def _encode(image: "Image", kind: str, **options: int) -> str:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
