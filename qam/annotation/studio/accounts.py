"""On a server without access control, anyone can answer in anyone's project. Find the accounts that did."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping

from qam.annotation.studio.annotations import Account, ExportedTask
from qam.labels import fold

log = logging.getLogger(__name__)

# For one project: by the number of an account, why its answers there are held back.
Doubts = Mapping[int | None, str]


def accounts_in(tasks: Iterable[ExportedTask]) -> set[Account]:
    """Those that made or edited an answer."""
    answers = (annotation for task in tasks for annotation in task.annotations if not annotation.skipped)
    return {account for answer in answers for account in (answer.made_by, answer.edited_by) if account.id is not None}


def _whose(account: Account, people: list[str], has_their_own: set[str]) -> str | None:
    """The one whom its address names, or else the only one who has no other account. Counts prove nothing."""
    named = [name for name in people if fold(name) in (fold(account.email), fold(account.email.partition("@")[0]))]
    left = named or [name for name in people if name not in has_their_own and "@" not in name]
    return left[0] if len(left) == 1 else None


def shared_accounts(used: Mapping[str, Iterable[Account]]) -> Mapping[str, Doubts]:
    """`used` has the accounts in each person's project."""
    projects: dict[int | None, list[str]] = defaultdict(list)
    accounts = {}
    for person, its in used.items():
        for number, account in {account.id: account for account in its}.items():
            projects[number].append(person)
            accounts[number] = account
    has_their_own = {people[0] for people in projects.values() if len(people) == 1}
    doubts: dict[str, dict[int | None, str]] = {person: {} for person in used}
    for number, people in projects.items():
        if len(people) > 1:
            owner, names = _whose(accounts[number], people, has_their_own), " and ".join(people)
            held = [person for person in people if person != owner]
            for person in held:
                doubts[person][number] = (
                    f"account {number} answered for {names}; delete the answers that are not its own"
                )
            log.warning(
                "%s has answered in the projects of %s, so its answers for %s are held back. Each person needs an "
                "account of their own. In Label Studio, delete the answers that it gave for somebody else.",
                *(accounts[number], names, " and ".join(held)),
            )
    return doubts
