import numpy as np
import pytest
from scipy import ndimage
from world.tagged import IS_TEST, emitted, world

from clsim.world.transforms import Amounts, InputTransform, Transform

PICTURES = np.random.default_rng(0).random((4, 3, 10, 10), "f")


def shown(x=PICTURES, drift=None, seed=0, **transform):
    look = InputTransform(Transform(**transform), Amounts(**drift or {}), x.shape[1:], seed)
    result = look(x.copy(), np.linspace(0, 1, len(x)), np.random.default_rng(0))
    assert result.dtype == np.float32 and result.shape == x.shape
    return result


@pytest.mark.parametrize("angle", [30, -110, 90])
def test_rotation_agrees_with_scipy(angle):
    wide = PICTURES[:, :, :7]
    expected = ndimage.rotate(wide, angle, (2, 3), reshape=False, order=1, mode="grid-constant")
    np.testing.assert_allclose(shown(wide, rotate=angle), expected, atol=1e-5)


def test_drift_gives_each_sample_its_own_amount():
    expected = [np.rot90(picture, turn, (1, 2)) for turn, picture in enumerate(PICTURES)]
    np.testing.assert_allclose(shown(drift={"rotate": 270}), expected, atol=1e-5)


def test_drift_runs_on_from_visit_to_visit_and_ends_with_the_context():
    contexts = {"a": {"transform": {"shift": [0, 0, 1]}, "drift": {"shift": [0, 0, 3]}}, "b": {}}
    life = world(contexts=contexts, schedule={"steps": 40, "repeats": 2})
    x, _, owners, _ = emitted(life)
    assert x[owners == 0, IS_TEST] == pytest.approx(np.linspace(1, 3, 800))
    assert not x[owners == 1, IS_TEST].any()


def test_blur_agrees_with_scipy_away_from_the_edges_and_keeps_them_bright():
    expected = ndimage.gaussian_filter(PICTURES, (0, 0, 0.7, 0.7))
    inner = np.s_[..., 3:-3, 3:-3]
    np.testing.assert_allclose(shown(blur=0.7)[inner], expected[inner], atol=1e-4)
    np.testing.assert_allclose(shown(np.ones_like(PICTURES), blur=3), 1, atol=1e-5)


def test_a_third_of_the_colour_wheel_takes_red_to_green():
    np.testing.assert_allclose(shown(colour=120), PICTURES[:, [2, 0, 1]], atol=1e-5)


def test_dim_scales_brightness_and_images_stay_in_range():
    np.testing.assert_allclose(shown(dim=0.3), 0.3 * PICTURES)
    assert shown(dim=5, noise=1).max() == 1 and shown(noise=1).min() == 0


def test_occlusion_hides_its_share_somewhere_new_each_time():
    hidden = shown(occlude=0.25) == 0
    assert (hidden.mean((2, 3)) == 0.25).all()
    assert len({mask.tobytes() for mask in hidden}) > 1


def test_a_permutation_moves_whole_pixels_and_is_named_by_seed_and_number():
    def pixels(x):
        return sorted(map(tuple, x.reshape(12, -1).T))

    assert pixels(shown(permute=1)) == pixels(PICTURES)
    variants = [PICTURES, shown(permute=1), shown(permute=2), shown(permute=1, seed=1)]
    assert len({variant.tobytes() for variant in variants}) == 4


def test_tables_are_scaled_then_shifted_and_never_clipped():
    ones = np.ones((2000, 2), "f")
    assert shown(ones, scale=[2, -3], shift=10)[0].tolist() == [12, 7]
    assert shown(ones, noise=4).std() == pytest.approx(4, rel=0.05)
