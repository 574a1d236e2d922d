from functools import cache

import pytest
from tiny_families import NEWER_FAMILIES, create_newer_model


@pytest.fixture(scope="session")
def get_model_directory(tmp_path_factory, request):
    """A function from the name of any tiny model to its directory."""

    @cache
    def get_directory(family):
        if family in NEWER_FAMILIES:
            return create_newer_model(tmp_path_factory.mktemp(family), family)
        return request.getfixturevalue("models")[family]

    return get_directory
