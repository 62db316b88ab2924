"""On GitLab, a fork's pipeline has no cache, and asks the target project for its artifacts."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
import yaml

from real_toolchains import needs

BRANCH = "release/é&x=$(false)#?"


@pytest.fixture
def gitlab():
    """A private project 7, whose artifacts take a job's token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            head, _, rest = self.path.partition("/jobs/artifacts/")
            branch, _, tail = rest.partition("/")
            wanted = ("/projects/7", BRANCH, "download?job=merge&job_token=right")
            self.send_response(200 if (head, unquote(branch), tail) == wanted else 404)
            self.end_headers()
            self.wfile.write(b"archive")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@needs("curl")
@pytest.mark.parametrize(("token", "found"), [("right", [b"archive"]), ("wrong", [])])
def test_the_target_branchs_artifacts_are_fetched_if_they_may_be(
    project, command, monkeypatch, gitlab, token, found
):
    project.matrix()
    project.write("tests/test_a.py", "")
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", "a" * 40)
    download, _ = yaml.safe_load(command("ci", "gitlab", "--child")[1])["merge"]["script"]
    env = {"CI_API_V4_URL": gitlab, "CI_JOB_TOKEN": token, "no_proxy": "127.0.0.1"}
    env |= {"CI_MERGE_REQUEST_PROJECT_ID": "7", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": BRANCH}
    subprocess.run(["sh", "-ec", download], cwd=project.root, env=project.env | env, check=True)
    assert [file.read_bytes() for file in (project.root / "gfxmatrix-base").iterdir()] == found
