import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.config import read_config


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda text, *more, **options: read_config([write("main.conf", text)], more, **options)


@pytest.fixture
def refusal(read):
    def refusal(text, *settings):
        with pytest.raises(BadInput) as caught:
            read(text, *settings)
        return caught.value

    return refusal
