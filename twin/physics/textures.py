"""Textures inside a model's text, and out of it again.

MJCF has no place for a file's pixels. They go into a custom text as a PNG or JPEG, and the texture itself becomes one
pixel of their mean colour, so that the model still opens anywhere.
"""

import base64
import io
import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.twin.errors import InputError

Pixels = NDArray[np.uint8]
LARGEST_SIDE = 1024
MOST_TEXELS = 4 * 1024 * 1024
"""Of all of a model's textures together. Beyond either limit they are scaled down."""
_LARGEST_BUILT_IN = 512  # every process works these out again whenever it compiles the model
_LARGEST_SKY = 64
_LARGEST_PNG = 100_000
_TEXT = "texture "
_COLOUR = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)
_WITH_ALPHA = int(mujoco.mjtTextureRole.mjTEXROLE_RGBA)


def drop_textures(spec: Any) -> None:
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for each in (*spec.textures, *(text for text in spec.texts if text.name.startswith(_TEXT))):
        spec.delete(each)


def inline_textures(spec: Any, model: Any) -> None:
    """``model`` is ``spec`` as it was compiled. Only colours are kept: no normal, roughness or other maps."""
    for material in spec.materials:
        names = list(material.textures)
        colour = names[_COLOUR] or names[_WITH_ALPHA]
        material.textures = [colour if role == _COLOUR else "" for role in range(len(names))]
    used = {material.textures[_COLOUR] for material in spec.materials}
    kept = {each: each.id for each in spec.textures if each.name in used - {""} or _is_sky(each)}
    for each in set(spec.textures) - set(kept):
        spec.delete(each)
    ids = list(kept.values())
    widths = model.tex_width[ids].astype(float)
    heights = model.tex_height[ids].astype(float)
    sides = np.where(model.tex_type[ids] == mujoco.mjtTexture.mjTEXTURE_2D, np.maximum(widths, heights), widths)
    scales = np.minimum(LARGEST_SIDE / sides, 1.0)
    scales *= min(math.sqrt(MOST_TEXELS / max(float(widths * heights @ scales**2), 1.0)), 1.0)
    for (texture, index), scale in zip(kept.items(), scales.tolist(), strict=True):
        if texture.builtin == mujoco.mjtBuiltin.mjBUILTIN_NONE:
            _embed(spec, texture, _compiled(model, index), scale)
        else:
            largest = _LARGEST_SKY if _is_sky(texture) else _LARGEST_BUILT_IN
            scale = min(scale, largest / texture.width)
            texture.width = max(round(texture.width * scale), 1)
            texture.height = max(round(texture.height * scale), 1)


def texture_pixels(model: Any, index: int) -> Pixels:
    """(faces, height, width, 3), with one face or a cube's six."""
    text = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, _TEXT + model.texture(index).name)
    if text < 0:
        pixels = _compiled(model, index)
    else:
        pixels = _decoded(model.text_data[model.text_adr[text] :][: model.text_size[text] - 1])
    height, width, _ = pixels.shape
    if model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D:
        return pixels[None]
    if height not in (width, 6 * width):
        raise InputError(f"the model's texture {model.texture(index).name!r} is not a cube's")
    return np.resize(pixels, (6, width, width, 3))


def colour_texture(model: Any, geom: int) -> int:
    """Or -1."""
    material = model.geom_matid[geom]
    return -1 if material < 0 else int(model.mat_texid[material, [_COLOUR, _WITH_ALPHA]].max())


def _is_sky(texture: Any) -> bool:
    return bool(texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)


def _compiled(model: Any, index: int) -> Pixels:
    shape = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
    pixels: Pixels = model.tex_data[model.tex_adr[index] :][: math.prod(map(int, shape))].reshape(shape)
    return pixels[..., :3] if shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)


def _embed(spec: Any, texture: Any, pixels: Pixels, scale: float) -> None:
    height, width, _ = pixels.shape
    across = max(round(width * scale), 1)
    is_flat = texture.type == mujoco.mjtTexture.mjTEXTURE_2D
    down = max(round(height * scale), 1) if is_flat else across * (height // width)
    picture = Image.fromarray(pixels).resize((across, down), Image.Resampling.BOX)
    file = io.BytesIO()
    picture.save(file, "PNG")
    if file.tell() > _LARGEST_PNG:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=88)
    name = texture.name or "twindeck_sky"
    kind = texture.type
    spec.delete(texture)
    mean = np.asarray(picture).mean(axis=(0, 1)).round() / 255
    flat = mujoco.mjtBuiltin.mjBUILTIN_FLAT
    spec.add_texture(name=name, type=kind, builtin=flat, rgb1=mean, rgb2=mean, width=1, height=1)
    spec.add_text(name=_TEXT + name, data=base64.b64encode(file.getvalue()).decode())


def _decoded(text: bytes) -> Pixels:
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG", "JPEG"])
        if picture.width * picture.height > 2 * MOST_TEXELS:
            raise ValueError("it is too large")
        return np.asarray(picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"a texture of the model cannot be read: {error}") from error
