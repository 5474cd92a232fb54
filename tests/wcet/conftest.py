import pytest

import minicc


@pytest.fixture
def build(tmp_path):
    """Compile the text of a file t.c, with the text of a facts file."""

    def compile_text(text, level="0", facts=None, machine=None, **options):
        (tmp_path / "t.c").write_text(text)
        if facts is not None:
            (tmp_path / "t.facts").write_text(facts)
            options["facts"] = (str(tmp_path / "t.facts"),)
        if machine is not None:
            (tmp_path / "m.toml").write_text(machine)
            options["machine"] = str(tmp_path / "m.toml")
        return minicc.compile([tmp_path / "t.c"], minicc.Options(level=level, **options)).image

    return compile_text
