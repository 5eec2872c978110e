"""Distractors in the objects' own paint. Without them, a detector takes anything of an object's colour for it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.shapes import compound

DECOY_COUNT = 96
SIZE_PER_OBJECT = (0.6, 2.4)
EDGES_ACROSS = 14
DENT_PER_SIZE = 0.008


def decoy_models(painted: Sequence[Model]) -> list[Model]:
    """They take turns to borrow from each of the objects, and are as uneven as a scanned mesh."""
    random, trees = np.random.default_rng(0), [KDTree(model.mesh.vertices) for model in painted[:DECOY_COUNT]]
    decoys = []
    for number in range(DECOY_COUNT if painted else 0):
        model, tree = painted[number % len(trees)], trees[number % len(trees)]
        shape = compound(random)
        shape.apply_scale(1 / shape.scale).apply_translation(-shape.bounds.mean(axis=0))
        shape = shape.subdivide_to_size(1 / EDGES_ACROSS)
        shape.merge_vertices()
        lookup = Rotation.random(rng=random).apply(shape.vertices) * model.mesh.extents + model.centre_mm
        colours = model.mesh.visual.vertex_colors[tree.query(lookup, eps=1)[1]]
        size_mm = model.diameter_mm * np.exp(random.uniform(*np.log(SIZE_PER_OBJECT)))
        vertices = size_mm * (shape.vertices + _dents(shape.vertices, random))
        decoys.append(Model(Trimesh(vertices, shape.faces, vertex_colors=colours, process=False), "decoy"))
    return decoys


def _dents(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(N, 3) smooth displacements of points in a shape of size 1."""
    waves = np.sin(points @ random.normal(0, 12, (3, 8)) + random.uniform(0, 2 * np.pi, 8))
    return waves @ random.normal(0, DENT_PER_SIZE * random.random(), (8, 3))
