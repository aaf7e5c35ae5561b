"""Encode an attached image as base64 for a CLI."""

import base64
from pathlib import Path

from agentui.engines.errors import EngineError
from agentui.protocol.events import Attachment


def read_base64(image: Attachment) -> str:
    try:
        return base64.b64encode(Path(image.path).read_bytes()).decode()
    except OSError as error:
        message = f"The image {image.name} cannot be read: {error.strerror}. Attach it again."
        raise EngineError("failed", message) from error
