"""TFLite Micro's audio front end and streaming operators, and TensorFlow's audio features."""

import wave

import numpy as np
import pytest
from support import (
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
)
from support.tensors import type_code


def signal(name, inputs, outputs, constants=(), **options):
    """One operator. An input is data or (type, shape), and an output is (type, shape)."""
    g = Graph()
    operands = [g.input(*x) if isinstance(x, tuple) else g.input(x) for x in inputs]
    results = [g.tensor(*output) for output in outputs]
    return g.output(*g.custom(name, *operands, *constants, options=options, outputs=results))


def every_magnitude(rng, dtype, count):
    """Unsigned values of every bit width, and the ends of the range."""
    info = np.iinfo(dtype)
    values = rng.integers(0, info.max, count, dtype) >> rng.integers(0, info.bits, count, dtype)
    return np.concatenate([values, np.array([0, 1, 2, 3, 2**32 - 1, info.max], dtype)])


@pytest.mark.parametrize("shift", [0, 12, 15])
def test_window(rng, shift):
    frames = ("int16", [2, 3, 25])
    window = random_array(rng, "int16", [25])
    assert_agrees(signal("SignalWindow", [frames], [frames], [window], shift=shift), TFLM)


def test_auto_scale(rng):
    g = signal("SignalFftAutoScale", [("int16", [9])], [("int16", [9]), ("int32", [])])
    frames = [random_array(rng, "int16", [9]) >> bits for bits in range(16)]
    frames += [np.zeros(9, "int16"), np.int16([5, -32768, *range(7)]), np.full(9, -32768, "int16")]
    assert_agrees(g, TFLM, calls=[[frame] for frame in frames])


@pytest.mark.parametrize("length", [4, 8, 16, 32, 512, 1024])
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_fourier_transforms(rng, dtype, length):
    options = {"T": type_code(dtype), "fft_length": length}
    bounds = (-(2**30), 2**30) if dtype == "int32" else (None, None)
    for samples in [length, length - 1, length // 2]:
        frames = random_array(rng, dtype, [2, 3, samples], *bounds)
        g = signal("SignalRfft", [frames], [(dtype, [2, 3, length + 2])], **options)
        assert_agrees(g, TFLM)
    bins = random_array(rng, dtype, [3, length + 2], *bounds)
    assert_agrees(signal("SignalIrfft", [bins], [(dtype, [3, length])], **options), TFLM)


def test_energy(rng):
    spectrum = random_array(rng, "int16", [40])
    spectrum[8:10] = -32768
    g = signal("SignalEnergy", [spectrum], [("uint32", [20])], start_index=3, end_index=17)
    (energies,) = TWITE.run(g)
    assert_outputs_agree([energies[3:17]], [TFLM.run(g)[0][3:17]])
    assert not energies[:3].any() and not energies[17:].any()


def filter_bank(rng, first_bins):
    tables = [*random_array(rng, "int16", [2, 14]), first_bins, [0, 3, 3, 8], [3, 0, 5, 6]]
    energies = every_magnitude(rng, "uint32", 14)
    tables = [np.int16(table) for table in tables]
    return signal("SignalFilterBank", [energies], [("uint64", [3])], tables, num_channels=3)


def test_filter_bank(rng):
    assert_agrees(filter_bank(rng, [1, 4, 4, 14]), TFLM)


@pytest.mark.parametrize("shift", [0, 7])
def test_square_root(rng, shift):
    inputs = [every_magnitude(rng, "uint64", 2000), np.int32(shift)]
    assert_agrees(signal("SignalFilterBankSquareRoot", inputs, [("uint32", [2006])]), TFLM)


@pytest.mark.parametrize("clamping", [False, True])
def test_spectral_subtraction(rng, clamping):
    channels = ("uint32", [41])
    g = signal(
        "SignalFilterBankSpectralSubtraction",
        [channels],
        [channels, channels],
        num_channels=41,
        smoothing=4000,
        one_minus_smoothing=12384,
        alternate_smoothing=983,
        alternate_one_minus_smoothing=15401,
        smoothing_bits=10,
        spectral_subtraction_bits=14,
        min_signal_remaining=819,
        clamping=clamping,
    )
    assert_agrees(g, TFLM, calls=[[every_magnitude(rng, "uint32", 35)] for _ in range(8)])


@pytest.mark.parametrize("shift", [0, 6, 20])
def test_pcan(rng, shift):
    inputs = [every_magnitude(rng, "uint32", 2000) for _ in range(2)]
    gains = random_array(rng, "int16", [125])
    g = signal("SignalPCAN", inputs, [("uint32", [2006])], [gains], snr_shift=shift)
    assert_agrees(g, TFLM)


@pytest.mark.parametrize(("scale", "shift"), [(64, 3), (1600, 0), (40000, 0)])
def test_log(rng, scale, shift):
    options = {"output_scale": scale, "input_correction_bits": shift}
    values = every_magnitude(rng, "uint32", 50000)
    assert_agrees(signal("SignalFilterBankLog", [values], [("int16", [50006])], **options), TFLM)


def assert_complete_frames_agree(rng, g, calls):
    """TFLite Micro leaves its output alone until it has a whole frame."""
    inputs = [g.sample_inputs(rng) for _ in range(calls)]
    pairs = list(zip(TWITE.run_calls(g, inputs), TFLM.run_calls(g, inputs), strict=True))
    assert [ours[1] for ours, _ in pairs] == [theirs[1] for _, theirs in pairs]
    complete = [(ours, theirs) for ours, theirs in pairs if theirs[1]]
    assert len(complete) >= 2
    for ours, theirs in complete:
        assert_outputs_agree(ours, theirs)


@pytest.mark.parametrize("prefill", [False, True])
@pytest.mark.parametrize(("size", "step", "frames"), [(8, 3, 1), (6, 2, 2), (4, 4, 3), (13, 2, 4)])
def test_framer(rng, size, step, frames, prefill):
    outputs = [("int16", [2, frames, size]), ("bool", [])]
    options = {"frame_size": size, "frame_step": step, "prefill": prefill}
    g = signal("SignalFramer", [("int16", [2, frames * step])], outputs, **options)
    assert_complete_frames_agree(rng, g, 6)


@pytest.mark.parametrize(("left", "right", "step"), [(0, 0, 1), (2, 1, 1), (1, 3, 3), (1, 1, 3)])
def test_stacker(rng, left, right, step):
    g = signal(
        "SignalStacker",
        [("int16", [5])],
        [("int16", [5 * (left + 1 + right)]), ("bool", [])],
        num_channels=5,
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=step,
    )
    assert_complete_frames_agree(rng, g, 12)


@pytest.mark.parametrize("delay", [0, 3, 11])
def test_delay(delay):
    samples = ("int16", [2, 3, 5])
    assert_agrees(signal("SignalDelay", [samples], [samples], delay_length=delay), TFLM, calls=5)


@pytest.mark.parametrize("step", [1, 3, 7])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_overlap_add(dtype, step):
    options = {"T": type_code(dtype), "frame_step": step}
    g = signal("SignalOverlapAdd", [(dtype, [2, 3, 7])], [(dtype, [2, 3 * step])], **options)
    assert_agrees(g, TFLM, calls=4)


@pytest.mark.parametrize(
    ("slots", "period", "stride"), [(3, 1, 1), (4, 3, 3), (4, None, 2), (5, None, 1)]
)
def test_circular_buffer_ends_runs_between_its_strides(rng, slots, period, stride):
    g = Graph()
    quant = (0.5, 0)
    history = g.variable("int8", [1, slots, 2, 3], quant)
    options = period and {"cycles_max": period}
    x = g.input("int8", [1, 1, 2, 3], quant)
    g.custom("CIRCULAR_BUFFER", x, options=options, outputs=[history])
    g.output(g.op("DEQUANTIZE", history, dtype="float32", shape=history.shape))
    calls = [g.sample_inputs(rng) for _ in range(12)]
    ours, theirs = (engine.run_calls(g, calls) for engine in (TWITE, TFLM))
    # After a run that ended early, TFLite Micro's output is garbage and ours is the last one.
    for call in range(stride - 1, len(calls)):
        assert_outputs_agree(ours[call], theirs[call - (call + 1) % stride])


@pytest.mark.parametrize("kind", ["int8", "float"])
def test_audio_preprocessor(shared, kind):
    with wave.open(str(next(shared.glob("inputs/**/yes_1000ms.wav")))) as recording:
        audio = np.frombuffer(recording.readframes(16000), "int16")
    calls = [[audio[None, start : start + 480].copy()] for start in range(0, 16000 - 480, 320)]
    assert_agrees(shared / f"models/small/tflm_audio_preprocessor_{kind}.tflite", TFLM, calls=calls)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(("size", "stride"), [(2, 1), (8, 11), (30, 10), (128, 40), (300, 1)])
def test_spectrogram(size, stride, squared):
    g = Graph()
    options = {"window_size": size, "stride": stride, "magnitude_squared": squared}
    g.output(g.custom("AudioSpectrogram", g.input("float32", [200, 2]), options=options))
    assert_agrees(g, LITERT_REF)


def mfcc(rng, rate, lowest, highest, channels):
    g = Graph()
    options = {
        "lower_frequency_limit": lowest,
        "upper_frequency_limit": highest,
        "filterbank_channel_count": channels,
        "dct_coefficient_count": 10,
    }
    energies = g.input(random_array(rng, "float32", [2, 3, 129], 0, 9))
    return g.output(g.custom("Mfcc", energies, [rate], options=options))


@pytest.mark.parametrize(
    "settings", [(16000, 20, 4000, 40), (22050, 0, 11025, 10), (8000, 300.7, 3400.2, 100)]
)
def test_mfcc(rng, settings):
    assert_agrees(mfcc(rng, *settings), LITERT_REF)


def test_bad_operands_are_refused(rng):
    frame, bins = ("int16", [12]), ("int16", [18])
    assert_refused(signal("SignalRfft", [frame], [bins], fft_length=8), "rows of at most 8")
    assert_refused(signal("SignalRfft", [frame], [bins], fft_length=12), "powers of two")
    assert_refused(signal("SignalIrfft", [frame], [bins], fft_length=16), "needs rows of 18")
    assert_refused(signal("SignalDelay", [frame], [frame], delay_length=-1), "at least 0")
    assert_refused(signal("SignalDelay", [frame], [("int8", [12])], delay_length=1), "be int16")
    assert_refused(filter_bank(rng, [1, 4, 4, 15]), "band 3 takes 6 values from bin 15")
    assert_refused(mfcc(rng, 8000, 20, 7000, 40), "half of 8000")
    roots = signal("SignalFilterBankSquareRoot", [np.uint64([4]), np.int32(40)], [("uint32", [1])])
    assert_refused(roots, "not defined for the value 40")
