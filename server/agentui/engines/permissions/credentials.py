"""Identify credential files by name."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PurePath

from agentui.engines.permissions.paths import resolve_paths

# Each glob matches at any depth, as if it began with `**/`, and ignores letter case.
CREDENTIAL_GLOBS = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".dev.vars.*"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/**", ".gnupg/**"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf"),
    *(".htpasswd", ".vault-token", ".s3cfg", ".boto", ".dockercfg", ".docker/config.json"),
    *(".aws/**", ".azure/**", ".config/gcloud/**", ".config/gh/hosts.yml"),
    *(".kube/config", "kubeconfig", "*.kubeconfig", ".gem/credentials", ".cargo/credentials*"),
    *("credentials.json", ".credentials.json", "*_credentials.json", "client_secret*.json"),
    *("service-account*.json", "service_account*.json", "serviceAccountKey.json"),
    *("secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", ".secrets"),
    *("*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.backup", ".terraformrc"),
    *(".codex/auth.json", ".gemini/oauth_creds.json"),
)
# Templates and public keys, which match a glob above and hold no credential.
CREDENTIAL_EXCEPTIONS = (
    *("*.example", "*.sample", "*.template", "*.tmpl", "*.dist", "*.defaults", "*.schema"),
    *("*.example.*", "*.sample.*", "*.template.*", "example.*", "sample.*", "template.*"),
    *(".env-example", ".env-sample", ".env_example", ".env_sample", "*.pub", "*.d.ts"),
)


def is_credential_file(path: PurePath | str) -> bool:
    """Decide by name alone. The file need not exist, and symlinks are not followed."""
    text = str(path).casefold()
    name = text.rpartition("/")[2]
    name_pattern, path_pattern, exception_pattern = _compile_patterns()
    is_listed = name_pattern.match(name) or path_pattern.search(f"/{text}")
    return bool(is_listed) and not exception_pattern.match(name)


def names_credential_file(cwd: Path, paths: Sequence[str]) -> bool:
    """Whether any of `paths` is a credential file, as written or after following symlinks."""
    resolved = [path for path in resolve_paths(cwd, paths) if not path.is_dir()]
    written = [path for path in paths if not (cwd / path).is_dir()]  # `.env/` is a virtualenv
    return any(map(is_credential_file, [*written, *map(str, resolved)]))


@cache
def _compile_patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    """Names are matched apart from paths, which is several times faster in a directory scan."""

    def translate_globs(globs: Iterable[str]) -> str:
        return "|".join(fnmatch.translate(glob.casefold()) for glob in globs)

    return (
        re.compile(translate_globs(glob for glob in CREDENTIAL_GLOBS if "/" not in glob)),
        re.compile(f"/(?:{translate_globs(glob for glob in CREDENTIAL_GLOBS if '/' in glob)})"),
        re.compile(translate_globs(CREDENTIAL_EXCEPTIONS)),
    )
