"""The scikit-learn face: validation, ensembling and calibration."""
