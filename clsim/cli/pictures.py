"""`clsim show` without `--out`: it draws over its own earlier picture, never over the user's."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from clsim.system import files
from clsim.world import World
from clsim.world.show import show_world


def draw_here(world: World) -> Path:
    stem = files.file_name(world.recipe.name)
    paths = (Path(f"{stem}{f'-{number}' * (number > 1)}.png") for number in count(1))
    path = next(path for path in paths if not path.exists() or _is_ours(path))
    mark = PngInfo()
    mark.add_text("Software", "clsim")
    with files.atomic(path) as draft, Image.open(show_world(world, draft)) as picture:
        picture.save(draft, pnginfo=mark)
    return path


def _is_ours(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as picture:
        return picture.info.get("Software") == "clsim"
    return False
