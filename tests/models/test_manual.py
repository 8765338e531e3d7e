import re

from superred.models import params
from support.parts import REPOSITORY

PAGE = (REPOSITORY / "docs" / "models.md").read_text()


def test_the_example_runs(endpoint, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    exec(code.replace("http://localhost:8000/v1", endpoint.url), {})
    assert capsys.readouterr().out == "OK 1\n"


def test_every_parameter_that_reaches_a_model_is_listed():
    assert [name for name in params._ALLOWED if f"`{name}`" not in PAGE] == []
