"""AX's messages, as its log spells them."""

import base64


def user(text):
    return {"role": "user", "content": {"text": {"text": text}}}


def say(text):
    return {"role": "assistant", "content": {"text": {"text": text}}}


def think(text):
    thought = {"signature": "c2ln", "summary": [{"text": {"text": text}}]}
    return {"role": "model", "content": {"thought": thought}}


def call(id_, name="bash", **arguments):
    made = {"id": id_, "function_call": {"name": name, "arguments": arguments}}
    return {"role": "model", "content": {"tool_call": made}}


def result(id_, name="bash", **response):
    returned = {"call_id": id_, "function_result": {"name": name, "response": response}}
    return {"role": "assistant", "content": {"tool_result": returned}}


def confirm(id_, question="May I?"):
    return {"role": "assistant", "content": {"confirmation": {"id": id_, "question": question}}}


def approval(id_):
    decided = {"id": id_, "approval": {"approved": True}}
    return {"role": "user", "content": {"confirmation": decided}}


def decline(id_):
    decided = {"id": id_, "decline": {"declined": True}}
    return {"role": "user", "content": {"confirmation": decided}}


def media(kind, mime_type, source):
    where = (
        {"uri": source} if isinstance(source, str) else {"data": base64.b64encode(source).decode()}
    )
    return {"role": "assistant", "content": {kind: {"mime_type": mime_type, **where}}}


def text_of(message):
    return message["content"]["text"]["text"]


ASKS = [call("c1", command="rm -r old"), confirm("c1", "Delete old?")]
