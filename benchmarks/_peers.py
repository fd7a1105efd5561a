"""The models that evokern is measured against, each fitted on one core."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

PEERS = ("catboost", "lightgbm", "forest", "rbf_grid", "xrfm")


def predict_with(peer: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, classify: bool) -> np.ndarray:
    """Values, or probabilities of the classes in sorted order. Raises ImportError if the peer is not installed."""
    y = np.unique(y, return_inverse=True)[1] if classify else y
    if peer == "catboost":
        text = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
        X, new = (frame.fillna(dict.fromkeys(text, "")) for frame in (X, new))
        model = _catboost(classify, text)
    else:
        numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        encoder = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        X, new = encoder.fit_transform(X), encoder.transform(new)
        if peer == "xrfm":
            return _xrfm(X, y, new, classify)
        model = {"lightgbm": _lightgbm, "forest": _forest, "rbf_grid": _rbf_grid}[peer](classify, X.shape[1])
    model.fit(X, y)
    return model.predict_proba(new) if classify else model.predict(new)


def _catboost(classify: bool, text: list[str]) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if classify else CatBoostRegressor
    return kind(cat_features=text, thread_count=1, verbose=False, allow_writing_files=False)


def _lightgbm(classify: bool, n_columns: int) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    settings = {
        "n_estimators": randint(100, 600),
        "learning_rate": loguniform(0.01, 0.2),
        "num_leaves": randint(4, 64),
        "min_child_samples": randint(2, 40),
        "colsample_bytree": uniform(0.4, 0.6),
        "subsample": uniform(0.5, 0.5),
        "reg_lambda": loguniform(1e-3, 10),
    }
    model = (LGBMClassifier if classify else LGBMRegressor)(n_jobs=1, verbose=-1, subsample_freq=1, random_state=0)
    scoring = "neg_log_loss" if classify else "neg_mean_squared_error"
    return RandomizedSearchCV(model, settings, n_iter=20, cv=3, scoring=scoring, random_state=0)


def _forest(classify: bool, n_columns: int) -> Any:
    return (RandomForestClassifier if classify else RandomForestRegressor)(300, random_state=0)


def _rbf_grid(classify: bool, n_columns: int) -> Any:
    gammas = np.logspace(-2.5, 1, 8) / n_columns
    if classify:
        grid = GridSearchCV(SVC(), {"gamma": gammas, "C": np.logspace(-1, 4, 7)})
        return _CalibratedBest(grid)
    grid = GridSearchCV(KernelRidge(kernel="rbf"), {"gamma": gammas, "alpha": np.logspace(-4, 1, 7)})
    return TransformedTargetRegressor(grid, transformer=StandardScaler())


class _CalibratedBest:
    """Platt scaling for a grid's winner alone."""

    def __init__(self, grid: GridSearchCV) -> None:
        self.grid = grid

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        calibrated = CalibratedClassifierCV(self.grid.fit(X, y).best_estimator_, ensemble=False)
        self.predict_proba = calibrated.fit(X, y).predict_proba


def _xrfm(X: np.ndarray, y: np.ndarray, new: np.ndarray, classify: bool) -> np.ndarray:
    from xrfm import xRFM

    X, new, y = X.astype(np.float32), new.astype(np.float32), y if classify else y.astype(np.float32)
    train, check, y_train, y_check = train_test_split(X, y, test_size=0.2, random_state=0)
    model = xRFM(device="cpu", verbose=False, n_threads=1)
    model.fit(train, y_train, check, y_check)
    return model.predict_proba(new) if classify else np.ravel(model.predict(new))
