"""How much of the exact SVD the two approximate ones keep, on headlines. Usage: text_axes.py HEADLINES"""

import sys

import numpy as np
import pandas as pd
from measuring import timed
from scipy.sparse.linalg import svds

from fedspeak.engine.workers import one_blas_thread
from fedspeak.signals.features.spoken import WORDS, WORDS_IF_SHORT
from fedspeak.signals.text.axes import Shares
from fedspeak.signals.text.counting import count_words, share_matrix

DIMENSIONS = 100

one_blas_thread()
texts = pd.read_parquet(sys.argv[1]).groupby(["date", "asset"])["headline"].agg("\n".join).tolist()
documents = count_words(texts)
exact = (svds(share_matrix(documents, WORDS)[0], DIMENSIONS, return_singular_vectors=False) ** 2).sum()
for name, words, short in (("Randomised", WORDS, False), ("From cross-products", WORDS_IF_SHORT, True)):
    shares, _ = share_matrix(documents, words)
    Shares(shares[:400], short).principal_axes(2)  # load the compiled kernels
    axes, seconds = timed(lambda shares=shares, short=short: Shares(shares, short).principal_axes(DIMENSIONS))
    kept = ((shares @ np.linalg.qr(axes)[0]) ** 2).sum() / exact
    print(f"{name}, {len(texts):,} firm-days and {words:,} words: {seconds:.2f} s, and keeps {kept:.1%}")
