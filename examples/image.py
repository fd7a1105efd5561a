"""Fit a noisy grey-scale photograph with different kernels, and show the fits side by side.

Each network maps a pixel's position to its brightness, and chooses its own ridge from the noisy pixels alone.

    python examples/image.py [OUTPUT.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image

from evokern import KernelNetworkRegressor
from evokern.kernels import Gaussian, InverseMultiquadric, Laplace

SIDE, BLOCK, NOISE = 44, 8, 0.08
KERNELS = {
    "Narrow Gaussian": Gaussian(width=0.6),
    "Wide Gaussian": Gaussian(width=6.0),
    "Inverse multiquadric": InverseMultiquadric(width=2.0),
    "Wide + narrow": Gaussian(width=6.0) + 0.15 * Gaussian(width=1.2),
    "Laplace, L1": Laplace(width=10.0, norm=1),
}

# A photograph by danielbuechele (CC BY 2.0) that ships with scikit-learn, cropped and averaged over blocks of pixels.
grey = load_sample_image("flower.jpg").mean(axis=2)[40 : 40 + SIDE * BLOCK, 130 : 130 + SIDE * BLOCK] / 255
clean = grey.reshape(SIDE, BLOCK, SIDE, BLOCK).mean(axis=(1, 3))
noisy = clean + np.random.default_rng(0).normal(scale=NOISE, size=clean.shape)
positions = np.indices(clean.shape, dtype=float).reshape(2, -1).T

pictures = {"Original": clean, "Noisy": noisy}
for name, kernel in KERNELS.items():
    pictures[name] = (
        KernelNetworkRegressor(kernel).fit(positions, noisy.ravel()).predict(positions).reshape(clean.shape)
    )

figure = Figure(figsize=(1.9 * len(pictures), 2.6), layout="constrained")
for axes, (name, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
    error = np.sqrt(np.mean((picture - clean) ** 2))
    print(f"{name:<22}RMSE {error:.3f}")
    axes.imshow(picture, cmap="gray", vmin=clean.min(), vmax=clean.max())
    axes.set_title(f"{name}\nRMSE {error:.3f}", fontsize="medium")
    axes.set_axis_off()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "image.png", dpi=90)
