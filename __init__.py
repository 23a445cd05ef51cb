"""genred: a streaming music genre classifier. See `genred.models` and `genred.clients` for the Python API."""
