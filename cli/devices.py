import click

from ..common.text import printable
from ..errors import GenredError


@click.command()
def devices() -> None:
    """List microphones and other sound inputs, as sources for `genred run`."""
    import shlex

    from ..audio.devices import input_devices

    found = input_devices()
    if not found:
        raise GenredError("no sound input was found; plug one in, or check that this user may use sound devices")
    for device in found:
        source = shlex.quote(f"mic:{printable(device.name)}")
        print(f"{source:<40} {device.channels:>2} channels  {device.rate:g} Hz{'  (default)' * device.is_default}")
