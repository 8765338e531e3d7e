"""Finds the installed components, and checks parameters against their specs."""

from superred.plugins.components import Component, JudgeRef, component
from superred.plugins.discovery import KINDS, Offer, registry
from superred.plugins.errors import PluginError, Problem, SpecError, did_you_mean
from superred.plugins.fields import param, parameters
from superred.plugins.python_ref import PythonRef

__all__ = [
    "KINDS",
    "Component",
    "JudgeRef",
    "Offer",
    "PluginError",
    "Problem",
    "PythonRef",
    "SpecError",
    "component",
    "did_you_mean",
    "param",
    "parameters",
    "registry",
]
