from functools import cache

from genred.errors import GenredError
from genred.features.musicnn.weights import load_tensors
from genred.models import load_model

from .needs import absent


@cache
def _fetch_fault():
    try:
        load_tensors()
    except GenredError as error:
        return str(error)
    return None


def need_musicnn():
    if fault := _fetch_fault():
        absent(fault)


@cache
def model_named(name):
    if name == "musicnn":
        need_musicnn()
    return load_model(name)
