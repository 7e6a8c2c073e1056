import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "examples/demo/run.py"


def test_the_demo_shows_each_feature_and_ignores_the_users_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_URL", "not a URL")
    run = subprocess.run([sys.executable, DEMO, tmp_path / "demo"], capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    for shown in ("26 rows, 24 created", "line 19: The positive is empty", "2 applied"):
        assert shown in run.stdout
    assert "How do I raise the saddle?  Open the lever" in run.stdout
    assert '"chosen":[{"role":"assistant","content":"No. The clock keeps running' in run.stdout
    assert len((tmp_path / "demo/triplets.jsonl").read_text().splitlines()) == 21
