"""The service under load from wrk, on the loopback address. The generator shares the cores with it."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.corpora import load
from benchmarks.drifting import default_model
from benchmarks.production import textbook
from benchmarks.runs import Figures, Folders
from tests.serving import serving

CONNECTIONS, SECONDS, SOAK_SECONDS = 64, 20, 300
OVERLOAD_TEXTS = 200  # in a request, since wrk could not send single sentences ten times too fast

_SCRIPT = """
local bodies, turn = {}, 0
for line in io.lines(%s) do bodies[#bodies + 1] = line end
request = function()
  turn = turn %% #bodies + 1
  return wrk.format("POST", "/v1/tag", {["Content-Type"] = "application/json"}, bodies[turn])
end
done = function(summary, latency)
  local e = summary.errors
  print(string.format(
    '{"answers": %%d, "refused": %%d, "broken": %%d, "seconds": %%f, "p50": %%f, "p99": %%f}',
    summary.requests, e.status, e.connect + e.read + e.write + e.timeout, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
%s
"""


def wrk(
    folders: Folders, port: int, bodies: Sequence[object], connections: int, seconds: int, pause: int = 0
) -> subprocess.Popen:
    """Each connection waits `pause` milliseconds between its requests."""
    (path := folders.work / "bodies.jsonl").write_text(
        "".join(json.dumps(body) + "\n" for body in bodies), "ascii"
    )
    delay = f"delay = function() return math.random(0, {2 * pause}) end" if pause else ""
    (script := folders.work / "load.lua").write_text(_SCRIPT % (json.dumps(str(path)), delay), "utf-8")
    options = f"-t 1 -c {connections} -d {seconds} --timeout 60 http://127.0.0.1:{port}"
    return subprocess.Popen(["wrk", "-s", script, *options.split()], stdout=subprocess.PIPE, text=True)


def result(generator: subprocess.Popen) -> Figures:
    return json.loads(generator.communicate()[0].splitlines()[-1])


def service(folders: Folders) -> Iterator[str]:
    bodies, rates = [{"text": doc.text} for doc in load(folders.corpora, "cluener")[2]], {}
    textbook(folders)
    with serving(default_model(folders)) as running:
        rates["spanloom"] = result(wrk(folders, running.port, bodies, CONNECTIONS, SECONDS))
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", __name__, folders.corpora, folders.work, str(port)]) as peer:
        try:
            with httpx.Client(
                transport=httpx.HTTPTransport(retries=9), trust_env=False, timeout=60
            ) as client:
                client.post(f"http://127.0.0.1:{port}/v1/tag", json=bodies[0]).raise_for_status()
            rates["textbook"] = result(wrk(folders, port, bodies, CONNECTIONS, SECONDS))
        finally:
            peer.kill()
    for name, each in rates.items():
        rate, failed = each["answers"] / each["seconds"], each["refused"] + each["broken"]
        waits = "p50 {p50:.0f} ms, p99 {p99:.0f} ms".format(**each)
        yield f"{name}: {rate:,.0f} requests/s, {waits}, {failed} failed"


def soak(folders: Folders) -> Iterator[str]:
    texts = [doc.text for doc in load(folders.corpora, "cluener")[2]]
    bodies = [{"texts": texts[n : n + OVERLOAD_TEXTS]} for n in range(0, len(texts) - OVERLOAD_TEXTS, 50)]
    with serving(default_model(folders)) as running, running.client() as client:
        usual = result(wrk(folders, running.port, bodies, 16, SECONDS))
        capacity, process = usual["answers"] / usual["seconds"], psutil.Process(running.process.pid)
        generator, memory, reloads = (
            wrk(folders, running.port, bodies, 600, SOAK_SECONDS, round(400 / capacity / 10 * 1000)),
            [],
            [],
        )
        while generator.poll() is None:
            reloads.append(client.post("/v1/reload").status_code)
            memory.append(process.memory_info().rss / 1e6)
            time.sleep(10)
        figures, counts = result(generator), _counts(client)
    taken = counts.pop("200") - usual["answers"]
    answers, refused = figures["answers"], figures["refused"]
    yield f"capacity {capacity:.0f}/s; offered {answers / figures['seconds'] / capacity:.1f} times that"
    yield f"the client got {answers - refused:,} results, {refused:,} refusals and {figures['broken']} faults"
    yield f"the service gave {taken:,.0f} results (some after the client had left), and otherwise {counts}"
    yield f"{reloads.count(200)} of {len(reloads)} reloads done; MB after each: {list(map(round, memory))}"


def _counts(client: httpx.Client) -> dict[str, float]:
    samples = (
        s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples
    )
    return {
        s.labels["status"]: s.value
        for s in samples
        if s.name.endswith("seconds_count") and s.labels["route"] == "/v1/tag"
    }


if __name__ == "__main__":  # the peer: the textbook model in a plain route
    import uvicorn
    from fastapi import Body, FastAPI

    app, model = FastAPI(), textbook(Folders(Path(sys.argv[1]), Path(sys.argv[2])))

    @app.post("/v1/tag")
    def tag(text: str = Body(embed=True)) -> dict:
        (doc,) = model.tag_many([text])
        return {
            "text": text,
            "spans": [{"start": s.start, "end": s.end, "label": s.label} for s in doc.spans],
        }

    uvicorn.run(app, port=int(sys.argv[3]), log_level="warning")
