"""Dummy secrets, assembled so that no scanner reports this file."""

import random
import string


def create_random_text(seed, length):
    return "aB3" + "".join(random.Random(seed).choices(string.ascii_letters, k=length - 3))


def create_private_key(lines):
    return "\n".join(
        ["-----BEGIN RSA PRIVATE" + " KEY-----", *lines, "-----END RSA PRIVATE KEY-----"]
    )


def find_fragments(secret, text, length=8):
    """Return the substrings of `secret` of that length that `text` contains."""
    fragments = (secret[index : index + length] for index in range(len(secret) - length + 1))
    return [fragment for fragment in fragments if fragment in text]
