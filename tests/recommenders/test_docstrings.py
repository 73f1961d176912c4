"""Every built-in model shows an example that runs, and names its source."""

import doctest
import inspect

import pytest

from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.spec import model_class


@pytest.mark.parametrize("name", MODELS)
def test_a_models_docstring_has_a_reference_and_an_example_that_runs(name):
    model = model_class(name)
    docstring = model.__doc__ or ""
    assert ">>>" in docstring
    assert "Reference" in docstring
    assert doctest.testmod(inspect.getmodule(model), verbose=False).failed == 0
