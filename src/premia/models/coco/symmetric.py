"""Symmetric matrices as vectors, scaled so that svec(A)'svec(B) = tr(AB)."""

from functools import cache, lru_cache
from math import isqrt

import numpy as np

from premia.core.arrays import Floats, Ints


@cache
def triangle(size: int) -> tuple[Ints, Ints, Floats]:
    """The row, column and multiplier of each entry of svec. The first row comes first."""
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


def svec(matrices: Floats) -> Floats:
    """The upper triangle of the last two axes, row by row, with sqrt(2) off the diagonal."""
    rows, columns, scale = triangle(matrices.shape[-1])
    return matrices[..., rows, columns] * scale


def svec_outer(vectors: Floats) -> Floats:
    """svec(v v') for each row v."""
    rows, columns, scale = triangle(vectors.shape[-1])
    return vectors[..., rows] * vectors[..., columns] * scale


def outer_sums(weights: Floats, vectors: Floats) -> Floats:
    """weights' svec_outer(vectors), a row of the triangle at a time so as to stay in the cache."""
    columns = np.ascontiguousarray(vectors.T)
    sums: Floats = np.vstack([(column * columns[i:]) @ weights for i, column in enumerate(columns)])
    return sums.T * triangle(len(columns))[2]


def smat(vector: Floats) -> Floats:
    """The inverse of svec."""
    size = isqrt(2 * vector.shape[-1])
    matrix: Floats = (vector / triangle(size)[2]).take(positions(size), axis=-1)
    return matrix


def sandwich_form(grams: Floats, weights: Floats) -> Floats:
    """A with svec(V)' A svec(V) = sum_t weight_t tr(V G_t V G_t)."""
    rows, columns, scale = triangle(grams.shape[-1])
    entries = grams[:, rows, columns] * np.sqrt(weights)[:, None]
    products = entries.T @ entries
    straight, crossed = _pairings(grams.shape[-1])
    form: Floats = products.take(straight)
    form += products.take(crossed)
    form *= scale / 2
    form *= scale[:, None]
    return form


@cache
def positions(size: int) -> Ints:
    """Where each entry of a matrix lies in its svec."""
    rows, columns, _ = triangle(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


@lru_cache(maxsize=4)
def _pairings(size: int) -> tuple[Ints, Ints]:
    """For entries (i, j) and (k, l): the flat places of G_ik G_jl and of G_il G_jk."""
    rows, columns, _ = triangle(size)
    i, j = positions(size)[rows], positions(size)[columns]
    return (
        np.ascontiguousarray(i[:, rows] * len(rows) + j[:, columns]),
        np.ascontiguousarray(i[:, columns] * len(rows) + j[:, rows]),
    )
