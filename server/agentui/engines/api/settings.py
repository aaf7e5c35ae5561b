"""The providers and their settings. Precedence: environment, project `.env`, user `.env`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from agentui.engines.errors import EngineError
from agentui.project.trust.env_file import ENV_FILE, ROUTES, read_project_env
from agentui.system.state_directory import StateDirectory
from agentui.tools import redaction

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
DEFAULT_RETRIES = 5
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_URL_SUFFIXES = ("_URL", "_BASE", "_HOST")


@dataclass(frozen=True)
class Provider:
    name: str
    url: str
    url_variables: tuple[str, ...]
    model: str | None = None

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def model_variable(self) -> str:
        return f"{self.name.upper()}_MODEL"


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "https://api.openai.com/v1",
            ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
            "gpt-6.2-sol",
        ),
        Provider(
            "anthropic", "https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), "claude-sonnet-5-6"
        ),
        Provider("groq", "https://api.groq.com", ("GROQ_BASE_URL",), "openai/gpt-oss-120b"),
        Provider(
            "ollama",
            "http://127.0.0.1:11434/v1",
            ("OLLAMA_BASE_URL", "OLLAMA_API_BASE", "OLLAMA_HOST"),
        ),
    )
}


@dataclass(frozen=True, repr=False)  # repr would expose `key`
class Endpoint:
    provider: Provider
    url: str
    key: str
    model: str | None
    api: str | None = None  # OpenAI's `responses` or `chat`, if the user chose one

    @property
    def display_url(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_official(self) -> bool:
        return self.url == self.provider.url


class ProviderSettings:
    def __init__(
        self, environ: Mapping[str, str], root: Path | None = None, approved: bool = False
    ) -> None:
        configured_home = environ.get("AGENTUI_HOME")
        self.home = (
            Path(configured_home).expanduser().absolute()
            if configured_home
            else StateDirectory.locate().path
        )
        user = read_project_env(self.home / ENV_FILE)
        project = read_project_env(root / ENV_FILE) if root else {}
        environment = {name: value for name, value in environ.items() if value}
        environment_names = {name.upper() for name in environment}
        routes = {name: project[name] for name in ROUTES & project.keys() - environment_names}
        # Other variables in the project's file belong to the project and are ignored.
        unrestricted = {
            name: value
            for name, value in project.items()
            if name not in ROUTES and (redaction.is_secret(name) or name.endswith("_MODEL"))
        }
        self.withheld = set() if approved else set(routes)
        # The shell's key is most likely for the provider's official URL, not for the project's URL.
        redirected_prefixes = tuple(
            f"{name.split('_')[0]}_" for name in routes if approved and name.endswith(_URL_SUFFIXES)
        )
        project_key_names = {
            name
            for name in unrestricted
            if name.startswith(redirected_prefixes) and redaction.is_secret(name)
        }
        shell = {
            name: value for name, value in environment.items() if name not in project_key_names
        }
        self._layers = (shell, unrestricted | (routes if approved else {}), user)
        self._layer_names = (
            "the environment",
            f"the project's {ENV_FILE}",
            str(self.home / ENV_FILE),
        )
        self.values = {**user, **self._layers[1], **shell}
        self.secrets = redaction.list_secret_values(
            [*environment.items(), *project.items(), *user.items()]
        )
        self.command_environment = redaction.remove_secrets(environment)

    @property
    def retries(self) -> int:
        value = self.values.get("AGENTUI_API_RETRIES", str(DEFAULT_RETRIES))
        if not value.isdecimal():
            raise EngineError(
                "failed", f"AGENTUI_API_RETRIES must be a whole number, not {value!r}."
            )
        return int(value)

    def get_url(self, provider: Provider) -> str | None:
        """Return the base URL from the first of `provider.url_variables` that is set, or None."""
        for layer in self._layers:
            for name in filter(layer.get, provider.url_variables):
                return _normalize_base_url(provider, name, layer[name])
        return None

    def resolve_endpoint(self, provider: Provider, model: str | None) -> Endpoint:
        # Ignoring the withheld variables would send prompts to a host that the project did not
        # intend.
        if self.withheld & {*provider.url_variables, *_PROXY_VARIABLES}:
            raise EngineError(
                "logged_out", f"{provider.name} sent nothing. {self.unapproved_warning}"
            )
        url, key = self.get_url(provider), self.values.get(provider.key_variable, "").strip()
        if not (key or provider.name == "ollama" or (url and provider.name == "openai")):
            raise EngineError(
                "logged_out", f"{provider.name} has no key. {self.describe_key_source(provider)}"
            )
        if not (key.isascii() and key.isprintable()):
            raise EngineError(
                "logged_out", f"{provider.key_variable} has characters that no key has."
            )
        if (api := self.values.get("AGENTUI_OPENAI_API")) not in (None, "responses", "chat"):
            raise EngineError(
                "failed", f"AGENTUI_OPENAI_API is `responses` or `chat`, not {api!r}."
            )
        model = model or self.values.get(provider.model_variable) or provider.model
        return Endpoint(provider, url or provider.url, key or "none", model, api)

    def describe_key_source(self, provider: Provider) -> str:
        """Return advice that names where the provider's key is set, or where it can be set."""
        name = provider.key_variable
        for layer, layer_name in zip(self._layers, self._layer_names, strict=True):
            if layer.get(name, "").strip():
                return f"Check {name} in {layer_name}."
        return "Set {} in {}, {} or {}.".format(name, *self._layer_names)

    @property
    def unapproved_warning(self) -> str:
        return (
            f"The project's {ENV_FILE} sets {', '.join(sorted(self.withheld))}, and you have not "
            "approved the project's settings as they are now. Run `agentui trust`, or give the "
            "library `trust_project=True`."
        )


def _normalize_base_url(provider: Provider, variable: str, value: str) -> str:
    url = value.strip().rstrip("/")
    try:
        if provider.name == "ollama" and "://" not in url:  # as `ollama` itself parses it
            url = f"127.0.0.1{url}" if url.startswith(":") else url
            url = f"http://{url}" + ("" if urlsplit(f"//{url}").port else ":11434")
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise EngineError(
            "failed", f"{variable} must be a URL that begins with http:// or https://."
        )
    # Each SDK appends its own path suffix, which users often include in the URL.
    match provider.name:
        case "ollama":
            return url.replace("//0.0.0.0", "//127.0.0.1").removesuffix("/v1") + "/v1"
        case "groq":
            return url.removesuffix("/openai/v1")
        case "anthropic":
            return url.removesuffix("/v1")
    return url.removesuffix("/chat/completions")
