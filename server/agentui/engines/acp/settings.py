"""The model and effort of an ACP session, which agents save with it and restore on resume."""

from dataclasses import dataclass

from agentui.engines.errors import EngineError
from agentui.engines.process.jsonrpc import RpcAdapter, RpcError
from agentui.protocol.engine_info import ModelInfo
from agentui.system.jsonlines import Json


@dataclass
class SessionSettings:
    adapter: RpcAdapter
    session_id: str
    state: Json  # the result of `session/new` or of a resume, with later changes merged in

    @property
    def model(self) -> str | None:
        current_id: str | None = (self.state.get("models") or {}).get("currentModelId")
        return self._find_option("model").get("currentValue") or current_id

    @property
    def effort(self) -> str | None:
        return self._find_option("thought_level").get("currentValue") or None

    def list_models(self) -> list[ModelInfo]:
        if models := self.state.get("models"):
            return [_parse_model(model) for model in models["availableModels"]]
        choices = self._list_choices("model")
        return [ModelInfo(id=choice["value"], label=choice["name"]) for choice in choices]

    def list_efforts(self) -> list[str]:
        return [choice["value"] for choice in self._list_choices("thought_level")]

    async def set_model(self, model: str) -> None:
        try:
            if self._find_option("model"):
                await self._set_option("model", model)
            else:
                self.state |= await self.adapter.request(
                    "session/set_model", sessionId=self.session_id, modelId=model
                )
                self.state["models"] = (self.state.get("models") or {}) | {"currentModelId": model}
        except RpcError as error:
            message = (
                f"{self.adapter.program.command} cannot use the model {model}: {error.message}."
            )
            raise EngineError("failed", f"{message} `agentui engines` lists its models.") from error

    async def set_effort(self, effort: str) -> None:
        await self._set_option("thought_level", effort)

    async def _set_option(self, category: str, value: str) -> None:
        self.state |= await self.adapter.request(
            "session/set_config_option",
            sessionId=self.session_id,
            configId=self._find_option(category)["id"],
            value=value,
        )

    def _find_option(self, category: str) -> Json:
        options = self.state.get("configOptions") or []
        return next((option for option in options if option.get("category") == category), {})

    def _list_choices(self, category: str) -> list[Json]:
        """Flattens the option's groups, if it has any."""
        entries = self._find_option(category).get("options", [])
        return [choice for entry in entries for choice in entry.get("options", [entry])]


def _parse_model(model: Json) -> ModelInfo:
    efforts = [effort["value"] for effort in model.get("_meta", {}).get("reasoningEfforts", [])]
    return ModelInfo(id=model["modelId"], label=model["name"], efforts=efforts)
