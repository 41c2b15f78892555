"""The public models, and inputs for them."""

import numpy as np
from PIL import Image

from support.arrays import random_array
from support.engines import LITERT_BUILTIN, LITERT_REF, TFLM
from support.model_file import unpack
from support.paths import SHARED, require_shared
from support.tensors import TYPE_NAMES

# With the oracle of each.
CONVOLUTIONAL_MODELS = {
    "kws_ds_cnn_int8": TFLM,
    "vww_mobilenet_int8": TFLM,
    "ic_resnet8_int8": TFLM,
    "ad_autoencoder_int8": TFLM,
    "person_detect_int8": TFLM,
    "micro_speech_int8": TFLM,
    "mobilenet_v2_224_int8": TFLM,
    "mobilenet_v2_224_uint8": LITERT_REF,
    "mobilenet_v1_025_128_uint8": LITERT_REF,
    "vww_mobilenet_fp32": LITERT_BUILTIN,
    "ic_resnet8_fp32": LITERT_BUILTIN,
    "mobilenet_v1_025_224_fp32": LITERT_BUILTIN,
}


def model_names():
    """Empty if the shared folder is absent."""
    return sorted(path.stem for path in SHARED.glob("models/**/*.tflite"))


def read_model(name):
    [path] = require_shared().glob(f"models/**/{name}.tflite")
    return path.read_bytes()


def photograph(file, side):
    """RGB bytes, resized as the manifest of inputs says."""
    image = Image.open(require_shared() / "inputs" / "images" / file).convert("RGB")
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def sample_calls(name, count, subgraph_index=0):
    """Inputs for `count` calls: the model's real ones first, if it has any, then random ones.

    Wide integers are mostly indices, sizes and divisors, so they are 1.
    """
    subgraph = unpack(read_model(name)).subgraphs[subgraph_index]
    tensors = [subgraph.tensors[i] for i in ([] if subgraph.inputs is None else subgraph.inputs)]
    types = [(TYPE_NAMES[t.type], [] if t.shape is None else t.shape) for t in tensors]
    files = sorted(SHARED.glob(f"inputs/tensors/{name}__*.bin"))
    calls = [[np.fromfile(file, types[0][0]).reshape(types[0][1])] for file in files]
    rng = np.random.default_rng(0)

    def sample(dtype, shape):
        wide = dtype in ("int32", "int64")
        return np.ones(shape, dtype) if wide else random_array(rng, dtype, shape)

    while len(calls) < count:
        calls.append([sample(*kind) for kind in types])
    return calls[:count]
