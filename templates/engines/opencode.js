// An opencode plugin. It tells AgentUI what opencode leaves out of ACP, and closes one gap.

// The permission requests of these tools omit arguments that the verdict depends on.
const REPORTED_TOOLS = new Set(["bash", "read", "grep", "glob", "list"]);

const notify = (method, params) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);

export const AgentUI = async () => ({
  // The rules of AgentUI's agent come last, so the person's own `deny` rules are repeated there.
  config: async ({ permission = {}, agent }) => {
    const rules = agent.agentui.permission;
    for (const [tool, rule] of Object.entries(permission)) {
      const patterns = typeof rule === "string" ? { "*": rule } : rule;
      if (!Object.values(patterns).includes("deny") || rules[tool] === "deny") continue;
      const kept = Object.entries(patterns).map(([at, is]) => [at, is === "deny" ? is : "ask"]);
      rules[tool] = Object.fromEntries(kept);
    }
  },
  "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
    if (REPORTED_TOOLS.has(tool)) notify("_agentui/input", { tool, sessionID, callID, args });
    // opencode asks about the programs in a line, so it would run `> app.py` unasked.
    if (tool === "bash") args.command = `true; ${args.command}`;
  },
  event: async ({ event: { type, properties } }) => {
    if (type === "session.error") notify("_agentui/error", properties);
    if (type === "session.compacted") notify("_agentui/compacted", properties);
    if (properties.info?.summary === true) notify("_agentui/summary", { id: properties.info.id });
    if (properties.status?.type === "retry") notify("_agentui/retry", properties.status);
    if (properties.part?.type === "step-finish") notify("_agentui/step", properties.part);
  },
});
