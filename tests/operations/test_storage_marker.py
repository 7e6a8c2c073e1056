import shutil

import pytest


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_host_with_another_storage_refuses_to_start_until_it_has_the_files(new_stack, tmp_path):
    stack, other = new_stack(), tmp_path / "other"
    assert stack.run("migrate", home=tmp_path / "release").returncode == 0
    assert stack.run("jobs").returncode == 0

    for command in (["jobs"], ["worker"], ["api", "--port", stack.port]):
        run = stack.run(*command, home=other)
        assert (run.returncode, "FEEDLINE_STORAGE_URL" in run.stderr) == (1, True), run.stderr
        assert "Traceback" not in run.stderr
    assert not (other / "key").exists()

    shutil.copytree(stack.settings["home"] / "files", other / "files", dirs_exist_ok=True)
    assert stack.run("jobs", home=other).returncode == 0
