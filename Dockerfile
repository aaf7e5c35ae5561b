# DEPLOY.md says how to run it. The server listens only on loopback, so it needs `--network host`.
FROM node:26-trixie-slim AS node

FROM python:3.15-slim-trixie

# libatomic1 is for Node, and tini collects the processes that agents' tools leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git libatomic1 openssh-client procps ripgrep tini \
    && rm -rf /var/lib/apt/lists/*

COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
ARG CLIS="@anthropic-ai/claude-code @openai/codex"
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && npm install --global --allow-scripts="$(echo $CLIS | tr ' ' ,)" $CLIS \
    && npm cache clean --force

# In an environment of its own, so that `python` and `pip` are the projects' to use.
RUN --mount=target=/source \
    python -m venv /opt/agentui \
    && /opt/agentui/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        '/source[api,hosts,otlp]' \
    && ln -s /opt/agentui/bin/agentui /usr/local/bin/

# Give it the id of whoever owns the projects that you mount.
ARG UID=1000
RUN useradd --create-home --uid "$UID" --shell /bin/bash agent
USER agent
WORKDIR /home/agent
ENV AGENTUI_HOME=/home/agent/state
VOLUME /home/agent

ENTRYPOINT ["tini", "--", "agentui"]
CMD ["serve", "--no-browser", "--no-link"]
