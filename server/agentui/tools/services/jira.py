"""Jira tools. They use REST API version 2, which returns rich text as plain text on Cloud too."""

from dataclasses import dataclass
from typing import Any

from pydantic import NonNegativeInt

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
from agentui.tools.tool import Result

API = "/rest/api/2"
SUMMARY_FIELDS = "summary,status,issuetype,assignee,updated"
DETAIL_FIELDS = (
    f"{SUMMARY_FIELDS},reporter,priority,labels,description,parent,subtasks,issuelinks,attachment"
)


@dataclass(frozen=True)
class Jira:
    service: Service

    async def jira_search(self, jql: str, limit: Limit = 20, page: Id | None = None) -> str:
        """Search Jira issues with JQL, such as `project = SHOP AND text ~ "export"`."""
        query = {"jql": jql, "maxResults": limit, "fields": SUMMARY_FIELDS}
        if self.service.cloud:
            response = await self.service.get_json(f"{API}/search/jql", nextPageToken=page, **query)
            next_page = response.get("nextPageToken")
        else:
            response = await self.service.get_json(
                f"{API}/search", startAt=parse_page_offset(page), **query
            )
            next_page = _get_next_offset(response, "issues")
        if not (response["issues"] or self.service.authorization):
            return "[None that a visitor may see. No JIRA_API_TOKEN or JIRA_PERSONAL_TOKEN is set.]"
        return format_listing(map(_format_issue, response["issues"]), next_page)

    async def jira_issue(self, key: str, offset: NonNegativeInt = 0) -> str:
        """Read a Jira issue: its fields, description, links and list of attachments."""
        issue = await self.service.get_json(
            f"{API}/issue/{quote_path_segment(key)}", fields=DETAIL_FIELDS
        )
        fields = issue["fields"]
        details = [
            ("Reporter", get_nested(fields, "reporter", "displayName")),
            ("Priority", get_nested(fields, "priority", "name")),
            ("Labels", ", ".join(get_nested(fields, "labels"))),
            ("Parent", get_nested(fields, "parent") and _format_issue(fields["parent"])),
            *(("Subtask", _format_issue(subtask)) for subtask in get_nested(fields, "subtasks")),
            *(
                (link["type"][direction], _format_issue(link[f"{direction}Issue"]))
                for link in get_nested(fields, "issuelinks")
                for direction in ("inward", "outward")
                if f"{direction}Issue" in link
            ),
            *(
                (
                    f"Attachment {attachment['id']}",
                    f"{attachment['filename']} ({attachment['size']:,} bytes)",
                )
                for attachment in get_nested(fields, "attachment")
            ),
        ]
        lines = [_format_issue(issue), *(f"{name}: {value}" for name, value in details if value)]
        return documents.slice_text(
            "\n".join([*lines, "", get_nested(fields, "description")]).strip(), offset
        )

    async def jira_comments(self, key: str, limit: Limit = 20, page: Id | None = None) -> str:
        """Read a Jira issue's comments, oldest first."""
        path = f"{API}/issue/{quote_path_segment(key)}/comment"
        response = await self.service.get_json(
            path, startAt=parse_page_offset(page), maxResults=limit
        )
        comments = (
            f"{get_nested(comment, 'author', 'displayName')}, {comment['created']}:\n"
            f"{comment['body']}"
            for comment in response["comments"]
        )
        return format_listing(comments, _get_next_offset(response, "comments"), "\n\n")

    async def jira_attachment(self, id: Id, offset: NonNegativeInt = 0) -> str | Result:
        """Read a Jira attachment (text, PDF or image) by its id."""
        if self.service.cloud:
            return await self.service.get_attachment(
                f"{API}/attachment/content/{quote_path_segment(id)}", offset
            )
        name = (await self.service.get_json(f"{API}/attachment/{quote_path_segment(id)}"))[
            "filename"
        ]
        return await self.service.get_attachment(
            f"/secure/attachment/{quote_path_segment(id)}/{quote_path_segment(name)}", offset
        )


def _format_issue(issue: Any) -> str:
    fields = issue.get("fields")
    field_paths = (
        ("issuetype", "name"),
        ("status", "name"),
        ("assignee", "displayName"),
        ("updated",),
    )
    details = ", ".join(filter(None, (get_nested(fields, *path) for path in field_paths)))
    return f"{issue['key']} {get_nested(fields, 'summary')} ({details})"


def _get_next_offset(response: Any, name: str) -> int | None:
    """Return the next page's offset, or None. Jira may return fewer items than requested."""
    end = int(response["startAt"]) + len(response[name])
    return end if response[name] and end < response["total"] else None
