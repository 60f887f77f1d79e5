"""Count the log's failures in the half hour before and after each deploy. It changes nothing."""

import argparse
import csv
import shlex
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

WINDOW = timedelta(minutes=30)


def read_log() -> list[tuple[datetime, str | None]]:
    """The time of each request, and its error if it failed."""
    requests = []
    for line in Path("logs/checkout.log").read_text(encoding="utf-8").splitlines():
        fields = dict(word.split("=", 1) for word in line.split() if "=" in word)
        if "status" in fields:
            error = fields.get("error", "unnamed") if fields["status"].startswith("5") else None
            requests.append((datetime.fromisoformat(line.split()[0]), error))
    return requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deploy-offset", default="+00:00", help="the deploy log's UTC offset")
    offset = parser.parse_args().deploy_offset
    requests = read_log()

    def failures(start: datetime) -> str:
        errors = [error for at, error in requests if start <= at < start + WINDOW]
        return f"{sum(error is not None for error in errors)}/{len(errors)}"

    errors = Counter(error for _, error in requests if error)
    print(f"offset={offset} requests={len(requests)} failed={errors.total()}")
    for error, count in errors.most_common():
        print(f"error={error} count={count}")
    with Path("deploys/history.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            at = datetime.fromisoformat(row["time"] + offset).astimezone(UTC)
            print(
                f"deploy={shlex.quote(row['service'] + '/' + row['version'])} utc={at:%H:%M} "
                f"before={failures(at - WINDOW)} after={failures(at)}"
            )


if __name__ == "__main__":
    main()
