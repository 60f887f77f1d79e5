"""`agcon --help`: the commands in groups, and examples."""

from collections.abc import Mapping

SECTIONS = {
    "The console": "demo keys",
    "Work": "run send answer wait stop resume handoff budget unqueue grants",
    "Look": "ls inbox show tail search digest inspect output trace usage",
    "Files": "files diff cat restore",
    "Rescue": "history world repair fork elsewhere follow adopt tasks",
    "Keep": "rename archive unarchive export import delete prune",
    "Set up": "agents config notify doctor host completion",
}
OTHERS = "More"

EXAMPLES = {
    "agcon": """
        agcon run "Why is the disk full?"
        journalctl -n 200 | agcon run "What failed?" -
        agcon inbox --host all
        agcon answer t9hq allow""",
    "agcon run": """
        agcon run --agent triage "Why is the disk full?"
        agcon run < task.md
        journalctl -n 200 | agcon run "What failed?" -
        agcon run --detach --json "Renew the certificates\"""",
    "agcon send": """
        agcon send ke4n "Check the replica too"
        git diff | agcon send ke4n "Review this" -""",
    "agcon answer": """
        agcon answer t9hq allow
        agcon answer t9hq deny --text "Not in production"
        agcon answer t9hq always --pattern 'kubectl get *'
        agcon answer t9hq raise --usd 5""",
    "agcon ls": """
        agcon ls --host all
        agcon ls | awk '$2 == "failed" { print $1 }'""",
    "agcon repair": """
        agcon repair ke4n trim --limit 2000 --preview
        agcon repair ke4n drop --entry p2c8""",
    "agcon prune": """
        agcon prune --older-than 30d --dry-run""",
    "agcon completion": """
        agcon completion bash > ~/.local/share/bash-completion/completions/agcon
        agcon completion zsh > ~/.zfunc/_agcon
        agcon completion fish > ~/.config/fish/completions/agcon.fish""",
}

CLOSING = """\
Any id can be cut short while it is unique. `agcon COMMAND --help` says more.

Exit status: 0 completed or detached, 1 failed or cancelled, 2 bad usage or
settings, 3 needs the operator, 4 host unreachable, 5 already settled or not
legal in this state, 124 past --timeout, 130 on ctrl+c (which only detaches)."""


def grouped(purposes: Mapping[str, str]) -> str:
    left, width, sections = dict(purposes), max(map(len, purposes)), []
    for title, names in (SECTIONS | {OTHERS: " ".join(purposes)}).items():
        if rows := [f"  {n:{width}}  {left.pop(n)}" for n in names.split() if n in left]:
            sections.append("\n".join([f"{title}:", *rows]))
    return "\n\n".join(sections)


def examples(command: str) -> list[str]:
    return [line.strip() for line in EXAMPLES.get(command, "").strip().splitlines()]
