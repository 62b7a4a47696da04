"""Turn arms that are described by text, numbers and objects into features."""

from skpure.preprocessing._encoder import ArmEncoder

__all__ = ["ArmEncoder"]
