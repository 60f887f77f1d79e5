"""What the stub platform keeps of one session."""

import datetime as dt
import uuid
from collections import defaultdict

PROJECT = "019b0000-0000-7000-8000-000000000001"


class StubSession:
    def __init__(self, key, folder):
        self.key, self.folder = key, folder / key
        self.records, self.interactions = [], []
        self.turn = None
        """The runner's turn that is under way."""
        self.request = None
        """The latest that the runner was sent."""
        self._texts = defaultdict(str)

    def row(self):
        turn = self.turn
        return {
            "project_id": PROJECT,
            "session_id": self.key,
            "flags": {"is_alive": True, "is_running": turn is not None},
            "turn_id": turn and turn.id,
            "updated_at": self.records[-1]["timestamp"] if self.records else None,
        }

    def keep(self, turn, event, source="agent"):
        """As the runner does: a block of text once it has ended, and a call once."""
        family, _, stage = event["type"].partition("_")
        if stage == "delta":
            self._texts[family, event["id"]] += event["delta"]
        elif stage == "end":
            self._add(turn, {"type": family, "text": self._texts.pop((family, event["id"]))})
        elif stage != "start" and event.get("input") != {}:
            self._add(turn, event, source)
        if event["type"] == "interaction_request":
            row = {"id": str(uuid.uuid4()), "session_id": self.key, "token": event["id"]}
            self.interactions.append(row | {"kind": event["kind"], "status": "pending"})

    def answered(self, interaction, answer):
        """The request with which the platform starts the next turn."""
        events = [record["attributes"] for record in self.records]
        outputs = {one["id"]: one["output"] for one in events if one["type"] == "tool_result"}
        asked = next(one for one in events if one.get("id") == interaction["token"])
        outputs[asked["payload"]["toolCallId"]] = answer.get("output", answer)
        blocks = []
        for one in events:
            if one["type"] == "tool_call" and one["id"] in outputs:
                call = {"toolCallId": one["id"], "toolName": one["name"]}
                blocks.append(call | {"type": "tool_call", "input": one["input"]})
                blocks.append(call | {"type": "tool_result", "output": outputs[one["id"]]})
        messages = [self.request["messages"][0], {"role": "assistant", "content": blocks}]
        messages += [{"role": "user", "content": answer["message"]}] if "message" in answer else []
        return self.request | {"messages": messages, "turnId": None, "detached": True}

    def _add(self, turn, event, source="agent"):
        self.records.append(
            {
                "record_id": str(uuid.uuid4()),
                "project_id": PROJECT,
                "session_id": self.key,
                "timestamp": dt.datetime.now(dt.UTC).isoformat(),
                "record_type": event["type"],
                "record_source": source,
                "attributes": event,
                "turn_id": turn,
            }
        )
