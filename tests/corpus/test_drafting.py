"""A language model's draft, from a stand-in on loopback."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack
from functools import partial
from itertools import count, islice
from pathlib import Path

import openpyxl
import pytest

import spanloom
from spanloom import Doc, Span, SpanloomError, SpanloomWarning
from spanloom.model.config import Config
from spanloom.text.drafts import as_draft, is_draft
from spanloom.training.data.corpus import prepare
from spanloom.training.data.distant import repeat_corrected, without_superseded
from tests.helpers import TEXT, THREE, WANT, doc, spans
from tests.language_model import Response, completion, error, listing, serving

NAMES = {"岑望舒": "PER", "闻澈": "PER", "青崖镇": "LOC"}
KEY = "sk-0123456789abcdef"


def truthful(request):
    found = sorted((request.text.find(name), name) for name in NAMES if name in request.text)
    return listing((NAMES[name], name) for _, name in found)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPANLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SPANLOOM_LLM_API_KEY", raising=False)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda answer=truthful: stack.enter_context(serving(answer))


def draft(url, texts=(TEXT,), **options):
    return list(spanloom.annotate(texts, llm=url, **{"llm_model": "m", "labels": ["PER", "LOC"]} | options))


def arguments(server):
    return "--llm", server.url, "--llm-model", "m", "--labels", "PER，LOC"


def test_a_request_has_descriptions_examples_a_schema_and_then_the_text(serve):
    server = serve()
    options = {"labels": {"PER": "a person", "LOC": ""}, "llm_options": {"temperature": None, "seed": 1}}
    (result,) = draft(server.url, [Doc(TEXT, meta={"id": 7})], examples=THREE[1:2], **options)
    assert (spans(result), result.covers) == (WANT, ("PER", "LOC"))
    assert (result.meta["id"], result.meta["spanloom"]["labelled_by"]) == (7, "m")
    (request,) = server.requests
    system, *turns = (message["content"] for message in request.body["messages"])
    assert "- PER: a person\n- LOC\n" in system
    assert turns == [THREE[1].text, listing([("PER", "闻澈")]), TEXT]
    assert request.body["response_format"]["json_schema"]["schema"]["required"] == ["entities"]
    assert request.body.keys() == {"model", "messages", "response_format", "seed"}


def test_the_command_reads_an_untidy_sheet_and_a_rerun_pays_for_nothing(serve, cli, file):
    server = serve()
    file(f"编号,事由\n1,{TEXT}\n2,\n3,{TEXT}\n4,😀闻澈\n5,你好\n".encode("gb18030"), "raw.csv")
    command = "annotate", "raw.csv", "--text-column", "事由", *arguments(server), "-o", "out.jsonl"
    assert "300 tokens in, 30 out; 0 of 3 replies from the cache" in cli(*command).err
    first = Path("out.jsonl").read_bytes()
    assert list(map(spans, spanloom.read("out.jsonl"))) == [WANT, [], WANT, [(1, 3, "PER", "闻澈")], []]
    assert "0 tokens in, 0 out; 3 of 3 replies from the cache" in cli(*command).err
    assert (len(server.requests), Path("out.jsonl").read_bytes()) == (3, first)
    cli(*command, "--llm-model", "other")
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion(None, refusal="No."), "refused"),
        (completion(listing([]), "content_filter"), "refused"),
        (completion(listing([]), "length"), "cut short"),
        ("抱歉，我无法回答。", "unreadable"),
        ("", "unreadable"),
        (listing([("PER", "张三"), ("人名", "岑望舒")]), "nothing usable"),
        (error(400, "too long"), "rejected"),
        (error(500), "failed"),
        (Response({"choices": []}), "failed"),
    ],
)
@pytest.mark.filterwarnings("ignore:dropped")
def test_no_answer_is_never_no_entity_and_can_be_asked_again(serve, response, reason):
    server, texts = serve(lambda request: response if request.text == TEXT else listing([])), ["你好", TEXT]
    with pytest.warns(SpanloomWarning, match=f"left 1 record unlabelled, in whole or part: 1 {reason}"):
        empty, failed = draft(server.url, texts, llm_concurrency=1)
    assert (empty.labelled, failed.labelled) == (True, False)
    assert failed.meta["spanloom"]["unanswered"] == [[0, 7, reason]]
    server.answer, server.requests = truthful, []
    assert spans(draft(server.url, texts, llm_retry=True)[1]) == WANT
    assert [request.text for request in server.requests] == [TEXT]


def test_invented_text_and_unknown_labels_are_dropped_and_counted(serve):
    server = serve(lambda _: listing([("ｐｅｒ", "岑望舒"), ("PER", "张三"), ("LOC", ""), ("ORG", "青崖镇")]))
    with pytest.warns(SpanloomWarning, match="dropped 2 invented mentions.* 1 with an unknown label"):
        assert spans(draft(server.url)[0]) == WANT[:1]


@pytest.mark.parametrize("text", ["啊" * 18 + TEXT + "呀" * 90, f"{'哦' * 15}。{TEXT}。\n" * 3, "\ud83d闻澈"])
def test_each_mention_of_a_long_or_odd_text_is_found_once(serve, text):
    (result,) = draft(serve().url, [text], llm_window=20)
    assert len(result.spans) == sum(map(text.count, NAMES))
    assert all(NAMES[span.text] == span.label for span in result.spans)


def test_training_leaves_out_the_window_that_failed_and_keeps_the_rest(serve):
    first, refused, last = (
        f"{TEXT}住了很多很多年。",
        "闻澈说了一些不能说的话啊。",
        "后来的后来闻澈也去了那里。",
    )
    server = serve(lambda request: "不。" if request.text == refused else truthful(request))
    with pytest.warns(SpanloomWarning, match="left 2 records"):
        docs = draft(server.url, [first + refused + last, refused], llm_window=20)
    assert [(each.covers, len(each.spans)) for each in docs] == [((), 3), ((), 0)]
    assert [(part.text, spans(part), part.covers, is_draft(part)) for part in without_superseded(docs)] == [
        (first, WANT, None, True),
        (last, [(5, 7, "PER", "闻澈")], None, True),
    ]


@pytest.mark.parametrize(
    ("given", "real"),
    [
        ("", "/v1"),
        ("/", ""),
        ("/v1/", "/v1"),
        ("/v1/chat/completions", "/v1"),
        ("/a", "/a/v1"),
        ("/v4", "/v4"),
    ],
)
def test_the_url_may_end_anywhere(serve, given, real):
    server = serve(lambda r: truthful(r) if r.path == f"{real}/chat/completions" else error(404))
    assert spans(draft(server.url + given)[0]) == WANT


@pytest.mark.parametrize(
    ("allowed", "status", "tries"), [("json_object", 400, 2), (None, 422, 3), ("json_object", 500, 6)]
)
def test_a_server_that_rejects_schemas_is_soon_asked_without(serve, allowed, status, tries):
    def answer(request):
        return (
            truthful(request)
            if request.body.get("response_format", {}).get("type") == allowed
            else error(status, "no schema")
        )

    server = serve(answer)
    assert [spans(each) for each in draft(server.url, [TEXT + "。" * n for n in range(5)])] == [WANT] * 5
    assert len(server.requests) == tries + 4


def test_retry_after_is_obeyed(serve, monkeypatch):
    waits, replies = [], iter([error(429, **{"Retry-After": "37"}), listing([])])
    monkeypatch.setattr("time.sleep", waits.append)
    assert draft(serve(lambda _: next(replies)).url)[0].labelled
    assert max(waits) == pytest.approx(37, abs=1)


def test_concurrency_and_reading_ahead_are_bounded_and_the_order_is_kept(serve):
    together, lock, active, peaks = threading.Barrier(3), threading.Lock(), set(), []

    def answer(request):
        with lock:
            active.add(request.text)
            peaks.append(len(active))
        if 2 <= len(peaks) <= 4:  # the first request goes alone
            together.wait(30)
        active.remove(request.text)
        return listing([("PER", request.text)])

    numbers = count()
    docs = spanloom.annotate(
        map(str, numbers), llm=serve(answer).url, llm_model="m", labels="PER", llm_concurrency=3
    )
    assert [each.spans[0].text for each in islice(docs, 20)] == list(map(str, range(20)))
    docs.close()
    assert max(peaks) == 3
    assert next(numbers) < 100


@pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")
def test_tags_are_written_unless_they_would_call_a_refusal_no_entity(serve, cli, file):
    server = serve(lambda request: truthful(request) if request.text == TEXT else "不。")
    assert cli("annotate", file(TEXT), *arguments(server), "--to", "bioes").out.startswith("岑\tB-PER")
    assert "would lose" in cli("annotate", file(f"{TEXT}\n闻澈"), *arguments(server), "--to", "bioes").err


def test_a_sample_is_drawn_before_anything_is_paid_for(serve):
    server = serve()
    assert len(draft(server.url, [f"{n}{TEXT}" for n in range(50)], sample=4)) == len(server.requests) == 4


def test_nothing_comes_from_the_environment_and_no_redirect_is_followed(serve, monkeypatch):
    server, other = serve(), serve()
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "theirs")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: theirs\nAuthorization: theirs")
    for name in "OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY":
        monkeypatch.setenv(name, other.url)
    for name in "NO_PROXY", "no_proxy":
        monkeypatch.delenv(name, raising=False)
    draft(server.url)
    assert "theirs" not in str(server.requests)
    assert "authorization" not in server.requests[0].headers
    server.answer = lambda _: error(307, Location=f"{other.url}/v1/chat/completions")
    with pytest.raises(SpanloomError, match="redirects"):
        draft(server.url, ["闻澈"])
    assert other.requests == []


@pytest.mark.parametrize(
    "url", ["http://{host}", "http://me:{key}@{host}", "http://{host}/{key}/v1?key={key}"]
)
@pytest.mark.parametrize("status", [200, 400, 401, 404])
@pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")
def test_a_key_is_sent_and_is_written_nowhere_even_if_the_server_repeats_it(
    serve, monkeypatch, caplog, url, status
):
    def answer(request):
        echo = f"{request.path} {request.headers.get('authorization')} {KEY}"
        return echo if status == 200 else error(status, echo)

    server = serve(answer)
    caplog.set_level(logging.DEBUG)
    if "{key}" not in url:
        monkeypatch.setenv("SPANLOOM_LLM_API_KEY", f"{KEY}\n")
    try:
        shown = repr(draft(url.format(host=server.url.removeprefix("http://"), key=KEY)))
    except SpanloomError as raised:
        shown = "".join(traceback.format_exception(raised)) + repr(raised.__context__)
    assert ("SpanloomError" in shown) == (status != 200)
    assert KEY not in shown + caplog.text + Path("cache/replies.sqlite").read_text("latin-1")
    request = server.requests[0]
    assert request.path.endswith(f"?key={KEY}") or request.headers["authorization"] in (
        f"Bearer {KEY}",
        "Basic bWU6c2stMDEyMzQ1Njc4OWFiY2RlZg==",
    )


def test_a_server_that_is_down_stops_the_command_and_leaves_no_output(cli, file, monkeypatch):
    monkeypatch.setattr("spanloom.corpus.annotate.llm.client.RETRIES", 0)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = cli(
            "annotate", file(TEXT), "--llm", url, "--llm-model", "m", "--labels", "PER", "-o", "o.jsonl"
        )
    assert (result.status, f"{url} cannot be reached" in result.err) == (1, True)
    assert not Path("o.jsonl").exists()


def test_a_server_that_rejects_everything_is_not_sent_everything(serve):
    server = serve(lambda _: error(400, "no such field"))
    with pytest.raises(SpanloomError, match="keep failing: HTTP 400: no such field"):
        draft(server.url, map(str, count()), llm_concurrency=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"llm": None}, "has no default"),
        ({"llm": ""}, "takes a URL"),
        ({"llm": f"me:{KEY}@localhost:8080"}, "takes a URL"),
        ({"llm": f"http://me:{KEY}/x@localhost"}, "takes a URL"),
        ({"llm_model": None}, "needs --llm-model"),
        ({"labels": "labels.txt"}, "no such file"),
        ({"dictionary": {"LOC": ["青崖镇"]}}, "does not go with word lists"),
        ({"llm_concurrency": 0}, "from 1 to"),
        ({"llm_options": {"stream": True}}, "cannot set stream"),
        ({"examples": [doc(TEXT, (0, 3, "人名"))]}, "no span of PER. Theirs are 人名"),
    ],
)
def test_wrong_arguments_are_refused_at_once(options, message):
    with pytest.raises(SpanloomError, match=message) as raised:
        spanloom.annotate([TEXT], **{"llm": "http://localhost", "llm_model": "m", "labels": "PER"} | options)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("name", ["raw.txt", "labels.txt", "examples.jsonl"])
def test_no_input_is_overwritten(serve, cli, file, name):
    file(TEXT, "raw.txt"), file("PER\nLOC\n", "labels.txt"), spanloom.write(THREE, "examples.jsonl")
    options = "--labels", "labels.txt", "--examples", "examples.jsonl", "--to", "jsonl", "-o", name
    server = serve()
    assert "would overwrite the input" in cli("annotate", "raw.txt", *arguments(server), *options).err
    assert server.requests == []


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_reply_and_the_rerun_resumes(serve, cli, file):
    stuck, over = threading.Event(), threading.Event()

    def answer(request):
        if request.text == "3" and not over.is_set():
            stuck.set()
            over.wait()
        return listing([])

    server = serve(answer)
    raw = file("1\n2\n3\n4\n")
    words = ["annotate", str(raw), *arguments(server), "--llm-concurrency", "1", "-o", "out.jsonl"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    command = [sys.executable, "-m", "spanloom", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heeding) as process:
        try:
            assert stuck.wait(120)
            os.kill(process.pid, signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=120)[1]
        finally:
            over.set()
    assert (process.returncode, sorted(path.name for path in Path().iterdir())) == (130, ["cache", raw.name])
    assert "2 of 4 replies from the cache" in cli(*words).err


def times_seen(docs):
    seen = repeat_corrected(without_superseded(docs), 5)
    return {each.text: n for each in seen if (n := sum(other.text == each.text for other in seen)) > 1}


@pytest.fixture
def twelve(serve, cli, file):
    """Write a draft of twelve texts."""
    file("".join(f"{TEXT}{n}\n" for n in range(12)), "raw.txt")
    server = serve()
    return lambda name: cli("annotate", "raw.txt", *arguments(server), "--language", "zh", "-o", name)


@pytest.mark.parametrize("converted", [False, True])
def test_a_draft_survives_a_sheet_and_an_edited_row_counts_as_corrected(twelve, converted):
    twelve("draft.jsonl" if converted else "draft.xlsx")
    if converted:
        spanloom.convert("draft.jsonl", "draft.xlsx")
    spanloom.convert("draft.xlsx", "back.jsonl")
    assert all(map(is_draft, spanloom.read("back.jsonl")))
    assert times_seen(spanloom.read("back.jsonl")) == {}
    book = openpyxl.load_workbook("draft.xlsx")
    headings = [cell.value for cell in book.active[1]]
    book.active.cell(2, headings.index("span" if converted else "PER") + 1).value = "望舒"
    book.save("done.xlsx")
    assert times_seen(spanloom.read("done.xlsx")) == {f"{TEXT}0": 5}


def test_renaming_a_label_corrects_nothing_and_a_persons_record_replaces_its_draft(twelve):
    twelve("draft.jsonl")
    docs = [*spanloom.read("draft.jsonl", rename={"PER": "人名"}), doc(f"{TEXT}3", (1, 3, "人名"))]
    assert len(without_superseded(docs)) == 12
    assert times_seen(docs) == {f"{TEXT}3": 5}


@pytest.mark.parametrize("data", ["draft.jsonl", "draft.csv"])
def test_merging_makes_accepted_and_corrected_rows_a_persons(twelve, cli, data):
    twelve(data), twelve("all.csv")
    header, accepted, corrected, *_ = Path("all.csv").read_text("utf-8").splitlines()
    Path("done.csv").write_text(
        "\n".join([header, accepted, corrected.replace(",岑望舒,", ",望舒,")]), "utf-8"
    )
    assert "1 changed, 1 confirmed" in cli("merge", data, "done.csv", "-o", "merged.jsonl").out
    lines = Path("merged.jsonl").read_text("utf-8").splitlines()
    assert ["labelled_by" in line for line in lines] == [False] * 2 + [True] * 10
    assert json.loads(lines[1])["spans"][0]["text"] == "望舒"
    assert times_seen(spanloom.read("merged.jsonl")) == {f"{TEXT}0": 5, f"{TEXT}1": 5}


def test_label_studio_gets_a_draft_as_a_prediction(tmp_path):
    spanloom.write(
        [as_draft(Doc("闻澈来了", [Span(0, 2, "PER")]), "qwen")], tmp_path / "a.json", "label-studio"
    )
    assert json.loads((tmp_path / "a.json").read_text("utf-8"))[0].keys() == {"data", "predictions"}


def test_the_dev_set_is_held_out_of_a_persons_records_where_there_are_enough():
    docs = [Doc(f"闻澈来了{n}次", [Span(0, 2, "PER")], covers=["PER"]) for n in range(400)]
    dev = prepare([*docs[:100], *(as_draft(doc, "qwen") for doc in docs[100:])], None, Config(), 0).dev
    assert len(dev) == 10
    assert not any(map(is_draft, dev))


def test_a_draft_stays_one_while_a_label_of_its_is_unreviewed():
    drafted = as_draft(doc(TEXT, *WANT, covers=["PER", "LOC"]), "qwen")
    (partly,) = spanloom.merge([drafted], [doc(TEXT, (1, 3, "PER"), covers=["PER"])]).docs
    assert [span.text for span in partly.spans] == ["望舒", "青崖镇"]
    assert all(map(is_draft, without_superseded([partly])))


def test_a_draft_with_a_gap_can_be_audited():
    docs = [as_draft(doc(f"{TEXT}{n}", *WANT), "qwen") for n in range(9)]
    gapped = as_draft(doc(f"{TEXT}。没有回答", *WANT, covers=[]), "qwen", [(8, 12, "refused")])
    with pytest.warns(SpanloomWarning):
        assert spanloom.audit([*docs, gapped], preset="hmm", folds=2).records == 10
