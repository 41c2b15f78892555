"""Arrays, raw tensors and sound, and how files are assigned to inputs."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import Graph


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2", "<i8", ">i2", "u1", "bool"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_of_any_type_and_order(echo, fed, save, rng, dtype, order):
    array = np.asarray(rng.uniform(0, 100, (2, 3, 4)).astype(dtype), order=order)
    assert_array_equal(fed(echo("float32", [2, 3, 4]), save(array)), array.astype("float32"))


def test_half_precision_converts_as_numpy_does(echo, fed, save, rng):
    every = np.arange(65536, dtype="uint16").view("float16")
    assert_array_equal(fed(echo("float32", [65536]), save(every)), every.astype("float32"))
    values = np.append(rng.normal(size=999) * 10.0 ** rng.integers(-9, 6, 999), 2049.0)
    values = values.astype("float32")
    with np.errstate(over="ignore"):
        assert_array_equal(fed(echo("float16", [1000]), save(values)), values.astype("float16"))


def test_floats_are_quantised_and_codes_are_kept(echo, fed, save, refused):
    model = echo("int8", [4], (0.5, 10))
    assert fed(model, save(np.array([0, 1.3, -1e9, 1e9]))).tolist() == [10, 13, -128, 127]
    assert fed(model, save(np.array([1, 2, 3, -4], "int8"))).tolist() == [1, 2, 3, -4]
    assert "codes or real values" in refused("run", model, save(np.zeros(4, "uint8")))
    assert "element 2 is nan" in refused("run", model, save(np.array([0, 0, np.nan, 0])))


def test_integers_must_fit(echo, fed, save, refused):
    model = echo("int32", [2])
    assert fed(model, save(np.array([-5, 2**31 - 1]))).tolist() == [-5, 2**31 - 1]
    assert "element 1" in refused("run", model, save(np.array([0, 2**31])))
    assert "element 0 is 0.5" in refused("run", model, save(np.array([0.5, 1])))


def test_shapes(echo, fed, save, refused):
    model = echo("float32", [1, 2, 3])
    assert fed(model, save(np.ones((2, 3)))).shape == (1, 2, 3)
    assert fed(model, save(np.ones((5, 2, 3)))).shape == (5, 2, 3)
    assert "transpose" in refused("run", model, save(np.ones((1, 3, 2))))
    wide = save(np.ones((1, 2, 7)))
    assert "--input-shape" in refused("run", model, wide)
    assert fed(model, wide, "--input-shape", "y=1x2x7").shape == (1, 2, 7)
    assert fed(echo("float32", [1, 2, 1], free=[1, 2, -1]), wide).shape == (1, 2, 7)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file[:-1], "15 bytes follow"),
        (lambda file: file[:30], "cut short"),
        (lambda file: b"", "does not start as one"),
        (lambda file: file.replace(b"<f4", b"|O "), "pickled"),
        (lambda file: file.replace(b"(4,), }   ", b"(-4,), }  "), "'-4' is not a size"),
        (lambda file: file.replace(b"(4,), }" + b" " * 12, b"(99999,99999,999),}"), "99999"),
    ],
)
def test_damaged_npy(echo, save, refused, damage, message):
    path = save(damage(save(np.zeros(4, "float32")).read_bytes()), "damaged.npy")
    assert message in refused("run", echo("float32", [4]), path, exit_code=3)


def test_raw_tensors(echo, fed, save, refused):
    model = echo("uint8", [4])
    assert fed(model, save(b"BM\x00\x01", "tensor")).tolist() == [66, 77, 0, 1]
    assert "it has 3 bytes, but a raw uint8[4] tensor has 4" in refused("run", model, save(b"abc"))
    assert "2 of them, pass --stacked" in refused("run", model, save(b"abcdefgh"))
    assert "takes a raw file" in refused("run", model, save(np.zeros(8, "uint8")), "--stacked")
    assert "it is text" in refused("run", model, save(b"1,23", "numbers.csv"))


def test_inputs_by_position_and_by_name(save, report, refused):
    g = Graph()
    a, b = g.input("float32", [1], name="tensor_a"), g.input("float32", [1], name="tensor_b")
    g.output(a, b).signature("pair", {"a": a, "b": b}, {"first": a, "second": b})
    model, five, two = save(g), save(np.array([5.0])), save(np.array([2.0]))

    def result(*arguments):
        return [output["values"][0] for output in report("run", model, *arguments)["outputs"]]

    assert result(five, two) == [5, 2]
    assert result(f"b={five}", two, "--signature", "pair") == [2, 5]
    assert result(f"tensor_b={five}", f"tensor_a={two}") == [2, 5]
    assert result(five, "--zeros") == [5, 0]
    assert "--zeros" in refused("run", model, five)
    assert "3 files" in refused("run", model, five, two, two)
    assert "more than one" in refused("run", model, f"tensor_a={five}", f"tensor_a={two}")
    assert "nope" in refused("run", model, f"nope={five}")
    assert 'the model has "pair"' in refused("run", model, five, two, "--signature", "add")


def test_blank_lines_that_end_a_text_file_count_only_if_needed(echo, save, fed, refused):
    path, free = save(b"a\n\nb\n\n \n", "words.txt"), echo("string", [1], free=[-1])
    assert fed(free, path).tolist() == [b"a", b"", b"b"]
    assert fed(echo("string", [4]), path).tolist() == [b"a", b"", b"b", b""]
    assert fed(echo("string", [1]), path).tolist() == [b"a\n\nb"]
    assert "it has no text" in refused("run", free, save(b"\n", "blank.txt"))


def test_strings(echo, save, fed, report, refused, twite_command):
    def strings(model, *arguments):
        return report("run", model, *arguments)["outputs"][0]["strings"]

    one, many = echo("string", [1]), echo("string", [1], free=[-1])
    text = save("café\r\n\r\nau lait\r\n".encode("utf-8-sig"), "lines.txt")
    assert strings(one, "--text", "a=b, [c]") == ["a=b, [c]"]
    assert strings(one, "--text", "") == [""]
    assert strings(one, "--zeros") == [""]
    assert strings(one, text) == ["café\n\nau lait"]
    assert strings(many, text) == ["café", "", "au lait"]
    for array in (np.array(["é", "words"], ">U5"), np.array(["é".encode(), b"words"])):
        assert fed(many, save(array)).tolist() == ["é".encode(), b"words"]
    assert twite_command("run", one, "--text", "\x1b[2J").stdout.endswith("  \\x1b[2J\n")
    assert "string[3], but the input is string[2]" in refused("run", echo("string", [2]), text)
    assert "no string input" in refused("run", echo("float32", [1]), "--text", "1")


def wav(samples, rate, encoding="int16"):
    """`samples` is [frames, channels], from -1 to 1."""
    data, bits = {
        "uint8": (np.round(samples * 128 + 128).astype("u1"), 8),
        "int16": (np.round(samples * 2**15).astype("<i2"), 16),
        "int24": (np.round(samples * 2**23).astype("<i4").reshape(-1, 1).view("u1")[:, :3], 24),
        "float32": (samples.astype("<f4"), 32),
    }[encoding]
    channels = samples.shape[1]
    frame = channels * bits // 8
    code = 3 if encoding == "float32" else 1
    chunks = b"WAVEfmt " + struct.pack(
        "<IHHIIHH", 16, code, channels, rate, rate * frame, frame, bits
    )
    chunks += b"data" + struct.pack("<I", data.nbytes) + data.tobytes()
    return b"RIFF" + struct.pack("<I", len(chunks)) + chunks


def tone(rate, seconds=0.1, hertz=440):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)[:, np.newaxis]


@pytest.mark.parametrize(
    ("encoding", "step"),
    [("uint8", 2**-7), ("int16", 2**-15), ("int24", 2**-23), ("float32", 1e-7)],
)
def test_stereo_wav_in_each_encoding(echo, fed, save, encoding, step):
    path = save(wav(tone(16000) * [1.5, 0.5], 16000, encoding), "SOUND.WAV")
    assert_allclose(fed(echo("float32", [1, 1600]), path), tone(16000).T, atol=step)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_other_rates_are_resampled_without_aliasing(echo, fed, save, refused, rate):
    too_high = tone(rate, hertz=12000) if rate > 24000 else 0
    model, path = echo("float32", [1600]), save(wav(tone(rate) + too_high, rate), "a.wav")
    assert "--sample-rate" in refused("run", model, path)
    found = fed(model, path, "--sample-rate", 16000)
    assert_allclose(found[300:-300], tone(16000)[300:-300, 0], atol=1e-3)


def test_sound_is_cut_or_padded_with_a_note(echo, fed, save, twite_command):
    samples = np.array([[0.5], [-0.25], [0.125]])
    arguments = [save(wav(samples, 1000), "a.wav"), "--sample-rate", 1000]
    short, long = echo("int16", [2]), echo("int8", [1, 5, 1], (1 / 128, 3))
    assert fed(short, *arguments).tolist() == [16384, -8192]
    assert fed(long, *arguments).ravel().tolist() == [67, -29, 19, 3, 3]
    assert "first 0.002 s of 0.003 s" in twite_command("run", short, *arguments).stderr
    assert "padding 0.003 s" in twite_command("run", long, *arguments).stderr


def test_sound_is_not_fed_to_a_model_that_takes_features(echo, save, refused):
    path = save(wav(tone(16000), 16000), "a.wav")
    assert "spectrogram" in refused("run", echo("int8", [1, 1600], (0.1, -128)), path)
    assert "spectrogram" in refused("run", echo("float32", [1, 40, 40]), path)
    broken = save(b"RIFF....WAVE", "b.wav")
    assert "cannot decode" in refused("run", echo("float32", [9]), broken, exit_code=3)
