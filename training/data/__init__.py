"""Labelled audio: libraries, manifests, folds, augmentation and the feature cache."""
