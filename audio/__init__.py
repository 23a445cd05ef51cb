"""Bytes or device samples to hops of 16 kHz mono float32."""
