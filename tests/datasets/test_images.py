import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from waldlab.datasets import image_files, read_colour, read_grey, sample_photo
from waldlab.datasets.images import read_header
from waldlab.errors import InputError

GREY = sample_photo()[:120, 150:310].copy()
RGB = np.dstack([GREY] * 3)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "naïve 顔.PNG"),
        ("P", "a.gif"),
        ("LA", "a.png"),
        ("RGBA", "a.png"),
        ("RGB", "a.webp"),
        ("RGB", "a.bmp"),
        ("CMYK", "a.tif"),
        ("F", "a.tif"),
        ("I", "a.tif"),
    ],
)
def test_every_mode_gives_the_plain_pixels(mode, name, tmp_path):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, lossless=True)
    assert np.array_equal(read_grey(tmp_path / name), GREY)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_images_are_scaled_not_clipped(name, white, tmp_path):
    Image.fromarray((GREY * (white / 255)).round().astype(np.uint16)).save(tmp_path / name)
    assert np.array_equal(read_grey(tmp_path / name), GREY)


@pytest.mark.parametrize(
    "array",
    [
        RGB,
        GREY[..., None],
        np.dstack([RGB, np.full_like(GREY, 255)]),
        GREY / 255,
        (RGB / 255).astype(np.float16),
        GREY.astype(np.float32),
        GREY.astype(int),
        (RGB.astype(np.uint16) * 257).astype(">u2"),
        np.asfortranarray(GREY),
        RGB.repeat(2, 1)[:, ::2, ::-1],
        np.broadcast_to(GREY, GREY.shape),
    ],
)
def test_every_array_gives_the_plain_pixels(array):
    before = array.copy()
    grey = read_grey(array)
    assert grey.dtype == np.uint8 and grey.flags.c_contiguous and np.array_equal(grey, GREY)
    assert np.array_equal(array, before)


def test_a_plain_array_is_not_copied():
    assert read_grey(GREY) is GREY


def test_signed_values_keep_their_order():
    assert read_grey(np.array([[-1.0, -0.6, 1.0]])).tolist() == [[0, 51, 255]]


def test_what_is_transparent_is_white():
    assert read_grey(np.array([[[0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8)).tolist() == [[255, 0]]


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_jpeg_is_the_same_by_every_route(mode, tmp_path):
    colour = np.dstack([GREY, GREY // 2 + 60, 200 - GREY // 2])
    Image.fromarray(colour).convert(mode).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        routes = [read_grey(image), read_grey(np.asarray(image.convert("RGB")))]
        assert image.mode == mode
    assert np.abs(np.array(routes, int) - read_grey(tmp_path / "a.jpg")).mean() < 0.1


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp", "a.jpg"])
def test_photos_are_turned_upright(orientation, name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = Image.fromarray(GREY)
    tagged.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(tagged), int)
    Image.fromarray(GREY).save(tmp_path / name, exif=exif, lossless=True, quality=100)
    with Image.open(tmp_path / name) as image:
        for source in (tmp_path / name, image, image, read_colour(tmp_path / name)):
            assert np.abs(read_grey(source) - upright).max() <= 2
    header = read_header(tmp_path / name)
    assert (header.size, header.upright_size) == (GREY.shape[::-1], upright.shape[::-1])


def test_a_mistyped_tag_does_not_stop_the_turn(tmp_path):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    Image.fromarray(GREY).save(tmp_path / "a.jpg", exif=exif)
    assert read_grey(tmp_path / "a.jpg").shape == GREY.shape[::-1]


def test_drawing_leaves_the_original_alone():
    image = Image.fromarray(RGB)
    read_colour(image).paste("red", (0, 0, 50, 50))
    assert np.array_equal(image, RGB)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp"])
def test_a_truncated_file_is_named(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(GREY).save(path)
    whole = path.read_bytes()
    for length in (0, 20, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"a.{suffix}: "):
            read_grey(path)


def png_claiming(path, side):
    Image.new("L", (1, 1)).save(path)
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 0, 0, 0, 0)
    data = path.read_bytes()
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    return path


def test_the_pixel_limit(tmp_path):
    assert read_header(png_claiming(tmp_path / "a.png", 14_000)).size == (14_000, 14_000)
    for source in (png_claiming(tmp_path / "a.png", 20_001), np.broadcast_to(0.0, (10**5, 10**5))):
        with pytest.raises(InputError, match="more than 400 megapixels"):
            read_grey(source)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("gone.jpg", r"gone\.jpg: No such file"),
        (__file__, "not an image"),
        (None, "not NoneType"),
        (np.zeros((3, 50, 50)), r"not \(3, 50, 50\)"),
        (np.full((2, 2), np.nan), "NaN"),
        (np.full((2, 2), "a"), "pixels are numbers"),
    ],
)
def test_what_is_no_image_is_explained(source, cause):
    with pytest.raises(InputError, match=cause):
        read_grey(source)


def test_listing_images(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.JPG", "a.png", "sub/c.webp", "notes.txt", "._a.png"):
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    found = image_files([tmp_path, tmp_path / "a.png", tmp_path / "gone.jpg"])
    assert found == [tmp_path / name for name in ("a.png", "b.JPG", "sub/c.webp", "gone.jpg")]


def test_a_link_to_a_hidden_folder_is_followed(tmp_path):
    (tmp_path / ".store").mkdir()
    (tmp_path / ".store" / "a.png").touch()
    (tmp_path / "photos").symlink_to(".store")
    assert image_files([tmp_path]) == [tmp_path / "photos" / "a.png"]
