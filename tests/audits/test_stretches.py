import numpy as np

from app.audits.checks import CHARS_AT_ONCE, LINKS_AT_ONCE, stretches


def test_a_stretch_is_bounded_in_links_and_in_characters_but_never_empty():
    half, many = CHARS_AT_ONCE // 2, LINKS_AT_ONCE
    chars = np.array([half, half, half, 3 * half, *[1] * (many + 1)], np.uint64)
    assert list(stretches(chars)) == [(0, 2), (2, 3), (3, 4), (4, 4 + many), (4 + many, 5 + many)]
