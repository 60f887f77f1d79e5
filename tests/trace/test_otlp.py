"""Everything exported is parsed by OpenTelemetry's own definitions."""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agcon.config.schema import FileKeys
from agcon.host.tracing import collector as sending
from agcon.model.otlp import otlp_request, otlp_span
from agcon.model.otlp_binary import as_protobuf
from agcon.model.trace import Trace
from agcon.protocol.traces import OtlpSpans
from tests.support.model_server import Reply, call, shell
from tests.support.rig import is_alive
from tests.support.waiting import until
from tests.trace.story import Story

pytestmark = pytest.mark.shared_host


def from_json(text):
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""

    def with_base64_ids(fields):
        for name in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
        return fields

    return ParseDict(json.loads(text, object_hook=with_base64_ids), ExportTraceServiceRequest())


def spans_in(request):
    return [s for one in request.resource_spans for scope in one.scope_spans for s in scope.spans]


def attributes(span):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in span.attributes}


class Collector:
    def __init__(self):
        self.status, self.answers = 200, threading.Event()
        self.answers.set()
        self.requests, self.taken = [], []
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                is_json = self.headers["Content-Type"] == "application/json"
                request = from_json(body) if is_json else ExportTraceServiceRequest.FromString(body)
                status = collector.status
                collector.requests.append((self.path, self.headers, body))
                collector.answers.wait()
                collector.taken += spans_in(request) if status == 200 else []
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.http.serve_forever, args=[0.02], daemon=True).start()

    def settings(self, *lines):
        return "\n".join(
            ["[otlp]", f'endpoint = "http://127.0.0.1:{self.http.server_port}"', *lines]
        )

    def trace_of(self, summary):
        """Wait for the execution's span, which ends last, and return all of its trace."""

        def ends():
            ids = {attributes(span)["agcon.span.id"]: span for span in self.taken}
            return ids.get(summary["execution"])

        trace = until(ends).trace_id
        return [span for span in self.taken if span.trace_id == trace]

    def close(self):
        self.answers.set()
        self.http.shutdown()
        self.http.server_close()


@pytest.fixture
def collector():
    with contextlib.closing(Collector()) as collector:
        yield collector


def a_run(agcon, model, extra=""):
    agcon.configure(extra, a={"approval": "auto", "handoffs": ["b"]}, b={})
    model.script(
        Reply(
            shell("echo private-output; false"), call("delegate", target="b", task="private-task")
        ),
        Reply("private-finding"),
        Reply("private-answer"),
    )
    return agcon("run", "private-prompt")


def test_both_encodings_are_the_same_message():
    story = Story()
    story.begin("漢字 " * 40)
    story.call(tokens=10**30, inferred=True)
    story.end("failed", error="no")
    trace = Trace.replay(story.log)
    top = trace.spans[story.execution]

    request = otlp_request([otlp_span(s, top, 0, {"n": -1}) for s in trace.spans.values()])

    parsed = ExportTraceServiceRequest.FromString(as_protobuf(request))
    assert parsed == from_json(json.dumps(request))
    assert (spans_in(parsed)[0].status.code, spans_in(parsed)[0].status.message) == (2, "no")


def test_an_export_is_one_tree_under_genai_names_with_no_content(agcon, model):
    done = a_run(agcon, model)

    text = agcon.cli("export", done["id"], "--format", "otlp").out

    spans = spans_in(from_json(text))
    assert "private" not in text
    assert sorted(span.name for span in spans) == [
        *3 * ["chat m"],
        "execute_tool delegate",
        "execute_tool shell",
        *2 * ["execution"],
        "invoke_agent a",
        "invoke_agent b",
    ]
    assert [len(trace) for trace in {span.trace_id for span in spans}] == [16]
    assert {span.parent_span_id for span in spans} - {span.span_id for span in spans} == {b""}
    assert all(10**18 < s.start_time_unix_nano <= s.end_time_unix_nano for s in spans)
    for name, total in (("input", 3_000), ("cache_read.input", 1_200), ("output", 60)):
        assert sum(attributes(s).get(f"gen_ai.usage.{name}_tokens", 0) for s in spans) == total
    assert [span.name for span in spans if span.status.code] == ["execute_tool shell"]


def test_content_is_exported_on_request(agcon, model):
    done = a_run(agcon, model)

    text = agcon.cli("export", done["id"], "--format", "otlp", "--content").out

    last = {span.name: attributes(span) for span in spans_in(from_json(text))}
    assert "private-output" in last["execute_tool shell"]["gen_ai.tool.call.result"]
    said = json.loads(last["chat m"]["gen_ai.output.messages"])
    assert said[0]["parts"] == [{"type": "text", "content": "private-answer"}]
    heard = json.loads(last["chat m"]["gen_ai.input.messages"])
    assert heard[0] == {"role": "user", "parts": [{"type": "text", "content": "private-prompt"}]}
    assert heard[-1]["parts"][0]["response"] == "private-finding"


def test_a_forks_export_leaves_out_what_it_inherited(agcon, model):
    fork = agcon("fork", a_run(agcon, model)["id"])["id"]
    model.script(Reply("More."))
    agcon("send", fork, "more")

    spans = spans_in(from_json(agcon.cli("export", fork, "--format", "otlp").out))

    assert sorted(span.name for span in spans) == ["chat m", "execution", "invoke_agent a"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json"])
def test_a_collector_gets_each_span_once_with_the_callers_headers(
    agcon, model, collector, monkeypatch, protocol
):
    agcon("ls")
    monkeypatch.setenv("TRACE_HEADERS", "authorization=Bearer%20abc==, x-team=ops")

    settings = collector.settings('headers_env = "TRACE_HEADERS"', f'protocol = "{protocol}"')
    done = a_run(agcon, model, settings)

    exported = spans_in(from_json(agcon.cli("export", done["id"], "--format", "otlp").out))
    assert sorted(map(str, collector.trace_of(done))) == sorted(map(str, exported))
    path, headers, _ = collector.requests[-1]
    assert (path, headers["authorization"], headers["x-team"]) == (
        "/v1/traces",
        "Bearer abc==",
        "ops",
    )
    assert not any(b"private" in body for *_, body in collector.requests)


def test_a_missing_variable_is_named_and_nothing_is_sent(agcon, model, collector):
    a_run(agcon, model, collector.settings('headers_env = "TRACE_HEADERS"'))

    until(lambda: "TRACE_HEADERS is not set" in (agcon("host", "status")["otlp_problem"] or ""))

    assert not [headers for _, headers, _ in collector.requests if not headers["authorization"]]


def test_runs_finish_while_a_collector_hangs(agcon, model, collector):
    collector.answers.clear()
    first = a_run(agcon, model, collector.settings("timeout_s = 600"))
    until(lambda: collector.requests)

    second = a_run(agcon, model, collector.settings("timeout_s = 600"))

    assert (second["state"], len(collector.requests)) == ("completed", 1)
    collector.answers.set()
    assert len(collector.trace_of(first)) == len(collector.trace_of(second)) == 9


def test_spans_are_kept_while_a_collector_is_unavailable(agcon, model, collector):
    collector.status = 503
    done = a_run(agcon, model, collector.settings())
    until(lambda: "503" in agcon.cli("host", "status").out)

    collector.status = 200

    assert len(collector.trace_of(done)) == 9
    until(lambda: agcon("host", "status")["otlp_problem"] is None)


@pytest.mark.parametrize(
    "endpoint", ["collector:4318", "http://me:pw@127.0.0.1", "http://127.0.0.1:x"]
)
def test_a_bad_endpoint_is_refused_by_its_key(agcon, endpoint):
    agcon.configure(f'[otlp]\nendpoint = "{endpoint}"', a={})

    assert "otlp.endpoint" in agcon.error("run", "go", status=2)


def test_nothing_is_sent_on_the_word_of_the_environment(agcon, model, collector, monkeypatch):
    address = f"http://127.0.0.1:{collector.http.server_port}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
    a_run(agcon, model)
    host = agcon.host()

    agcon("host", "stop")
    until(lambda: not is_alive(host))

    assert not collector.requests


def test_the_host_stops_although_its_collector_hangs(agcon, model, collector):
    collector.answers.clear()
    a_run(agcon, model, collector.settings("timeout_s = 600"))
    until(lambda: collector.requests)
    host = agcon.host()

    agcon("host", "stop")

    until(lambda: not is_alive(host))


async def test_what_waits_for_a_collector_is_bounded(caplog):
    settings = SimpleNamespace(keys=lambda: FileKeys(otlp={"endpoint": "http://127.0.0.1:1"}))
    asked = []

    async def load(conversation):
        asked.append(conversation)

    async def export(*_, **__):
        return OtlpSpans(spans=(), cursor=0, more=False)

    journal = SimpleNamespace(environment=lambda _: None, load=load)
    sender = sending.Collector(settings, journal, SimpleNamespace(export=export))
    for number in range(sending.MOST_CONVERSATIONS + 50):
        sender.stored(Story().log, [SimpleNamespace(id=f"c{number}")])
    await sender.close()

    assert (len(asked), asked[0]) == (sending.MOST_CONVERSATIONS, "c50")
    assert "dropped" in caplog.text
