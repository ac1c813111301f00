import pytest

from caraway.errors import InputError
from tests.collectors.files.importing import importer_fixture  # noqa: F401


def test_a_config_file_is_called_one(importer):
    with pytest.raises(InputError, match="f1:1: this looks like a config file"):
        importer.add("NEGOTIATOR_INTERVAL = 20\nNUM_CPUS = 4\n")
