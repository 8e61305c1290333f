"""Exact path-dependent SHAP values of a Forest, by quadrature.

Along a path, feature j has a share z of the cover and a flag o for whether the row follows all of
its splits. With f_j(t) = z(1 - t) + ot, a leaf of value v adds v(o - z) times the integral over
[0, 1] of the product of the other features' f to feature j. One depth-first pass carries that product
down and the leaves' sum back up, at a few Gauss-Legendre points and for many rows at once.
"""

from typing import Any

import numpy as np
from numba import uint64

from fedspeak.signals.compiling import compiled
from fedspeak.signals.design import Design
from fedspeak.signals.models.forest import Forest
from fedspeak.signals.models.lanes import LANES, at_most, load, spread, store

ROWS_PER_PASS = 640
ADDITIVITY = 2e-6  # relative to the largest leaf; a single tree in float32 needs this much
# n points are exact for paths with up to 2n distinct features, and very close beyond.
POINTS = (5, 10, 20, 48)

kernel = compiled(fastmath=True, _nrt=False)


def forest_shap(forest: Forest, design: Design) -> tuple[np.ndarray, float]:
    """Values by row and feature, and the base value. They are checked to add up to the forecasts."""
    x, x_of_row = design.distinct_rows(np.float32)
    nodes, roots = forest.nodes_, forest.roots_
    base, forecasts = nodes["value"][roots[:-1]].mean(), forest.predict_design(design)
    for points in POINTS:
        passes = np.array_split(x, -(-len(x) // ROWS_PER_PASS))
        values = np.vstack([_one_pass(nodes, roots, rows, points) for rows in passes])[x_of_row]
        if np.abs(base + values.sum(axis=1) - forecasts).max() <= ADDITIVITY * np.abs(nodes["value"]).max():
            return values, base
    raise ArithmeticError("SHAP values do not add up to the forecasts")


def as_shap_model(forest: Forest) -> dict[str, Any]:
    """The forest in the form that `shap.TreeExplainer` takes."""
    trees = []
    for nodes in forest.trees():
        is_split = nodes["right"] > 0
        left = np.where(is_split, np.arange(len(nodes)) + 1, -1)
        trees.append(
            {
                "children_left": left,
                "children_right": np.where(is_split, nodes["right"], -1),
                "children_default": left,
                "features": np.where(is_split, nodes["feature"], -1),
                "thresholds": nodes["threshold"].copy(),
                "values": nodes["value"][:, None] / forest.n_estimators,
                "node_sample_weight": nodes["cover"].copy(),
            }
        )
    return {"trees": trees}


def _one_pass(nodes: np.ndarray, roots: np.ndarray, x: np.ndarray, points: int) -> np.ndarray:
    places, sizes = np.polynomial.legendre.leggauss(points)
    # Padded to whole vectors, with points that are never used.
    t, weights = (np.pad(each / 2, (0, -points % LANES)).astype(np.float32) for each in (places + 1, sizes))
    features, rows = x.shape[1], -(-len(x) // LANES) * LANES
    columns = _aligned(features, rows)
    columns[:, : len(x)] = x.T
    levels = int(np.diff(roots).max()) // 2 + 2
    by_level = (
        _aligned(levels, points * rows),  # the product of f down to this node, by vector of rows, then point
        _aligned(levels, points * rows),  # the sum over leaves below it
        _aligned(levels, rows),  # o of the feature that led here, before that split
        np.empty(levels),  # and its z
        _aligned(levels, 4, len(t)),  # what `_weigh_edge` found for that split
        np.empty((levels, 2), np.int64),  # the node, and how many of its children have been entered
    )
    by_feature = (_aligned(features, rows), np.ones(features), _aligned(features, rows))
    by_feature[0][:] = 1
    limits = nodes["threshold"].astype(np.float32)  # rounded down
    np.nextafter(limits, -np.inf, out=limits, where=limits > nodes["threshold"])
    total = np.zeros((features, rows))
    for tree in range(len(roots) - 1):
        own = slice(roots[tree], roots[tree + 1])
        _explain_tree(nodes[own], limits[own], columns, t, weights, by_level, by_feature)
        total += by_feature[2]
        by_feature[2][:] = 0
    return total.T[: len(x)] / (len(roots) - 1)


def _aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


@compiled(_nrt=False, forceinline=True)
def _weigh_edge(edge: np.ndarray, t: np.ndarray, weights: np.ndarray, old: float, new: float) -> None:
    """At each point, the edge multiplies the product by a scale, and earns its feature a credit.

    Each has a term for the rows that were on the path before it, and one for those that still are.
    """
    one, was, z = spread(1), spread(old), spread(new)
    for at in range(0, len(t), LANES):
        place, weight = load(t, at), load(weights, at)
        rest = one - place
        over_old, over_rest = one / (was * rest + place), one / rest
        store(edge[0], at, z * rest * over_old - spread(new / old))
        store(edge[1], at, place * over_old)
        store(edge[2], at, weight * ((was - one) * over_old - over_rest))
        store(edge[3], at, weight * ((one - z) / (z * rest + place) + over_rest))


@kernel
def _explain_tree(
    nodes: np.ndarray,
    limits: np.ndarray,
    columns: np.ndarray,
    t: np.ndarray,
    weights: np.ndarray,
    by_level: tuple,
    by_feature: tuple,
) -> None:
    products, sums, flags_before, shares_before, edges, path = by_level
    flags, shares, values = by_feature
    if not nodes[0].right:
        return
    rows = columns.shape[1]
    points = products.shape[1] // rows
    products[0] = 1
    level, path[0, 0], path[0, 1] = 0, 0, 0
    while level or path[0, 1] < 2:
        at, entered = path[level, 0], path[level, 1]
        going_down = entered < 2
        if not going_down:
            level -= 1
            at = path[level, 0]
        node = nodes[at]
        feature = node.feature
        flag, flag_before, value = flags[feature], flags_before[level], values[feature]
        leaf_value, share, is_leaf = np.float32(0), 0.0, False
        if going_down:
            path[level, 1] += 1
            child = at + 1 if entered == 0 else np.int64(node.right)
            limit, went_right = spread(limits[at]), spread(entered)
            for row in range(0, rows, LANES):
                # Its square is 1 for the rows that go this way, and 0 for the others.
                follows = at_most(load(columns[feature], row), limit) - went_right
                before = load(flag, row)
                store(flag_before, row, before)
                store(flag, row, before * follows * follows)
            shares_before[level] = shares[feature]
            share = nodes[child].cover / node.cover
            shares[feature] *= share
            leaf_value, is_leaf = np.float32(nodes[child].value), nodes[child].right == 0
            path[level + 1, 0], path[level + 1, 1] = child, 0

        old, edge = shares_before[level], edges[level]
        if going_down:
            _weigh_edge(edge, t, weights, np.float32(old), np.float32(shares[feature]))
        is_first, is_inner = path[level, 1] == 1, going_down and not is_leaf
        product, total, next_product, below = (
            products[level],
            sums[level],
            products[level + 1],
            sums[level + 1],
        )
        for row in range(0, rows, LANES):
            before, now = load(flag_before, row), load(flag, row)
            for_before = for_now = spread(0)
            cell = row * points
            if is_inner:
                for point in range(uint64(points)):
                    scale = spread(share) + before * spread(edge[0, point]) + now * spread(edge[1, point])
                    store(next_product, cell, load(product, cell) * scale)
                    cell += LANES
                continue
            for point in range(uint64(points)):
                if is_leaf:
                    scale = spread(share) + before * spread(edge[0, point]) + now * spread(edge[1, point])
                    part = load(product, cell) * scale * spread(leaf_value)
                else:
                    part = load(below, cell)
                store(total, cell, part if is_first else part + load(total, cell))
                for_before = for_before + part * spread(edge[2, point])
                for_now = for_now + part * spread(edge[3, point])
                cell += LANES
            store(value, row, load(value, row) + before * for_before + now * for_now)

        if is_inner:
            level += 1
        else:
            shares[feature] = old
            for row in range(0, rows, LANES):
                store(flag, row, load(flag_before, row))
