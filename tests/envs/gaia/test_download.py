import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api

from xplearn.core.errors import BadInput
from xplearn.envs.gaia.dataset import load_dataset
from xplearn.envs.gaia.download import download

TOKEN = "hf_invented"
COMMIT = "c" * 40
ROW = {"task_id": "a", "Question": "Which gate?", "Level": 1, "Final answer": "north", "file_name": "a.txt"}
FILES = {
    "README.md": b"Invented.",
    "2023/validation/metadata.jsonl": json.dumps(ROW).encode(),
    "2023/validation/a.txt": b"The north gate.",
    "2023/test/metadata.jsonl": json.dumps(ROW | {"Final answer": "?"}).encode(),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        status = self.server.refusal if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401
        if status:
            body = json.dumps({"error": f"Not for {self.headers['Authorization']}"}).encode()
        elif "/resolve/" in path:
            body = self.server.files[path.partition(f"{COMMIT}/")[2]]
        elif "/tree/" in path:
            files = self.server.files.items()
            tree = [{"type": "file", "path": name, "size": len(data), "oid": oid(data)} for name, data in files]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps({"id": "gaia-benchmark/GAIA", "sha": COMMIT}).encode()
        self.send_response(status or 200)
        for name, value in {"Content-Length": len(body), "ETag": oid(body), "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def oid(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """The real client, against a Hub on loopback."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.refusal, server.files = None, dict(FILES)
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: None)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def refusal(token=TOKEN, into=None):
    with pytest.raises(BadInput) as caught:
        download(token, into, "validation")
    (line,) = str(caught.value).splitlines()
    assert "invented" not in line
    return line


def seen_by_git(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)
    return subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=folder, text=True).split()


def test_only_the_split_comes_into_the_hubs_cache_and_it_loads(tmp_path):
    folder = download(TOKEN, None, "validation")
    data = load_dataset(folder, None)
    assert folder.is_relative_to(tmp_path / "cache")
    assert data.attachment(data.tasks[0]).read_text() == "The north gate."
    assert [path.name for path in folder.parent.iterdir()] == ["validation"]


def test_a_new_folder_is_kept_out_of_git(tmp_path):
    assert load_dataset(download(TOKEN, tmp_path / "project/gaia", "test"), None).split == "test"
    assert seen_by_git(tmp_path / "project") == []


def test_in_an_existing_folder_git_still_sees_the_users_files(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "mine.txt").touch()
    assert download(TOKEN, project, "validation") == project / "2023/validation"
    assert seen_by_git(project) == ["mine.txt"]


def test_a_saved_login_serves_as_the_token(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: TOKEN)
    assert (download(None, None, "test") / "metadata.jsonl").exists()


@pytest.mark.parametrize(
    ("token", "said"),
    [(None, "set HF_TOKEN"), (" ", "set HF_TOKEN"), ("hf_invented\nx", "copy it"), ("hf_invented2", "HTTP 401")],
)
def test_a_missing_or_wrong_token_is_explained_and_never_shown(token, said):
    assert said in refusal(token)


@pytest.mark.parametrize(("status", "said"), [(403, "accept the terms"), (404, "accept the terms"), (503, "later")])
def test_a_refusal_is_reported_even_if_the_folder_has_files(hub, tmp_path, status, said):
    hub.refusal = status
    (tmp_path / "mine.txt").touch()
    assert said in refusal(into=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_no_network_is_named_as_the_cause(hub):
    hub.shutdown()
    hub.server_close()
    assert "cannot reach Hugging Face" in refusal()


def test_offline_mode_is_named_as_a_cause(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE" in refusal()


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "taken").touch()
    assert f"cannot save GAIA: {tmp_path / 'taken'}" in refusal(into=tmp_path / "taken")


def test_a_download_without_metadata_is_no_success(hub):
    del hub.files["2023/validation/metadata.jsonl"]
    assert "no metadata" in refusal()
