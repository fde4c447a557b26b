"""The names that a program may rely on: the API's, the commands' flags and the Python interface."""

import inspect
from typing import get_args

from django.core.management import get_commands, load_command_class
from django.test import Client

import eqbench
from eqbench import agreement
from eqbench.console.management import audit, calibrate, score


def public_names():
    """Returns each operation, component, command, module, class and function, with the names in it."""
    return _of_the_api() | _of_commands() | _of_module(eqbench) | _of_module(agreement) | _of_classes()


def _of_the_api():
    schema = Client().get("/api/schema.json").json()
    names = {name: set(component.get("properties", ())) for name, component in schema["components"]["schemas"].items()}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            parameters = (parameter["name"] for parameter in operation.get("parameters", ()))
            names[f"{method.upper()} {path}"] = {operation["operationId"], *operation["responses"], *parameters}
    return names


def _of_commands():
    own = (name for name, app in get_commands().items() if app == "eqbench.console")
    parsers = {name: load_command_class("eqbench.console", name).create_parser("eqbench", name) for name in own}
    parsers |= {"audit": audit._parser(), "calibrate FILE": calibrate._parser(), "score": score._parser()}
    return {f"eqbench {name}": set(parser._option_string_actions) for name, parser in parsers.items()}


def _of_module(module):
    return {f"import {module.__name__}": set(module.__all__)} | _of_functions(module, module.__name__, module.__all__)


def _of_classes():
    """Those of `eqbench.agreement` are left out, since they also have helpers that its manual does not name."""
    names = {"eqbench.Client()": set(_keywords_of(eqbench.Client))}
    for name in set(eqbench.__all__) - {"Refusal"}:
        if inspect.isclass(found := getattr(eqbench, name)):
            names[f"class eqbench.{name}"] = members = {key for key in dir(found) if not key.startswith("_")}
            names |= _of_functions(found, f"eqbench.{name}", members)
    return names


def _of_functions(owner, path, names):
    members = {name: getattr(owner, name) for name in names}
    return {f"{path}.{name}()": set(_keywords_of(one)) for name, one in members.items() if inspect.isfunction(one)}


def _keywords_of(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            yield from get_args(parameter.annotation)[0].__annotations__
        elif name != "self":
            yield name
