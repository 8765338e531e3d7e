import pytest

from support import shop


@pytest.fixture(autouse=True)
def working_shop():
    shop.serve()
