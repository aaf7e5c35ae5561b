"""A schedule's time zone: an IANA name, or `TZ=` and a POSIX rule such as `TZ=JST-9`.

The prefix is required because a POSIX offset counts westwards: `TZ=UTC+2` is two hours behind UTC.
"""

import io
import os
import struct
from contextlib import suppress
from pathlib import Path
lazy import zoneinfo

from agentui.protocol.errors import Invalid
from agentui.system.files import resolve_symlinks

POSIX_PREFIX = "TZ="
SYSTEM_ZONE_FILE = "/etc/localtime"

# RFC 9636: a version 2 header, and data with no transitions and one unnamed local time type.
_EMPTY_TZIF_BLOCK = struct.pack(">4sc15x6L7x", b"TZif", b"2", 0, 0, 0, 0, 1, 1)


def load_zone(name: str) -> zoneinfo.ZoneInfo:
    """Raises KeyError, ValueError or OSError if `name` is not a time zone."""
    if not name.startswith(POSIX_PREFIX):
        return zoneinfo.ZoneInfo(name)
    rule = name.removeprefix(POSIX_PREFIX)
    if not rule or not rule.isprintable():
        raise ValueError(f"{rule!r} is not a POSIX time zone rule")
    # `zoneinfo` parses a POSIX rule only as the footer of a TZif file.
    data = _EMPTY_TZIF_BLOCK * 2 + f"\n{rule}\n".encode("ascii")
    return zoneinfo.ZoneInfo.from_file(io.BytesIO(data), key=name)


def resolve_name(name: str | None) -> str:
    """The name that `load_zone` takes for what a user typed, or for the server's zone if empty."""
    if not name:
        return _get_server_zone()
    if _is_zone(name):
        return name
    known = {key.casefold(): key for key in zoneinfo.available_timezones()}
    if canonical_name := known.get(name.casefold().replace(" ", "_")):
        return canonical_name
    raise Invalid(f"{name[:80]!r} is not a time zone, such as Europe/Paris or UTC.")


def _get_server_zone() -> str:
    """Interpret `TZ` as tzset(3) does."""
    setting = os.environ.get("TZ", SYSTEM_ZONE_FILE).removeprefix(":")
    if setting in ("", "UTC0") or (setting == SYSTEM_ZONE_FILE and not Path(setting).exists()):
        return "UTC"
    if setting.startswith("/"):
        name = _identify_zone_file(resolve_symlinks(setting))
    else:
        name = setting if _is_zone(setting) else POSIX_PREFIX + setting
    if name and _is_zone(name):
        return name
    raise Invalid(
        f"The server's time zone {setting[:80]!r} cannot be read. Give `timezone`, such as"
        " Europe/Paris, or correct the server's TZ variable."
    )


def _identify_zone_file(file: Path) -> str | None:
    """The IANA name of a TZif file or of a copy of one, or else the rule in its footer."""
    with suppress(OSError, ValueError):
        data = file.read_bytes()
        names = zoneinfo.available_timezones() - {"localtime"}
        # Of several names for one zone, prefer the file's own, and then Asia/Tokyo to Japan.
        ranked = sorted(names, key=lambda key: (not file.match(key), -key.count("/"), key))
        for name in ranked:
            candidates = (Path(directory, name) for directory in zoneinfo.TZPATH)
            if any(path.is_file() and path.read_bytes() == data for path in candidates):
                return name
        if data.startswith(b"TZif") and data.endswith(b"\n"):
            return POSIX_PREFIX + data.split(b"\n")[-2].decode("ascii")
    return None


def _is_zone(name: str) -> bool:
    try:
        load_zone(name)
    except KeyError, ValueError, OSError:
        return False
    return True
