"""The compiled counts of `Spectrum` against scikit-learn's."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from evokern.kernels import Spectrum
from evokern.kernels._gram import cross_gram
from evokern.kernels._leaves import strings


@pytest.mark.parametrize("words", [False, True])
def test_texts_that_are_counted_in_chunks(inputs_of, monkeypatch, words):
    monkeypatch.setattr(strings, "_CHUNK_CHARACTERS", 200)
    rng = np.random.default_rng(0)
    texts = [" ".join(map(str, rng.integers(0, 10 + row, rng.integers(2, 90)))) for row in range(120)]
    right = inputs_of(np.zeros((50, 1)), ["text"], strings={0: texts[:50]})
    left = inputs_of(np.zeros((70, 1)), strings={0: texts[50:]}, like=right)
    counter = CountVectorizer(
        analyzer="word" if words else "char", ngram_range=(2, 2), token_pattern=r"\w+" if words else None
    )
    expected = cosine_similarity(counter.fit_transform(texts))[50:, :50]
    np.testing.assert_allclose(cross_gram(Spectrum(order=2, words=words), left, right), expected, atol=1e-12)
