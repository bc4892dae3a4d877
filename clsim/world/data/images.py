"""Image files of any ordinary kind and size, decoded into one array."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from clsim.errors import InputError
from clsim.system.resources import require_memory

LARGEST_KEPT = 128
DEFAULT_SIZE = (64, 64)


def decode(files: Sequence[str], size: tuple[int, int] | None) -> np.ndarray:
    """uint8 N×C×H×W, with one channel if every file is grey. Small images of one size keep it."""
    height, width = size or _open(files[0], None).size[::-1]
    if size is None and max(height, width) > LARGEST_KEPT:
        return decode(files, DEFAULT_SIZE)
    require_memory(2 * len(files) * 3 * height * width, "Set a smaller `size` in `source`.")
    pixels, grey = np.empty((len(files), 3, height, width), np.uint8), True
    for i, file in enumerate(files):
        image = _open(file, size)
        if image.size != (width, height):
            if size is None:
                return decode(files, DEFAULT_SIZE)
            image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
        pixels[i] = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
        grey &= image.mode == "L"
    return pixels[:, :1] if grey else pixels


def _open(file: str, size: tuple[int, int] | None) -> Image.Image:
    """Upright, opaque, and in 8-bit grey or RGB."""
    try:
        with Image.open(file) as image:
            if size:
                image.draft(None, (2 * max(size),) * 2)  # a JPEG decodes far faster when shrunk
            ImageOps.exif_transpose(image, in_place=True)
            return _plain(image)
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise InputError(
            f"{file} cannot be read as an image ({error}). Convert it to PNG or JPEG, remove it, "
            "or list it under `ignore` in `source`."
        ) from None


def _plain(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow would clip these to 0..255
        values, top = np.asarray(image), 1 if image.mode == "F" else 2**16 - 1
        if not (values.min() >= 0 and values.max() <= top):
            raise ValueError(f"its values lie outside 0..{top}")
        return Image.fromarray(np.rint(values * (255 / top)).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert(mode)
