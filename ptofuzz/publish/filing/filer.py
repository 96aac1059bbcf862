"""What becomes of each finding: an issue, a comment, or nothing. A dry run takes the same way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ptofuzz.publish.filing.api import Refused
from ptofuzz.publish.filing.drafts import Action, FilingPolicy, IssueDraft
from ptofuzz.publish.filing.ledger import Ledger
from ptofuzz.publish.filing.markers import Marker, group_of, identity
from ptofuzz.publish.filing.missing_checks import MissingChecks
from ptofuzz.publish.filing.texts import comment_body, issue_labels
from ptofuzz.publish.filing.tracker import Post, Tracker
from ptofuzz.store import State


class Filer:
    def __init__(
        self, policy: FilingPolicy, state: State, tracker: Tracker | None, drafts: Sequence[IssueDraft]
    ) -> None:
        """The drafts come in the order in which they deserve an issue."""
        self._policy, self._drafts = policy, drafts
        self._ledger = Ledger(policy, state, tracker, [each.standing for each in drafts])
        self._handled: dict[str, str] = {}
        """The folder that has stood for each identity."""
        self._taken = {each.record.signature for each in drafts if each.record.reduced}
        """An unreduced program's signature may later come to name another bug, which then owns it."""

    def actions(self) -> Iterator[Action]:
        """Do what there is to do, and yield an action for each finding once it is done."""
        for name, drafts in groupby(self._drafts, lambda draft: group_of(draft.record)):
            group = MissingChecks(name, self._ledger) if name else None
            for draft in drafts:
                if action := self._handle(draft, group):
                    yield action
            if group:
                yield from group.publish()

    def _handle(self, draft: IssueDraft, group: MissingChecks | None) -> Action | None:
        """Return None if it is left to the group."""
        record = draft.record
        identities = {identity(each) for each in {record.signature} | ({*record.formerly} - self._taken)}
        if twin := next((self._handled[each] for each in identities if each in self._handled), None):
            return draft.action("skip", f"the same finding as {twin}")
        try:
            action = self._decide(draft, identities, group)
        except Refused as error:
            action = draft.action("failed", str(error))
        if action is None or action.action != "skip":
            self._handled |= dict.fromkeys(identities, draft.path)
        return action

    def _decide(self, draft: IssueDraft, identities: set[str], group: MissingChecks | None) -> Action | None:
        ledger, standing = self._ledger, draft.standing
        if issue := ledger.issue_of(standing, identities):
            if not (marker := ledger.news_for(standing, identities, issue)):
                return draft.action(
                    "exists", "closed as not planned, or as a duplicate" * issue.is_dismissed, issue
                )
            if not (group and ledger.is_group(issue)):
                return self._comment(draft, issue, marker)
            group.tell(draft, issue, marker)
            return None
        if recorded := ledger.recorded(standing):
            return draft.action("skip", f"its issue #{recorded.number} has been deleted or moved")
        if reason := draft.objection(self._policy):
            return draft.action("skip", reason)
        if not group:
            return self._create(draft)
        group.add(draft)
        return None

    def _create(self, draft: IssueDraft) -> Action:
        if not self._ledger.may_create:
            return draft.action("postpone", "--max-issues is reached")
        issue = self._ledger.create(draft.title, draft.body, issue_labels(draft.record))
        self._ledger.remember(draft.standing.signature, issue, Marker.of(draft.standing, "found"))
        return replace(draft.action("create", "", issue), body=draft.body)

    def _comment(self, draft: IssueDraft, issue: Post, marker: Marker) -> Action:
        body = comment_body(marker, draft.standing)
        if not self._ledger.comment(issue, body):
            return draft.action("exists", f"locked, so it gets no comment ({marker.event})", issue)
        self._ledger.remember(draft.standing.signature, issue, marker)
        return replace(draft.action("comment", marker.event, issue), body=body)
