"""The sentence encoder against `SentenceTransformer.encode` at its defaults, on one thread each.

Usage: python benchmarks/encoder_speed.py CALLS.parquet [CALLS_TO_SAMPLE]
"""

import sys
import time

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

from fedspeak.data.cache import Cache
from fedspeak.signals.encoder import DEFAULT_ENCODER, SentenceEncoder
from fedspeak.signals.sentences import choose_sentences


def timed(encode, items):
    start = time.process_time()
    vectors = encode(items)
    return np.vstack(vectors), time.process_time() - start


def compare(path: str, calls: str = "60") -> None:
    torch.set_num_threads(1)
    texts = list(pd.read_parquet(path, columns=["text"])["text"].sample(int(calls), random_state=0))
    sentences = [sentence for text in texts for sentence in choose_sentences(text)]
    ours, theirs = SentenceEncoder(cache=Cache(None)), SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    for encode in (ours.encode, theirs.encode):
        encode(["Loading and the first call are not timed."])
    our_vectors, our_time = timed(ours.encode, texts)  # splitting the calls is charged to our side alone
    their_vectors, their_time = timed(theirs.encode, sentences)
    cosine = (our_vectors * their_vectors).sum(axis=1)
    print(
        f"{len(sentences)} sentences ({len(set(sentences))} distinct): {our_time:.1f} CPU s against "
        f"{their_time:.1f}, {their_time / our_time:.2f}x. "
        f"Cosine: mean {cosine.mean():.4f}, least {cosine.min():.4f}"
    )


if __name__ == "__main__":
    compare(*sys.argv[1:])
