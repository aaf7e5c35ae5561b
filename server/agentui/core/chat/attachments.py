"""Files that go with a message."""

import mimetypes
from pathlib import Path

from agentui.protocol.errors import Invalid
from agentui.protocol.events import Attachment
from agentui.system.files import confine_path


def create_attachment(root: Path, path: str) -> Attachment:
    file = confine_path(root, path)
    if not file.is_file():
        raise Invalid(f"The attachment {path} is not a file. Upload it again.")
    media_type = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return Attachment(path=str(file), name=file.name, media_type=media_type)
