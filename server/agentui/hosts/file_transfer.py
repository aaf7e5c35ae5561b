"""Transfers to a worker the files that a prompt refers to and its checkout lacks."""

import asyncio
import base64
import re
from dataclasses import replace
from pathlib import Path

from agentui.hosts.messages import TransferredFiles
from agentui.project.files.local_directory import ensure_local_directory
from agentui.protocol.errors import Invalid, TooLarge
from agentui.protocol.events import Attachment
from agentui.system.files import confine_path, write_atomic

MAX_TRANSFER_BYTES = 22 * 2**20  # Redis accepts at most 32 MB at once, in base64
_TRANSFERABLE_PATH = r"uploads/[0-9a-f]{12}|results/[0-9a-f]{16}\.md"

Images = tuple[Attachment, ...]


async def pack_files(root: Path, text: str, images: Images) -> tuple[TransferredFiles, Images]:
    """Pack the uploads and long results that `text` names, and `images`, which get new paths."""
    referenced = re.findall(f"{re.escape(str(root))}/\\.agentui/local/({_TRANSFERABLE_PATH})", text)
    if not referenced and not images:
        return TransferredFiles(files={}), ()
    return await asyncio.to_thread(_encode_files, root, referenced, images)


def _encode_files(
    root: Path, referenced: list[str], images: Images
) -> tuple[TransferredFiles, Images]:
    local, files = root / ".agentui/local", dict[str, Path]()
    for path in (local / name for name in referenced):
        for file in path.iterdir() if path.is_dir() else [path]:
            files[str(file.relative_to(local))] = file
    names = {file: name for name, file in files.items()}
    for index, image in enumerate(images):
        name = names.setdefault(Path(image.path), f"uploads/{index:012}/{image.name}")
        files[name] = Path(image.path)
    present = {name: file for name in files if (file := confine_path(root, files[name])).is_file()}
    if sum(file.stat().st_size for file in present.values()) > MAX_TRANSFER_BYTES:
        raise TooLarge("At most 22 MB of files can go to a host with one message.")
    packed = {name: base64.b64encode(file.read_bytes()).decode() for name, file in present.items()}
    remote_images = tuple(replace(image, path=names[Path(image.path)]) for image in images)
    return TransferredFiles(files=packed), remote_images


def unpack_files(root: Path, transferred: TransferredFiles) -> None:
    for name, data in transferred.files.items():
        if not re.fullmatch(f"({_TRANSFERABLE_PATH})(/[^/]+)?", name):
            raise Invalid(f"{name} is not a file that a worker takes.")
        directory, _, file_name = name.rpartition("/")
        write_atomic(
            confine_path(root, ensure_local_directory(root, directory) / file_name),
            base64.b64decode(data),
        )


def resolve_image_paths(root: Path, images: Images) -> Images:
    return tuple(
        replace(image, path=str(confine_path(root, f".agentui/local/{image.path}")))
        for image in images
    )
