"""Front ends: hops of samples to rows of features."""
