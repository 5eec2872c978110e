"""The built-in parts, and the unlabelled things that lie among the objects."""

import numpy as np
from trimesh import Trimesh, creation
from trimesh.transformations import rotation_matrix
from trimesh.visual import ColorVisuals

from rgbd_rcnn.scenes.model import Model

STONE_COUNT = 12
CLUTTER_COUNT = 150
CLUTTER_PER_DIAMETER = (0.35, 1.7)


def built_in_models() -> list[Model]:
    """Classes 1 to 5: texture-less parts about 100 mm across, centred on their bounds."""
    parts = {
        "bracket": (_bracket(), (200, 55, 45)),
        "ring": (creation.torus(major_radius=36, minor_radius=12), (228, 190, 50)),
        "cup": (_cup(), (55, 100, 205)),
        "bolt": (_bolt(), (60, 165, 80)),
        "jack": (_jack(), (165, 75, 185)),
    }
    models = []
    for class_id, (name, (mesh, colour)) in enumerate(parts.items(), start=1):
        mesh.apply_translation(-mesh.bounds.mean(axis=0))
        mesh.visual = ColorVisuals(mesh, vertex_colors=np.tile(colour, (len(mesh.vertices), 1)))
        models.append(Model(mesh, name, class_id))
    return models


def stone_models(diameter_mm: float) -> list[Model]:
    """Lumpy, speckled distractors, of 0.4 to 0.8 times `diameter_mm`. They are the same in every data set."""
    random = np.random.default_rng(0)
    return [Model(_stone(diameter_mm * random.uniform(0.4, 0.8), random), "stone") for _ in range(STONE_COUNT)]


def clutter_models(diameter_mm: float) -> list[Model]:
    """Distractors of many shapes, around `diameter_mm` in size: up to four simple solids each, stuck together."""
    random, models = np.random.default_rng(0), []
    for _ in range(CLUTTER_COUNT):
        mesh = _simple_solid(random)
        for _ in range(random.integers(4)):
            part = _simple_solid(random).apply_scale(random.uniform(0.3, 0.9))
            part.apply_transform(rotation_matrix(random.choice([0, np.pi / 2, 0.8]), random.normal(size=3)))
            mesh += part.apply_translation(random.uniform(*mesh.bounds))
        mesh.apply_scale(diameter_mm * np.exp(random.uniform(*np.log(CLUTTER_PER_DIAMETER))) / mesh.scale)
        models.append(Model(Trimesh(mesh.vertices, mesh.faces, process=False), "clutter"))
    return models


def _simple_solid(random: np.random.Generator) -> Trimesh:
    """About one unit long, and centred."""
    kind = random.integers(6)
    if kind == 0:
        mesh = creation.box()
    elif kind == 1:
        mesh = creation.cylinder(radius=0.5, height=1, sections=random.choice([3, 6, 24, 24]))
    elif kind == 2:
        mesh = creation.torus(major_radius=0.4, minor_radius=random.uniform(0.03, 0.2), minor_sections=12)
    elif kind == 3:
        mesh = _stone(1, random)
    else:
        outside = np.column_stack([random.uniform(0.1, 0.5, 5), np.linspace(0, 1, 5)])
        inside = (outside * (0.85, 1))[:0:-1] if kind == 4 else outside[-1:] * (0.5, 1)
        mesh = creation.revolve([(0, 0), *outside, *inside, (0, inside[-1, 1])], sections=24)
    vertices = (mesh.vertices - mesh.bounds.mean(axis=0)) * random.uniform(0.3, 1, 3)
    return Trimesh(vertices, mesh.faces, process=False)


def _bracket() -> Trimesh:
    foot = creation.box(bounds=[(0, 0, 0), (76, 44, 14)])
    upright = creation.box(bounds=[(0, 0, 14), (14, 44, 62)])
    return foot + upright


def _cup() -> Trimesh:
    return creation.revolve([(0, 0), (23, 0), (37, 70), (32, 70), (19, 6), (0, 6)], sections=40)


def _bolt() -> Trimesh:
    head = creation.cylinder(radius=30, segment=[(0, 0, 0), (0, 0, 22)], sections=6)
    shaft = creation.cylinder(radius=15, segment=[(0, 0, 22), (0, 0, 96)])
    return head + shaft


def _jack() -> Trimesh:
    first, second, third = (creation.cylinder(radius=10, segment=[-46 * axis, 46 * axis]) for axis in np.eye(3))
    return first + second + third


def _stone(length_mm: float, random: np.random.Generator) -> Trimesh:
    sphere = creation.icosphere(subdivisions=3)
    lumps = np.sin(sphere.vertices @ random.normal(0, 2, (3, 6)) + random.uniform(0, 2 * np.pi, 6)).sum(axis=1)
    vertices = sphere.vertices * (1 + 0.06 * lumps[:, None]) * random.uniform(0.55, 1, 3)
    vertices *= length_mm / np.ptp(vertices, axis=0).max()
    speckles = random.uniform(0.4, 1.3, (len(vertices), 1))
    colours = speckles * (random.uniform(80, 170) + random.uniform(-20, 20, 3))
    return Trimesh(vertices, sphere.faces, vertex_colors=colours.astype(np.uint8), process=False)
