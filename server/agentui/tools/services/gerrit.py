"""Gerrit tools, which use its REST API."""

import base64
from typing import Any

from pydantic import NonNegativeInt

from agentui.protocol.errors import Invalid
from agentui.tools import documents
from agentui.tools.services.service import (
    Id,
    Limit,
    Service,
    format_listing,
    get_nested,
    parse_page_offset,
    quote_path_segment,
)

DETAIL_OPTIONS = ["CURRENT_REVISION", "CURRENT_COMMIT", "CURRENT_FILES", "DETAILED_LABELS"]


class Gerrit:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._changes_path = "/a/changes/" if service.authorization else "/changes/"

    async def gerrit_search(self, query: str, limit: Limit = 20, page: Id | None = None) -> str:
        """Search Gerrit changes, such as `status:open project:shop owner:self`."""
        start = parse_page_offset(page)
        changes = await self.service.get_json(
            self._changes_path, q=query, n=limit, S=start, o="DETAILED_ACCOUNTS"
        )
        next_page = changes and changes[-1].get("_more_changes") and start + len(changes)
        return format_listing(map(_format_change, changes), next_page)

    async def gerrit_change(self, change: Id, offset: NonNegativeInt = 0) -> str:
        """Read a Gerrit change, by its number or Change-Id: commit message, votes and files."""
        path = self._changes_path + quote_path_segment(change)
        change_info = await self.service.get_json(path, o=[*DETAIL_OPTIONS, "DETAILED_ACCOUNTS"])
        revision = get_nested(change_info, "revisions", change_info.get("current_revision", ""))
        votes = (
            f"{label} {vote['value']:+}: {_get_account_name(vote)}"
            for label, label_info in change_info.get("labels", {}).items()
            for vote in label_info.get("all", [])
            if vote.get("value")
        )
        files = (
            f"{file.get('status', 'M')} {name} "
            f"+{file.get('lines_inserted', 0)} -{file.get('lines_deleted', 0)}"
            for name, file in (get_nested(revision, "files") or {}).items()
        )
        heading = f"{_format_change(change_info)}\nPatch set {get_nested(revision, '_number')}"
        parts = (
            heading,
            get_nested(revision, "commit", "message").strip(),
            "\n".join(votes),
            "\n".join(files),
        )
        return documents.slice_text("\n\n".join(filter(None, parts)), offset)

    async def gerrit_diff(
        self,
        change: Id,
        patch_set: Id = "current",
        file: str | None = None,
        offset: NonNegativeInt = 0,
    ) -> str:
        """Read a Gerrit change's diff, or that of one file in it."""
        path = (
            f"{self._changes_path}{quote_path_segment(change)}"
            f"/revisions/{quote_path_segment(patch_set)}/patch"
        )
        _, body = await self.service.get(path, "text/plain", path=file)
        try:
            patch = base64.b64decode(b"".join(body.split()), validate=True)
        except ValueError:
            raise Invalid("Gerrit did not answer with a patch. Check GERRIT_URL.") from None
        return documents.slice_text(patch.decode(errors="replace"), offset)

    async def gerrit_messages(self, change: Id, offset: NonNegativeInt = 0) -> str:
        """Read a Gerrit change's review messages, and the comments on its lines."""
        path = self._changes_path + quote_path_segment(change)
        messages = [
            f"{_get_account_name(message.get('author'))}, {message['date'][:19]}:\n"
            f"{message['message']}"
            for message in await self.service.get_json(f"{path}/messages")
        ]
        comments = [
            f"{_get_account_name(comment.get('author'))} on {file}:{comment.get('line', 0)}, "
            f"patch set {comment['patch_set']}"
            f"{', unresolved' * comment.get('unresolved', False)}:\n"
            f"{get_nested(comment, 'message')}"
            for file, file_comments in (await self.service.get_json(f"{path}/comments")).items()
            for comment in file_comments
        ]
        return documents.slice_text(format_listing(messages + comments, None, "\n\n"), offset)


def _get_account_name(account: Any) -> str:
    """Return the account's name. A message with no author is from Gerrit itself."""
    return str(
        get_nested(account, "name")
        or get_nested(account, "username")
        or get_nested(account, "_account_id")
        or "Gerrit"
    )


def _format_change(change: Any) -> str:
    location = f"{change['project']}, {change['branch']}"
    owner = _get_account_name(change.get("owner"))
    details = f"{change['status']}, {location}, {owner}, {change['updated'][:19]}"
    return f"{change['_number']} {change['subject']} ({details})"
