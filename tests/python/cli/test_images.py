"""From image files to input tensors, with Pillow as the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps


@pytest.fixture
def photo(rng):
    return Image.fromarray(rng.integers(0, 256, (23, 37, 3), dtype="uint8"))


def pixels(image, size=None):
    """Width first: left to itself, Pillow's choice of order depends on its version."""
    width, height = size or image.size
    narrowed = image.resize((width, image.height), Image.BILINEAR)
    return np.asarray(narrowed.resize((width, height), Image.BILINEAR))[np.newaxis]


@pytest.mark.parametrize("size", [(37, 23), (8, 8), (5, 40), (64, 9), (100, 70), (2, 2)])
def test_resizing_equals_pillow(echo, fed, save, photo, size):
    model = echo("uint8", [1, size[1], size[0], 3])
    found = fed(model, save(photo))
    assert_array_equal(found, pixels(photo, size))
    assert_allclose(found[0].astype(int), photo.resize(size, Image.BILINEAR), atol=1)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "grey.png"),
        ("LA", "grey alpha.png"),
        ("RGBA", "ALPHA.PNG"),
        ("P", "palette.png"),
        ("1", "bits.png"),
        ("RGB", "föto 写真.bmp"),
        ("L", "grey.bmp"),
        ("P", "a=b.gif"),
        ("RGB", "plain.ppm"),
    ],
)
def test_files_as_people_save_them(echo, fed, save, photo, mode, name):
    path = save(photo.convert(mode), name)
    expected = pixels(Image.open(path).convert("RGB"), (9, 8))
    assert_array_equal(fed(echo("uint8", [1, 8, 9, 3]), path), expected)


def test_sixteen_bit_png_keeps_its_high_byte(echo, fed, save, rng):
    deep = rng.integers(0, 65536, (6, 7), dtype="uint16")
    assert_array_equal(fed(echo("uint8", [6, 7]), save(Image.fromarray(deep))), deep >> 8)


@pytest.mark.parametrize("white", [15, 255, 1023, 65535])
@pytest.mark.parametrize(("magic", "channels"), [("P5", 1), ("P6", 3)])
def test_pnm_of_any_depth(echo, fed, save, rng, magic, channels, white):
    samples = rng.integers(0, white, (6, 7, channels), endpoint=True)
    header = f"{magic}\n# 1 camera\n7 6\n{white}\n".encode()
    path = save(header + samples.astype(">u2" if white > 255 else "u1").tobytes(), "frame.PNM")
    expected = np.broadcast_to(samples * 255 / white, (6, 7, 3))
    assert_allclose(fed(echo("uint8", [6, 7, 3]), path), expected, atol=0.5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_turned_upright(echo, fed, save, photo, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(photo, "photo.JPG", exif=exif, subsampling=0, progressive=orientation % 2 == 0)
    free_size = echo("uint8", [1, 1, 1, 3], free=[1, -1, -1, 3])
    expected = pixels(ImageOps.exif_transpose(Image.open(path)))
    # JPEG leaves the rounding of its transforms to the decoder.
    assert_allclose(fed(free_size, path).astype(int), expected, atol=3)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("after_the_pixels", [False, True])
def test_png_is_turned_upright(echo, fed, save, photo, orientation, after_the_pixels):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(photo, "photo.png", exif=exif)
    if after_the_pixels:
        file = path.read_bytes()
        start, end = file.index(b"eXIf") - 4, file.index(b"IDAT") - 4
        path.write_bytes(file[:start] + file[end:-12] + file[start:end] + file[-12:])
    expected = pixels(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(expected, pixels(photo)) == (orientation == 1)
    assert_array_equal(fed(echo("uint8", [1, 1, 1, 3], free=[1, -1, -1, 3]), path), expected)


def test_an_image_with_no_extension_is_recognised(echo, fed, save, photo):
    path = save(photo, "download", format="png")
    assert_array_equal(fed(echo("uint8", [1, 23, 37, 3]), path), pixels(photo))


def test_layouts(echo, fed, save, photo, refused):
    path = save(photo)
    rgb, grey = pixels(photo, (6, 5)), pixels(photo.convert("L"), (6, 5))
    assert_array_equal(fed(echo("uint8", [1, 3, 5, 6]), path), rgb.transpose(0, 3, 1, 2))
    assert_array_equal(fed(echo("uint8", [5, 6, 3]), path), rgb[0])
    assert_array_equal(fed(echo("uint8", [1, 5, 6]), path), grey)
    assert_array_equal(fed(echo("uint8", [1, 5, 6, 1]), path), grey[..., np.newaxis])
    assert_array_equal(fed(echo("uint8", [1, 5, 6, 3]), path, "--bgr"), rgb[..., ::-1])

    either = echo("uint8", [1, 3, 5, 3])
    assert "--layout" in refused("run", either, path)
    expected = pixels(photo, (3, 5)).transpose(0, 3, 1, 2)
    assert_array_equal(fed(either, path, "--layout", "nchw"), expected)
    assert "not an image" in refused("run", echo("uint8", [1, 640]), path)
    assert "a batch of 2" in refused("run", echo("uint8", [2, 5, 6, 3]), path)


def test_crop(echo, fed, save, photo, refused):
    model, path = echo("uint8", [1, 6, 6, 3]), save(photo)
    expected = pixels(photo.crop((3, 4, 30, 20)), (6, 6))
    assert_array_equal(fed(model, path, "--crop", "3,4,30,20"), expected)
    assert "37x23" in refused("run", model, path, "--crop", "3,4,38,20")


@pytest.mark.parametrize(
    ("dtype", "quant", "flags", "expected"),
    [
        ("uint8", (1 / 127.5, 127), [], lambda x: x),
        ("int8", None, [], lambda x: x - 128),
        ("int8", (1 / 255, -128), [], lambda x: x - 128),
        ("int8", (1 / 127.5, -1), [], lambda x: x - 128),
        ("int8", (1.0, -128), [], lambda x: x - 128),
        ("int8", (1 / 127.5, -1), ["--range", "bytes"], lambda x: x.astype("uint8").view("int8")),
        ("int8", (0.0187, -14), ["--range", "0,1"], lambda x: np.round(x / 255 / 0.0187) - 14),
        ("float32", None, ["--range", "-1,1"], lambda x: x / 127.5 - 1),
        ("float32", None, ["--range", "1,0"], lambda x: 1 - x / 255),
        ("float32", None, ["--mean", "104,117,123"], lambda x: x - [104, 117, 123]),
        (
            "float32",
            None,
            ["--range", "0,1", "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"],
            lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        ),
    ],
)
def test_scaling(echo, fed, save, photo, dtype, quant, flags, expected):
    found = fed(echo(dtype, [1, 23, 37, 3], quant), save(photo), *flags)
    assert_allclose(found, expected(pixels(photo).astype(int)), atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "quant", "flags", "message"),
    [
        ("float32", None, [], "Pass --range"),
        ("int8", (0.0187, -14), [], "covers -2.132 to 2.637"),
        ("float32", None, ["--mean", "0.5", "--std", "0.5"], "add --range"),
        ("float32", None, ["--range", "1"], "two different numbers"),
        ("float32", None, ["--range", "0..1"], "commas"),
        ("float32", None, ["--range", "bytes"], "8-bit"),
        ("float32", None, ["--mean", "1,2"], "2 values for 3 channels"),
        ("float32", None, ["--std", "0"], "must not be 0"),
    ],
)
def test_scaling_is_never_guessed(echo, refused, save, photo, dtype, quant, flags, message):
    assert message in refused("run", echo(dtype, [1, 8, 8, 3], quant), save(photo), *flags)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_that_is_cut_short_is_refused(echo, refused, save, photo, name, kept):
    whole = save(photo, name).read_bytes()
    path = save(whole[: int(len(whole) * kept)], name)
    message = refused("run", echo("uint8", [1, 8, 8, 3]), path, exit_code=3)
    assert name in message
    assert "cannot decode" in message
