"""Trained models, and the classifier that a program feeds with audio."""

from ..errors import AudioError, ModelError
from .artifact import save_model
from .catalogue import bundled_models, load_model
from .classifier import Classifier, classify_file
from .listener import Listening, Reading
from .model import Model
from .summary import Summary

__all__ = [
    "AudioError",
    "Classifier",
    "Listening",
    "Model",
    "ModelError",
    "Reading",
    "Summary",
    "bundled_models",
    "classify_file",
    "load_model",
    "save_model",
]
