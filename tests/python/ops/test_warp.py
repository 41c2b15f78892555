"""MediaPipe's geometric operators. No oracle has them, so NumPy gives the expected values."""

import numpy as np
import pytest
from support import TWITE, Graph, assert_outputs_agree, assert_refused, random_array


def operator(name, *arrays, version=2, **options):
    g = Graph()
    g.output(g.custom(name, *map(g.input, arrays), options=options))
    g.model.operatorCodes[0].version = version
    return g


def assert_gives(g, expected):
    assert_outputs_agree(TWITE.run(g), [np.float32(expected)])


def bilinear(images, x, y):
    """Every pixel counts by how near it is to the point along each axis."""
    across = np.maximum(0, 1 - abs(x[..., None] - np.arange(images.shape[2])))
    down = np.maximum(0, 1 - abs(y[..., None] - np.arange(images.shape[1])))
    return np.einsum("bijy,bijx,byxc->bijc", down, across, images)


def test_resampler(rng):
    images = random_array(rng, "float32", [2, 6, 7, 3])
    warp = random_array(rng, "float32", [2, 6, 7, 2], -2, 8)
    warp[0, 0, 0] = [1e30, -1e30]
    expected = bilinear(images, warp[..., 0], warp[..., 1])
    assert_gives(operator("Resampler", images, warp, version=1), expected)


def test_transform_tensor(rng):
    images = random_array(rng, "float32", [2, 9, 8, 3])
    matrices = np.float32(np.eye(4) + rng.uniform(-0.3, 0.3, [2, 4, 4]))
    rows, columns = np.mgrid[:7, :10] + 0.5
    centres = np.stack([columns, rows, 0 * rows, 1 + 0 * rows])
    x, y = np.einsum("bkl,lij->kbij", matrices[:, :2], centres) - 0.5
    inside = (x >= 0) & (x <= 7) & (y >= 0) & (y <= 8)
    assert 0 < inside.mean() < 1
    g = operator("TransformTensorBilinear", images, matrices, output_height=7, output_width=10)
    assert_gives(g, bilinear(images, x, y) * inside[..., None])


@pytest.mark.parametrize("dimensions", [2, 3])
def test_transform_landmarks(rng, dimensions):
    landmarks = random_array(rng, "float32", [2, 5, dimensions])
    matrices = random_array(rng, "float32", [2, 4, 4])
    expected = landmarks.copy()
    expected[..., :2] = landmarks[..., :2] @ matrices[:, :2, :2].mT + matrices[:, None, :2, 3]
    assert_gives(operator("TransformLandmarks", landmarks, matrices), expected)


CROP = {
    "subset_idxs": [0, 2, 3, 5, 6],
    "left_rotation_idx": 1,
    "right_rotation_idx": 4,
    "target_rotation_radians": 0.4,
    "output_height": 16,
    "output_width": 24,
    "scale_x": 1.5,
    "scale_y": 2.0,
}


def test_matrix_frames_the_landmarks(rng):
    landmarks = random_array(rng, "float32", [2, 8, 3], 0, 100)
    (matrices,) = TWITE.run(operator("Landmarks2TransformMatrix", landmarks, **CROP))
    for points, matrix in zip(landmarks, matrices, strict=True):
        np.testing.assert_array_equal(matrix[2:], np.eye(4)[2:])
        in_crop = np.linalg.solve(matrix[:2, :2], (points[:, :2] - matrix[:2, 3]).T).T
        subset = in_crop[CROP["subset_idxs"]]
        np.testing.assert_allclose([subset.min(0), subset.max(0)], [[4, 4], [20, 12]], atol=1e-3)
        x, y = (in_crop[4] - in_crop[1]) * np.linalg.norm(matrix[:2, :2], axis=0)
        assert np.arctan2(y, x) == pytest.approx(0.4, abs=1e-4)


def test_bad_operands_are_refused(rng):
    landmarks = random_array(rng, "float32", [1, 6, 3])
    assert_refused(operator("Landmarks2TransformMatrix", landmarks, **CROP), "names landmark 6")
    assert_refused(operator("TransformLandmarks", landmarks, landmarks), r"must be \[1,4,4\]")
    assert_refused(operator("TransformLandmarks", landmarks, landmarks, version=1), "version 1")
