"""Reads and records usage. Totals are stored by day, so queries do not slow down with turns."""

from datetime import date, timedelta

from agentui.protocol.events import Usage
from agentui.protocol.responses import Grouping, UsageTotal
from agentui.protocol.turns import ToolUsage
from agentui.store.database import Database
from agentui.store.store import Store


async def list_totals(
    database: Database, by: Grouping, days: int, project: str | None, agent: str | None = None
) -> list[UsageTotal]:
    sql = f"""
        SELECT {by}, sum(turns), sum(input), sum(output), sum(cache_read), sum(cache_write),
               round(sum(cost), 8)
        FROM usage WHERE day > ?1 AND (?2 IS NULL OR project = ?2) AND (?3 IS NULL OR agent = ?3)
        GROUP BY {by} ORDER BY {by}
    """
    rows = await database.fetch_rows(sql, str(date.today() - timedelta(days)), project, agent)
    return [
        UsageTotal(
            key,
            turns,
            Usage(
                input=input,
                output=output,
                cache_read=cache_read,
                cache_write=cache_write,
                cost=cost,
            ),
        )
        for key, turns, input, output, cache_read, cache_write, cost in rows
    ]


def add_tool_usage(store: Store, project: str, agent: str, usage: ToolUsage) -> None:
    sql = """
        INSERT INTO tool_usage VALUES (?, ?, ?, ?, 1, ?, ?) ON CONFLICT DO UPDATE SET
        calls = calls + 1, seconds = seconds + excluded.seconds, tokens = tokens + excluded.tokens
    """
    store.execute(sql, project, agent, str(date.today()), usage.name, usage.seconds, usage.tokens)


async def list_tool_totals(
    database: Database, days: int, project: str, agent: str
) -> list[tuple[str, int, float, int]]:
    """Each tool's name, calls, seconds and tokens."""
    sql = """
        SELECT tool, sum(calls), sum(seconds), sum(tokens) FROM tool_usage
        WHERE project = ? AND agent = ? AND day > ? GROUP BY tool ORDER BY 4 DESC, 1
    """
    rows = await database.fetch_rows(sql, project, agent, str(date.today() - timedelta(days)))
    return [(name, calls, seconds, tokens) for name, calls, seconds, tokens in rows]
