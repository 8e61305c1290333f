"""The array code against plain loops over each text's words."""

import math
import pickle
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from fedspeak.signals.text import corpus, tokens
from fedspeak.signals.text.counting import cosines, count_words, share_matrix
from fedspeak.signals.text.word_lists import list_shares
from fedspeak.signals.text.words import WordCounts, bigrams, kept_word, raw_tokens, words_of
from fedspeak.signals.word_sequences import prepared

PIECES = [
    *["rates", "Rates", "rose", "Rose", "up", "not", "of", "the", "FOMC", "Q4", "2019", "year-end", "don't"],
    *["Powell’s", "cafe\u0301", "Zürich", "weak,", "(weak)", "a", "rates\u00a0rose", "\n", "\t", "", "—"],
]


@pytest.fixture(params=range(4))
def texts(request, monkeypatch):
    monkeypatch.setattr(tokens, "BATCH_CHARACTERS", [2**22, 200][request.param % 2])
    monkeypatch.setattr(corpus, "BLOCK_ENTRIES", [2**17, 7][request.param % 2])
    rng = np.random.default_rng(request.param)
    return ["", *(" ".join(rng.choice(PIECES, rng.integers(30))) for _ in range(40)), " "]


def phrased(text):
    names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]+\b", text)
    said = (token for token in raw_tokens(text) if token not in names)
    return [word for token in said if (word := token if token in ("up", "not") else kept_word(token))]


def test_a_corpus_is_chosen_from_split_and_joined_as_a_list_is(texts):
    def said(documents):
        return [one.entries for one in documents]

    counted, rng = count_words(texts), np.random.default_rng(0)
    listed = np.array([count_words([text])[0].entries for text in texts], object)
    for chosen in (rng.integers(len(texts), size=60), rng.random(len(texts)) < 0.5, slice(3, 9), []):
        assert said(counted[chosen]) == listed[chosen].tolist()
    stretches = counted.split([5, 0, len(texts) - 5])
    assert said(stretches[0]) == listed[:5].tolist()
    assert said(corpus.Corpus.joined(stretches[::-1])) == [*listed[5:], *listed[:5]]
    assert said(pickle.loads(pickle.dumps(counted))) == listed.tolist()


def test_counts_are_those_of_each_text_in_the_order_first_spoken(texts):
    counted = [list(zip(one.words.to_pylist(), one.counts, strict=True)) for one in count_words(texts)]
    assert counted == [list(Counter(words_of(text)).items()) for text in texts]


def test_sequences_are_those_of_each_text(texts):
    mixed = prepared(iter([*texts[:9], *prepared(texts[9:12]), *texts[12:]]))
    assert [[one.words[at] for at in one.order] for one in mixed] == list(map(phrased, texts))


def test_shares_are_those_of_each_text(texts):
    shares, words = share_matrix(count_words(texts), 4)
    overall = Counter(words_of(" ".join(texts)))
    assert list(words) == sorted(sorted(overall, key=lambda word: (-overall[word], word))[:4])
    expected = [[said.count(word) / max(1, len(said)) for word in words] for said in map(words_of, texts)]
    assert shares.toarray().tolist() == expected


def test_shares_are_of_the_whole_text_and_ties_are_alphabetical():
    documents = [WordCounts.of({"zz": 2, "cc": 1}), WordCounts.of({}), WordCounts.of({"bb": 1, "aa": 1})]
    shares, words = share_matrix(documents, 3)
    assert list(words) == ["aa", "bb", "zz"]
    assert shares.toarray().tolist() == [[0, 0, 2 / 3], [0, 0, 0], [0.5, 0.5, 0]]
    assert share_matrix(count_words([]))[0].shape == (0, 0)


def test_list_shares_are_those_of_each_text(texts):
    lexicon = {
        "one": ["weak", "the", "fomc"],
        "two": ["rates rose", "not up", "of the", "weak"],
        "no": ["x y"],
    }
    for text, shares in zip(texts, list_shares(texts, lexicon), strict=True):
        words = [token.lower() for token in raw_tokens(text)]
        counts = Counter(words + bigrams(words)) | Counter(bigrams(phrased(text)))
        hits = np.array([sum(counts[term] for term in terms) for terms in lexicon.values()])
        np.testing.assert_array_equal(shares, hits / (len(words) or np.nan))


def test_cosines_are_those_of_each_pair(texts):
    assert cosines([], []).shape == (0,)
    for at, cosine in enumerate(cosines(texts[1:], texts[:-1])):
        one, other = (Counter(words_of(text)) for text in texts[at : at + 2])
        lengths = math.hypot(*one.values()) * math.hypot(*other.values()) or np.nan
        np.testing.assert_allclose(cosine, sum(one[word] * other[word] for word in one) / lengths)


def test_counts_mean_the_same_in_a_process_that_met_other_words_first():
    documents = count_words(["Zebras graze, lions watch zebras.", ""])
    script = (
        "import pickle, sys; from fedspeak.signals.text.words import WordCounts;"
        "WordCounts.of({'watch': 1, 'other': 2}); sent = pickle.load(sys.stdin.buffer);"
        "pickle.dump((sent[0].words.to_pylist(), pickle.dumps(sent)), sys.stdout.buffer)"
    )
    reply = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(documents))
    assert pickle.loads(reply) == (["zebras", "graze", "lions", "watch"], pickle.dumps(documents))
