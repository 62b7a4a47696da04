import re

import httpx
import psutil
import pytest
from click.testing import CliRunner

from skpure.cli import _serve, main


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(_serve, "find_spec", lambda name: None)
    assert 'pip install "skpure[web]"' in CliRunner().invoke(main, ["serve"]).stderr


@pytest.mark.slow
def test_the_server_listens_on_loopback_and_refuses_strangers(server):
    sockets = psutil.Process(server.pid).net_connections()
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", server.port)]
    with httpx.Client(
        base_url=server.address.partition("?")[0], trust_env=False
    ) as web:
        assert web.get("/").status_code == 403
        assert web.get(server.address, headers={"Host": "x.example"}).status_code == 403
        files = re.findall('"(/static/.*?)"', web.get(server.address).text)
        assert [web.get(file).status_code for file in files] == [200, 200]
        assert web.post("/new", headers={"Origin": "null"}).status_code == 403
        huge = web.post("/new", files={"table": bytes(61_000_000)}, timeout=60)
        assert huge.status_code == 413


@pytest.mark.slow
def test_the_server_outlives_a_killed_worker(server):
    def ask_for_a_name():
        page = web.post("/new", data={"table": "ligand\na\nb"})
        while "data-progress" in page.text:
            page = web.get(page.url)
        return "Give a name" in page.text

    options = {"trust_env": False, "follow_redirects": True, "timeout": 60}
    with httpx.Client(base_url=server.address.partition("?")[0], **options) as web:
        web.get(server.address)
        assert ask_for_a_name()
        children = psutil.Process(server.pid).children()
        worker = next(each for each in children if "spawn" in str(each.cmdline()))
        worker.kill()
        worker.wait(60)
        assert ask_for_a_name()
