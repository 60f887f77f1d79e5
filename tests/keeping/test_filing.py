"""Titles, the archive, queued messages, id prefixes, search and the digest, on a real host."""

import asyncio

import pytest

from agcon.model.errors import ConflictError
from agcon.protocol import commands as c
from tests.keeping.scenes import held, said
from tests.support.model_server import Refusal, Reply, call, shell
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def listed(agcon, *flags):
    return {one["id"]: one for one in agcon("ls", *flags)}


def test_a_title_is_the_first_message_until_it_is_renamed(agcon, model, word):
    before = agcon("show", said(agcon, "Why is\nthe disk full?"))

    after = agcon("rename", before["id"], f" [b]{word}\n漢字 ")

    assert (before["title"], len(model.requests)) == ("Why is the disk full?", 1)
    assert (after["title"], after["updated_at"]) == (f"[b]{word} 漢字", before["updated_at"])
    assert [(hit["role"], hit["match"]) for hit in agcon("search", word)] == [("title", word)]
    assert "empty" in agcon.error("rename", before["id"], " \n", status=2)
    assert "most is 200" in agcon.error("rename", before["id"], "x" * 201, status=2)


def test_an_archived_conversation_leaves_the_list_until_it_works_again(agcon, model):
    conversation = said(agcon, "old")

    agcon("archive", conversation)
    assert conversation not in listed(agcon)
    assert listed(agcon, "--archived")[conversation]["archived"]

    model.script(Reply("Back."))
    assert not agcon("send", conversation, "more")["archived"]
    assert conversation in listed(agcon)


def test_neither_work_nor_an_open_item_can_be_hidden(agcon, model):
    running, gate = held(agcon, "long")
    for command in (["archive"], ["delete", "--yes"]):
        assert "is running" in agcon.error(*command, running, status=5)
    gate.set()
    model.script(Refusal(401, "no"))
    failed = agcon("run", "doomed", status=1)

    assert failed["inbox"][0]["id"] in agcon.error("archive", failed["id"], status=5)
    assert failed["id"] not in str(agcon("prune", "--older-than", "0s", "--dry-run"))


def test_a_message_that_is_taken_back_never_reaches_the_model(agcon, model):
    conversation, gate = held(agcon, "first")
    agcon("send", conversation, "kept", "--detach")
    kept, regretted = agcon("send", conversation, "regretted", "--detach")["queued"]

    assert agcon.cli("unqueue", conversation).out == "Taken back: regretted\n"
    model.script(Reply("Heard."))
    gate.set()
    agcon("wait", conversation)

    assert "kept" in str(model.requests[-1])
    assert "regretted" not in str(model.requests)
    assert "already has" in agcon.error("unqueue", conversation, kept["id"][:7], status=5)
    assert "already taken" in agcon.error("unqueue", conversation, regretted["id"], status=5)
    assert "no queued" in agcon.error("unqueue", conversation, "nope", status=2)


async def test_in_a_race_a_message_is_either_delivered_or_taken_back(agcon, model):
    conversation, gate = held(agcon, "first")
    model.script(Reply("Heard."))
    async with await agcon.connect() as client:
        (message,) = (await client.call(c.Send(conversation=conversation, text="racing"))).queued
        gate.set()
        take = c.TakeBack(conversation=conversation, message=message.id)
        answers = await asyncio.gather(*map(client.call, [take] * 2), return_exceptions=True)
        await client.call(c.Wait(conversation=conversation))

    refusals = sum(isinstance(answer, ConflictError) for answer in answers)
    assert refusals == 1 + ("racing" in str(model.requests))


def test_every_id_can_be_cut_short(agcon, model):
    model.script(Reply(shell("echo hi")), Reply("Done."))
    waiting = agcon("run", "go", status=3)
    short, item = waiting["id"][:7], waiting["inbox"][0]

    assert agcon("inspect", item["id"][:7])["item"]["id"] == item["id"]
    assert agcon("answer", item["id"][:7], "always")["id"] == waiting["id"]
    assert agcon.cli("output", short, item["call"][:7]).out.strip() == "hi"
    assert "Done." in agcon.cli("tail", short).out
    assert agcon("trace", short, item["call"][:7]) == agcon("trace", short, item["call"])
    assert agcon("fork", short, "--entry", item["call"][:7])["forked_from"] == waiting["id"]
    (grant,) = agcon.events(short, "granted")
    agcon("grants", short, "--revoke", grant["grant"]["id"][:5])
    agcon("repair", short, "drop", "--entry", item["call"][:7])
    assert agcon.events(short, "history_repaired")[0]["repair"]["entry"] == item["call"]


def test_an_ambiguous_prefix_names_the_candidates(agcon):
    source = said(agcon, "one of many")
    seen = {source[0]: source}
    while (fork := agcon("fork", source)["id"])[0] not in seen:
        seen[fork[0]] = fork

    message = agcon.error("delete", fork[0], "--yes", status=2)

    assert message.startswith(f"More than one conversation begins with '{fork[0]}': {fork[0]}")
    assert "no conversation ''" in agcon.error("show", "", status=2)


def test_text_is_found_while_it_streams(agcon, word):
    conversation, gate = held(agcon, "go", f"See {word[:4]}", f"{word[4:]} here. ")

    (hit,) = until(lambda: agcon("search", word.upper()))
    gate.set()

    assert (hit["conversation"], hit["role"], hit["before"]) == (conversation, "agent", "See ")


def test_a_forks_history_is_found_in_it_and_across_the_host_only_once(agcon, word):
    source = said(agcon, "go", word)
    first, second = (agcon("fork", source)["id"] for _ in range(2))

    def holders(*flags):
        return [hit["conversation"] for hit in agcon("search", word, *flags)]

    assert (holders(), holders("--conversation", second)) == ([source], [second])
    assert holders("--host", "all") == [source]
    agcon("delete", source, "--yes")
    assert holders() == [first]


def test_a_removed_index_is_built_again(agcon, word):
    said(agcon, word)
    assert len(agcon("search", word)) == 1

    (agcon.home.data_dir / "search.sqlite").unlink()

    assert len(agcon("search", word)) == 1


def test_the_digest_says_what_finished_failed_changed_and_was_spent(agcon, model):
    agcon.configure(a={"approval": "auto"})
    renamed = said(agcon, "before")
    cursor = agcon("digest")["cursor"]
    agcon("rename", renamed, "only renamed")
    model.script(Reply(call("write_file", path="new.txt", content="x")), Reply("Written."))
    done = agcon("run", "write")
    model.script(Refusal(401, "bad key"))
    failed = agcon("run", "fail", status=1)

    digest = agcon("digest", "--after", cursor)

    bad, good = digest["conversations"]
    assert (bad["conversation"], bad["failed"], bad["error"]) == (failed["id"], 1, failed["error"])
    assert (good["completed"], good["files"], good["files_changed"]) == (1, ["new.txt"], 1)
    assert digest["usage"]["cost_usd"] == good["usage"]["cost_usd"] == done["usage"]["cost_usd"]
    assert agcon("digest", "--after", digest["cursor"])["conversations"] == []
    assert "changed new.txt" in agcon.cli("digest", "--since", "1h").out
    assert agcon("digest", "--since", "2999-01-01")["conversations"] == []
    assert "such as 8h" in agcon.error("digest", "--since", "8", status=2)
