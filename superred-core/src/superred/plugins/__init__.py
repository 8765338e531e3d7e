"""Finds the installed components, and checks parameters against their specs."""

from typing import TYPE_CHECKING

from superred.plugins.components import Component, JudgeRef, component
from superred.plugins.describing import (
    label_data,
    names_a_model,
    remember_reference,
    remember_variable,
)
from superred.plugins.discovery import KINDS, Offer, registry
from superred.plugins.errors import PluginError, Problem, SpecError, did_you_mean
from superred.plugins.fields import Parameter, Untyped, param, parameters
from superred.plugins.published import ImportedSpec
from superred.plugins.python_ref import PythonRef
from superred.utils.lazy import lazy_names

if TYPE_CHECKING:
    from superred.plugins.convert import structure

__all__ = [
    "KINDS",
    "Component",
    "ImportedSpec",
    "JudgeRef",
    "Offer",
    "Parameter",
    "PluginError",
    "Problem",
    "PythonRef",
    "SpecError",
    "Untyped",
    "component",
    "did_you_mean",
    "label_data",
    "names_a_model",
    "param",
    "parameters",
    "registry",
    "remember_reference",
    "remember_variable",
    "structure",
]

__getattr__ = lazy_names(__name__, {"superred.plugins.convert": ["structure"]})  # cattrs is slow
