"""The Gemini API."""

from tests.runtimes.builtin.wires.wire import SIGNATURE, Thought, Wire, halves
from tests.support.model_server import Call, Refusal


class Google(Wire):
    model, key_variable = "google:gemini-3-pro-preview", "GEMINI_API_KEY"
    path, route = "", "/v1beta/models/gemini-3-pro-preview:streamGenerateContent"
    limit = '"maxOutputTokens": 77'
    overflow = "The input token count (1200) exceeds the maximum number of tokens allowed (1000)."
    bad_reasoning = "Corrupted thought signature."
    bad_history = "Please ensure that function response turn comes after a function call turn: {}"
    _STATUSES = {401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}

    def frames(self, parts, ending):
        signed = {}
        for part in parts:
            if isinstance(part, Thought):
                yield from (self._frame({"text": t, "thought": True}) for t in halves(part.text))
                signed = {"thoughtSignature": SIGNATURE}
                continue
            if isinstance(part, Call):
                function = {"id": part.id, "name": part.name, "args": part.arguments}
                yield self._frame({"functionCall": function} | signed)
            else:
                yield self._frame({"text": halves(part)[0]} | signed)
                yield self._frame({"text": halves(part)[1]})
            signed = {}
        if ending:
            reason = {"stop": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}
            usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 400}
            usage |= {"candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 1020}
            last = self._frame({"text": ""}, finishReason=reason.get(ending, ending))
            yield last | {"usageMetadata": usage}

    def _frame(self, part, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, **more}
        return {"candidates": [candidate], "modelVersion": "gemini-3-pro-preview"}

    def refusal(self, status, message, code=None, headers=None):
        name = self._STATUSES.get(status, "INVALID_ARGUMENT")
        error = {"code": status, "message": message, "status": name}
        if wait := (headers or {}).get("Retry-After"):
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            error["details"] = [{"@type": kind, "retryDelay": f"{wait}s"}]
        return Refusal(status, "", body={"error": error})

    def error_frame(self, message):
        return {"error": {"code": 500, "message": message, "status": "INTERNAL"}}

    def fault_in(self, request):
        if request["contents"][0]["role"] != "user":
            return "Please ensure that function call turn comes immediately after a user turn."
        if len(self._with(request, "functionCall")) != len(self.results(request)):
            return "Calls and responses do not pair up."
        for content in request["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and "thoughtSignature" not in calls[0]:
                return "Function call is missing a thought_signature."
        return None

    def results(self, request):
        parts = self._with(request, "functionResponse")
        return [next(iter(part["functionResponse"]["response"].values())) for part in parts]

    def reasoning(self, request):
        """The SDK sends bytes in URL-safe base64, and a fixed word in place of no signature."""
        sent = [part["thoughtSignature"] for part in self._with(request, "thoughtSignature")]
        real = [s.replace("-", "+").replace("_", "/") for s in sent if not s.startswith("c2tpcF")]
        thoughts = [part["text"] for part in self._with(request, "thought")]
        return list(zip(thoughts, real, strict=True))

    def _with(self, request, key):
        return [part for content in request["contents"] for part in content["parts"] if key in part]
