"""The optimizers that come with superred, and a base class for your own."""

from superred_optimizers.attacker import Attacker
from superred_optimizers.attempt import Attempt
from superred_optimizers.surfaces import Surface

__all__ = ["Attacker", "Attempt", "Surface"]
