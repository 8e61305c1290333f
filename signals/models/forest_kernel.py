"""Grow and apply Breiman's regression trees, following scikit-learn's rules, on binned features.

Rows come in groups that share their event features. A node is a list of *segments*, each the
node's rows of one group, with their sums. So a split on an event feature reads and moves a few
segments and no rows, and a node inside one group looks at row features only. Samples of one group
that fall in the same bins, as imputed ones do, can never be parted, and are merged into one row.

Nodes are stored depth first: a node's left child follows it, and `right` is 0 in a leaf.
"""

from typing import Any

import numpy as np
from numba import int64, uint32, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from fedspeak.signals.compiling import choose, compiled
from fedspeak.signals.models.forest_bins import BINS, merge_samples

# A tally packs two counts, so that one addition serves both: distinct samples above, bootstrap weight below.
ONE_ROW = 1 << 32
WEIGHT = ONE_ROW - 1
MANY_ROWS = BINS // 2
ROWS_ABREAST = 128
STRIDE = np.uint64(0x9E3779B97F4A7C15)
SEGMENT = np.dtype(
    [("group", "u4"), ("start", "u4"), ("stop", "u4"), ("tally", "i8"), ("total", "f8")], align=True
)
NODE = np.dtype(
    [("feature", "i4"), ("right", "i4"), ("threshold", "f8"), ("value", "f8"), ("cover", "f8")], align=True
)

kernel, helper = compiled(), compiled(_nrt=False, forceinline=True)


@helper
def _draw(state: np.ndarray, below: int) -> int:
    """A uniform integer, by SplitMix64."""
    state[0] += STRIDE
    return _mixed(state[0], below)


@helper
def _mixed(bits: Any, below: int) -> int:
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(((bits >> uint64(32)) * uint64(below)) >> uint64(32))


@helper
def _add(histogram: tuple, code: int, tally: int, total: float) -> None:
    tallies, totals, occupied = histogram
    tallies[code] += tally
    totals[code] += total
    occupied[uint32(code >> 6)] |= uint64(1) << uint64(code & 63)


@helper
def _add_rows(histogram: tuple, rows: np.ndarray, codes: np.ndarray, sample: tuple, many_rows: bool) -> int:
    """Returns their tally. With many rows, it is cheaper to find the occupied bins afterwards."""
    tallies, totals, _ = histogram
    added = 0
    for at in range(len(rows)):
        row = rows[at]
        code, tally, total = codes[row], sample[1][row], sample[2][row]
        added += tally
        if many_rows:
            tallies[code] += tally
            totals[code] += total
        else:
            _add(histogram, code, tally, total)
    return added


@helper
def _add_segments(
    histogram: tuple,
    segments: np.ndarray,
    tally: int,
    codes: np.ndarray,
    usual: int,
    sample: tuple,
    unusual: np.ndarray,
) -> None:
    """A `usual` bin is summed apart: through memory, each of its many additions would wait for the last."""
    rows, _, row_totals = sample[:3]
    count, usual_total = uint64(0), 0.0
    if usual < 0:
        many_rows = tally >> 32 > MANY_ROWS
        for at in range(len(segments)):
            _add_rows(histogram, rows[segments[at].start : segments[at].stop], codes, sample, many_rows)
    else:
        for at in range(len(segments)):
            for position in range(uint64(segments[at].start), uint64(segments[at].stop)):
                row = rows[position]
                is_usual = codes[row] == usual
                usual_total += _if(is_usual, row_totals[row])
                unusual[count] = row
                count += uint64(not is_usual)
        many_rows = bool(count > MANY_ROWS)
        tally -= _add_rows(histogram, unusual[:count], codes, sample, many_rows)
        if tally:
            _add(histogram, usual, tally, usual_total)
    if many_rows:
        _mark_occupied(histogram)


@helper
def _if(wanted: bool, value: float) -> float:
    """`value` or zero, with no branch to mispredict."""
    return np.int64(np.float64(value).view(np.int64) & -int64(wanted)).view(np.float64)


@helper
def _mark_occupied(histogram: tuple) -> None:
    tallies, _, occupied = histogram
    for word in range(BINS // 64):
        bits = uint64(0)
        for bit in range(64):
            bits |= uint64(tallies[word * 64 + bit] > 0) << uint64(bit)
        occupied[word] = bits


@helper
def _best_cut(histogram: tuple, tally: int, total: float, min_leaf: int) -> tuple[int, int, int, bool]:
    """The best cut's gain, the bins either side, and whether the feature varies. Empties the histogram.

    The gain is given by its bits, which are in the same order and quicker to compare; -1 if there is no cut.
    """
    tallies, totals, occupied = histogram
    weight = float(tally & WEIGHT)
    mean = total / weight
    fewest, most = min_leaf * ONE_ROW, (tally | WEIGHT) - min_leaf * ONE_ROW
    best, cut, previous, seen = -1, 0, 0, 0
    left_tally, left_total = 0, 0.0
    for word in range(BINS // 64):
        bits = occupied[word]
        occupied[word] = 0
        while bits:
            code = uint32(word * 64 + int64(trailing_zeros(bits)))  # type: ignore[call-arg, operator]
            bits &= bits - uint64(1)
            left_weight = float(left_tally & WEIGHT)
            surplus = left_total - mean * left_weight
            gain = surplus * surplus / (left_weight * (weight - left_weight))
            allowed = (left_tally >= fewest) & (left_tally <= most)
            rank = choose(allowed, np.float64(gain).view(np.int64), -1)
            cut = choose(rank > best, previous * BINS + code, cut)
            best = choose(rank > best, rank, best)
            left_tally += tallies[code]
            left_total += totals[code]
            tallies[code], totals[code] = 0, 0.0
            previous = int64(code)
            seen += 1
    return best, cut // BINS, cut % BINS, seen > 1


@helper
def _is_pure(segments: np.ndarray, first: int, last: int, rows: np.ndarray, y: np.ndarray) -> bool:
    value = y[rows[segments[first].start]]
    for at in range(first, last):
        for position in range(segments[at].start, segments[at].stop):
            if y[rows[position]] != value:
                return False
    return True


@helper
def _set(segment: np.void, group: int, start: int, stop: int, tally: int, total: float) -> None:
    segment["group"], segment["start"], segment["stop"] = group, start, stop
    segment["tally"], segment["total"] = tally, total


@helper
def _sample(
    group_starts: np.ndarray, targets: tuple, bootstrap: bool, state: np.ndarray, sample: tuple
) -> int:
    """Draw one tree's samples into rows, and write a segment for each group with any. Returns how many."""
    y, row_of_sample, _ = targets
    rows, row_tallies, row_totals, segments, (draws, drawn) = sample
    draws[:] = 0 if bootstrap else 1
    if bootstrap:
        seed = state[0]
        for at in range(len(y)):  # apart from the counting, so that many are drawn at once
            drawn[at] = _mixed(seed + uint64(at + 1) * STRIDE, len(y))
        state[0] += uint64(len(y)) * STRIDE
        for at in range(len(y)):
            draws[drawn[at]] += 1
    row_tallies[:], row_totals[:] = 0, 0.0
    for at in range(len(y)):
        row_tallies[row_of_sample[at]] += draws[at] + (draws[at] > 0) * ONE_ROW
        row_totals[row_of_sample[at]] += draws[at] * y[at]
    kept, count = 0, 0
    for group in range(len(group_starts) - 1):
        start, tally, total = kept, 0, 0.0
        for row in range(uint64(group_starts[group]), uint64(group_starts[group + 1])):
            tally += row_tallies[row]
            total += row_totals[row]
            rows[uint32(kept)] = row
            kept += row_tallies[row] > 0
        if tally:
            _set(segments[count], group, start, kept, tally, total)
            count += 1
    return count


@helper
def _split_rows(segment: np.void, codes: np.ndarray, cut: int, sample: tuple) -> tuple[int, int, float]:
    """Move the segment's rows at or below the cut to its front. Returns where they stop, and their sums."""
    rows, row_tallies, row_totals = sample[:3]
    middle, tally, total = uint64(segment["start"]), 0, 0.0
    for position in range(uint64(segment["start"]), uint64(segment["stop"])):
        row = rows[position]
        goes_left = codes[row] <= cut
        rows[position] = rows[middle]
        rows[middle] = row
        middle += uint64(goes_left)
    for position in range(uint64(segment["start"]), middle):
        tally += row_tallies[rows[position]]
        total += row_totals[rows[position]]
    return int64(middle), tally, total


@helper
def _grow_tree(
    data: tuple, rules: tuple, state: np.ndarray, sample: tuple, work: tuple, nodes: np.ndarray
) -> int:
    row_codes, usual_codes, group_codes, lowest, highest, group_starts, targets = data
    max_features, min_leaf, min_split, max_depth, bootstrap = rules
    rows, _, _, segments, _ = sample
    histogram, features, row_features, pending, left_segments, unusual = work
    n_row_features, n_features = len(row_features), len(features)

    # The node in hand owns the segments from `first` to `last`; pending nodes own those below.
    first, last = 0, _sample(group_starts, targets, bootstrap, state, sample)
    depth, n_pending, n_nodes = 0, 0, 0
    constant = 0  # a bit for each of the first features, set once it is found constant in an ancestor
    while True:
        tally, total = 0, 0.0
        for at in range(first, last):
            tally += segments[at].tally
            total += segments[at].total
        node = nodes[n_nodes]
        node.feature, node.right, node.threshold = 0, 0, 0.0
        node.cover, node.value = tally & WEIGHT, total / (tally & WEIGHT)
        n_nodes += 1

        best, feature, below, above = -1, 0, 0, 0
        if (
            tally >> 32 >= min_split
            and depth < max_depth
            and not _is_pure(segments, first, last, rows, targets[2])
        ):
            pool, draws = features, max_features
            if last - first == 1:
                # Event features are constant here, yet use up draws as they do in scikit-learn.
                pool, draws = row_features, 0
                for drawn in range(max_features):
                    draws += _draw(state, n_features - drawn) < n_row_features - draws
            drawn, any_varies = 0, False
            while drawn < len(pool) and (drawn < draws or not any_varies):
                pick = drawn + _draw(state, len(pool) - drawn)
                candidate = pool[pick]
                pool[pick], pool[drawn] = pool[drawn], candidate
                drawn += 1
                bit = (candidate < 63) << (candidate & 63)
                if constant & bit:
                    continue
                if candidate < n_row_features:
                    codes, usual = row_codes[candidate], usual_codes[candidate]
                    _add_segments(histogram, segments[first:last], tally, codes, usual, sample, unusual)
                else:
                    for at in range(first, last):
                        code = group_codes[candidate - n_row_features, segments[at].group]
                        _add(histogram, code, segments[at].tally, segments[at].total)
                gain, low, high, varies = _best_cut(histogram, tally, total, min_leaf)
                any_varies |= varies
                constant |= 0 if varies else bit
                if gain > best:
                    best, feature, below, above = gain, candidate, low, high

        if best < 0:
            if n_pending == 0:
                return n_nodes
            n_pending -= 1
            last = first
            first, depth, constant = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 3]
            nodes[pending[n_pending, 2]].right = n_nodes
            continue

        node.feature = feature
        node.threshold = highest[feature, below] / 2 + lowest[feature, above] / 2
        n_left, right_stop = 0, first
        for at in range(first, last):
            segment = segments[at]
            group, start, stop, tally, total = (
                segment.group,
                segment.start,
                segment.stop,
                segment.tally,
                segment.total,
            )
            if feature < n_row_features:
                middle, left_tally, left_total = _split_rows(segment, row_codes[feature], below, sample)
            elif group_codes[feature - n_row_features, group] <= below:
                middle, left_tally, left_total = int64(stop), tally, total
            else:
                middle, left_tally, left_total = int64(start), 0, 0.0
            _set(left_segments[n_left], group, start, middle, left_tally, left_total)
            _set(segments[right_stop], group, middle, stop, tally - left_tally, total - left_total)
            n_left += middle > start
            right_stop += middle < stop
        for at in range(n_left):
            segments[right_stop + at] = left_segments[at]
        depth += 1
        pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = first, depth, n_nodes - 1
        pending[n_pending, 3] = constant
        n_pending += 1
        first, last = right_stop, right_stop + n_left


@helper
def _grow_trees(
    data: tuple,
    rules: tuple,
    seeds: np.ndarray,
    sample: tuple,
    work: tuple,
    nodes: np.ndarray,
    roots: np.ndarray,
) -> None:
    for tree in range(len(seeds)):
        for pool in (work[1], work[2]):
            for feature in range(len(pool)):
                pool[feature] = feature
        roots[tree + 1] = roots[tree] + _grow_tree(
            data, rules, seeds[tree : tree + 1], sample, work, nodes[roots[tree] :]
        )


def _usual(codes: np.ndarray) -> int:
    """The bin of at least a third of the rows, as an imputed median's often is; or else -1."""
    counts = np.bincount(codes)
    return int(counts.argmax()) if 3 * counts.max() >= len(codes) else -1


def grow_forest(data: tuple, rules: tuple, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of all trees, and where each tree starts (then where the last one stops).

    data: bin codes of the row features (feature, sample) and of the event features (feature, group), the
        lowest and highest value in each bin (feature, bin), each sample's group, and the target.
    rules: max_features, min_samples_leaf, min_samples_split, max_depth, bootstrap.
    """
    sample_codes, group_codes, lowest, highest, group_of_sample, y = data
    row_of_sample, examples = merge_samples(sample_codes, group_of_sample)
    n = len(examples)
    row_codes, row_y = np.ascontiguousarray(sample_codes[:, examples]), y[examples]
    row_y[row_of_sample[y != row_y[row_of_sample]]] = np.nan  # a row of mixed targets is never pure
    group_starts = group_of_sample[examples].searchsorted(np.arange(group_codes.shape[1] + 1))
    data = (
        row_codes,
        np.array([_usual(codes) for codes in row_codes], np.int64),
        group_codes,
        lowest,
        highest,
        group_starts,
        (y, row_of_sample, row_y),
    )
    sample = (
        np.empty(n + 1, np.uint32),
        np.empty(n, np.int64),
        np.empty(n),
        np.empty(n + 1, SEGMENT),
        (np.empty(len(y), np.int32), np.empty(len(y), np.uint32)),
    )
    work = (
        (np.zeros(BINS, np.int64), np.zeros(BINS), np.zeros(BINS // 64, np.uint64)),
        np.empty(len(row_codes) + len(group_codes), np.int64),
        np.empty(len(row_codes), np.int64),
        np.empty((n, 4), np.int64),
        np.empty(len(group_starts), SEGMENT),
        np.empty(n + 1, np.uint32),
    )
    most_leaves = max(1, min(n, len(y) // rules[1]))
    # Pages that the trees never reach are never backed by memory.
    nodes, roots = np.empty(2 * most_leaves * len(seeds), NODE), np.zeros(len(seeds) + 1, np.int64)
    _grow_trees(data, rules, seeds.copy(), sample, work, nodes, roots)
    return nodes[: roots[-1]], roots


@kernel
def predict_forest(nodes: np.ndarray, roots: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """Add each tree's prediction to `out`, in the order of the trees."""
    places, walking = np.empty(ROWS_ABREAST, np.int64), np.empty(ROWS_ABREAST, np.uint32)
    for root in roots[:-1]:
        for start in range(0, len(x), ROWS_ABREAST):
            rows, totals = x[start : start + ROWS_ABREAST], out[start : start + ROWS_ABREAST]
            count = len(rows)
            for row in range(count):
                places[row], walking[row] = root, row
            # All go down a level together, so that no step waits for the one before or guesses its way.
            while count:
                still = 0
                for row in walking[:count]:
                    at = places[row]
                    node = nodes[uint64(at)]
                    goes_left = rows[row, uint32(node.feature)] <= node.threshold
                    child: int = choose(goes_left, at + 1, root + node.right)  # type: ignore[call-arg]
                    places[row] = choose(node.right > 0, child, at)
                    walking[uint32(still)] = row
                    still += node.right > 0
                count = still
            for row in range(len(rows)):
                totals[row] += nodes[places[row]].value
