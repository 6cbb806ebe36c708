import pytest

from pictures import lettered, saved
from unletter.cli.main import main


@pytest.fixture
def erase(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds `in/a.png`; gives its status and messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/a.png").write_bytes(saved(lettered().image, "PNG"))

    def call(line):
        return main(["erase", "--detector", "builtin", *line.split()]), capsys.readouterr().err

    return call
