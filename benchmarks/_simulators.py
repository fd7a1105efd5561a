"""Simulators for studies of few runs, as {name: (function, {input: (low, high)})}. Functions take arrays by name.

Those in `DEVELOPMENT` were looked at while the default search was designed, and those in `HELD_OUT` were not.
"""

import numpy as np
from numpy import cos, exp, log, log10, pi, sin, sqrt, tanh
from scipy.special import exprel


def _cube(count, low=0.0, high=1.0):
    return {f"x{i}": (low, high) for i in range(1, count + 1)}


def _cantilever(w, t, E, X, Y):
    return 4e6 / (E * w * t) * sqrt((Y / t**2) ** 2 + (X / w**2) ** 2)


def _reactor(T, time, order, dose):
    first, second = 2e4 * exp(-4000 / T) * dose**order, 3e6 * exp(-6500 / T)
    return first / (second - first) * (exp(-first * time) - exp(-second * time))


def _oscillator(m, c, k, omega):
    return 1 / sqrt((k - m * omega**2) ** 2 + (c * omega) ** 2)


def _arm(**x):
    lengths, angles = np.array(list(x.values())).reshape(2, 3, -1)
    turns = np.cumsum(pi * angles, axis=0)
    return np.hypot((lengths * cos(turns)).sum(axis=0), (lengths * sin(turns)).sum(axis=0))


def _exchanger(U, area, hot, cold, inlet):
    low, high = np.minimum(hot, cold), np.maximum(hot, cold)
    units = U * area / low * exprel(-U * area / low * (1 - low / high))  # which holds for equal flows too
    return units / (1 + low / high * units) * low * inlet


def _projectile(speed, angle, height, g):
    up = speed * sin(angle)
    return speed * cos(angle) * (up + sqrt(up**2 + 2 * g * height)) / g


def _sobol_g(**x):
    return np.prod(
        [(abs(4 * value - 2) + a) / (1 + a) for value, a in zip(x.values(), (0, 1, 4.5, 9, 99), strict=True)], axis=0
    )


def _column(b, h, strength, moment, force):
    return 1 - 4 * moment / (b * h**2 * strength) - (force / (b * h * strength)) ** 2


DEVELOPMENT = {
    "cantilever": (_cantilever, {"w": (1, 4), "t": (1, 4), "E": (2.5e7, 3.3e7), "X": (300, 700), "Y": (800, 1200)}),
    "reactor": (_reactor, {"T": (320, 400), "time": (1, 20), "order": (0.5, 1.5), "dose": (0.5, 2)}),
    "arm": (_arm, _cube(6)),
    "camel": (
        lambda a, b: (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2,
        {"a": (-2, 2), "b": (-1, 1)},
    ),
    "neurons": (lambda x1, x2, x3, x4, x5, x6: tanh(x1 - 2 * x2 + x3) + 0.7 * tanh(2 * x4 + x2 - 0.5), _cube(6, -1)),
    "sobol_g": (_sobol_g, _cube(5)),
}
HELD_OUT = {
    "oscillator": (_oscillator, {"m": (0.8, 1.2), "c": (0.4, 1), "k": (2, 6), "omega": (0.2, 2)}),
    "exchanger": (
        _exchanger,
        {"U": (200, 900), "area": (1, 8), "hot": (1e3, 5e3), "cold": (1e3, 5e3), "inlet": (30, 90)},
    ),
    "projectile": (_projectile, {"speed": (5, 40), "angle": (0.1, 1.4), "height": (0, 30), "g": (9.7, 9.9)}),
    "column": (_column, {"b": (5, 15), "h": (15, 25), "strength": (4, 6), "moment": (1200, 2800), "force": (300, 700)}),
    "pipe": (
        lambda flow, bore, rough, length: (
            length * flow**2 / bore**5 / log10(rough / 3.7 / bore + 2e-5 * (bore / flow) ** 0.9) ** 2
        ),
        {"flow": (0.01, 0.1), "bore": (0.1, 0.3), "rough": (1e-5, 1e-3), "length": (50, 500)},
    ),
    "bumps": (
        lambda x1, x2, x3: (
            exp(-8 * ((x1 - 0.3) ** 2 + (x2 - 0.6) ** 2)) - 0.6 * exp(-12 * ((x2 - 0.2) ** 2 + (x3 - 0.7) ** 2))
        ),
        _cube(3),
    ),
    "mixing": (
        lambda x1, x2, x3, x4, **idle: x1 * log(x1) + x2 * log(x2) + 2 * x1 * x2 * (1 - x3) + cos(4 * x4) / 4,
        _cube(7, 0.05),
    ),
}
SIMULATORS = DEVELOPMENT | HELD_OUT
