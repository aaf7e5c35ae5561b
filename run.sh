#!/usr/bin/env bash
# Installs what it needs into this folder, then runs. Keep it working in macOS's bash 3.2.
set -eo pipefail

usage() {
  cat <<'END'
./run.sh [--port N] [--registry FILE] [--no-browser]   start AgentUI
./run.sh test                  run the linters, the type checkers and every test
./run.sh test PYTEST_ARGS...   run only pytest, with those arguments
./run.sh bench [NAME...]       run the benchmarks
./run.sh types                 regenerate static/api/schema.d.ts from the OpenAPI document
./run.sh pin [--upgrade]       bring constraints.txt in line with pyproject.toml

PYTHON=/path/to/python chooses the Python that .venv is made from.
END
}

ROOT=$(cd "$(dirname "$0")" && pwd -P)
VENV=$ROOT/.venv
BIN=$VENV/bin

say() { printf '%s\n' "$@" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# Runs the command unless it has succeeded since those files last changed.
when_changed() { # STAMP "FILES" COMMAND...
  local stamp=$1 sum
  # shellcheck disable=SC2086
  sum=$(cd "$ROOT" && cksum $2)
  shift 2
  if [ "$(cat "$stamp" 2>/dev/null)" != "$sum" ]; then
    (cd "$ROOT" && "$@") && printf '%s\n' "$sum" >"$stamp"
  fi
}

# Python

new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' >/dev/null 2>&1; }

find_python() {
  local name without_venv
  if [ -n "$PYTHON" ]; then
    new_enough "$PYTHON" || die "PYTHON=$PYTHON is not Python 3.15 or newer."
    set -- "$PYTHON"
  else
    set -- python3 python3.{15,16,17} python /opt/homebrew/bin/python3 \
      "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3 \
      "$HOME"/.local/share/uv/python/cpython-3.*/bin/python3
  fi
  for name; do
    new_enough "$name" || continue
    if "$name" -c 'import ensurepip, venv' 2>/dev/null; then
      echo "$name"
      return
    fi
    without_venv=$name
  done
  [ -z "$without_venv" ] || die "$without_venv cannot make a virtual environment." \
    "On Debian or Ubuntu: sudo apt install python3.15-venv"
  die "AgentUI needs Python 3.15 or newer, and none was found. Install one and run this again:" \
    "  macOS:            brew install python@3.15" \
    "  Fedora:           sudo dnf install python3.15" \
    "  Anywhere:         uv python install 3.15" \
    "Or name one: PYTHON=/path/to/python3.15 ./run.sh"
}

# A virtual environment is of no use when its Python is removed or too old, or its folder is moved.
make_venv() {
  local python
  if new_enough "$BIN/python" && [ -x "$BIN/pip" ] &&
    [ "$(cat "$VENV/.place" 2>/dev/null || echo "$ROOT")" = "$ROOT" ]; then
    return
  fi
  python=$(find_python)
  say "Making .venv with $("$python" --version)."
  "$python" -m venv --clear "$VENV"
  echo "$ROOT" >"$VENV/.place"
}

pip_install() { "$BIN/python" -m pip install --quiet --disable-pip-version-check "$@"; }

install_product() {
  say "Installing AgentUI's libraries into .venv. The first time, this can take a minute or two."
  pip_install --constraint constraints.txt --editable '.[api]'
}

install_checkers() {
  say "Installing AgentUI's libraries and the test tools into .venv."
  pip_install --constraint constraints.txt --editable '.[api,hosts,otlp]' --group dev
}

install_with() { # FUNCTION
  when_changed "$VENV/.$1" "pyproject.toml constraints.txt" "$1" ||
    die "The install failed: pip says why above. Run this again to retry."
}

# The programs that tests drive. Without one, its tests are skipped, or fail under CI.

# A name in tests/support/tools.py, and the Debian package that holds it.
SYSTEM_PROGRAMS="
chromium         chromium
git              git
openssl          openssl
redis-server     redis-server
rg               ripgrep
ssh              openssh-client
sshd             openssh-server
systemd-analyze  systemd
"

has_program() { "$BIN/python" -m tests.support.tools "$1" >/dev/null; }

install_system_programs() {
  local missing name package packages=
  # shellcheck disable=SC2046
  missing=$("$BIN/python" -m tests.support.tools $(cut -d' ' -f1 <<<"$SYSTEM_PROGRAMS")) && return
  while read -r name package; do
    if [ -n "$name" ] && grep -qxF -- "$name" <<<"$missing"; then packages="$packages $package"; fi
  done <<<"$SYSTEM_PROGRAMS"
  if have apt-get && [ "$(id -u)" = 0 ]; then
    say "Installing$packages."
    # shellcheck disable=SC2086
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq -y --no-install-recommends $packages >/dev/null && return
  fi
  say "Some tests need programs that are missing. On Debian or Ubuntu:" \
    "  sudo apt-get install --no-install-recommends$packages"
}

npm_install() {
  npm install --no-save --no-audit --no-fund &&
    npm rebuild --ignore-scripts=false @anthropic-ai/claude-code
}

install_node_tools() {
  have npm ||
    { say "Node.js 26 was not found. Install it to test the real CLIs and lint the page."; return; }
  when_changed node_modules/.installed "package.json package-lock.json" \
    npm_install || say "npm could not install the pinned tools."
}

# For a system with no package of it. Ubuntu's is only a pointer to a snap.
install_chromium() {
  has_program chromium && return
  say "Installing Playwright's Chromium."
  PLAYWRIGHT_BROWSERS_PATH=$VENV/browsers "$BIN/playwright" install --no-shell chromium &&
    has_program chromium && return
  say "Chromium could not be installed. Install it or Chrome to test the page."
}

install_for_development() {
  cd "$ROOT"
  make_venv
  install_with install_checkers
  install_node_tools
  install_system_programs
  install_chromium
}

# Checks

step() {
  say "" "== ${*#"$BIN/"}"
  "$@" || failed="$failed"$'\n'"  ${*#"$BIN/"}"
}

node_step() {
  if [ -x "$1" ] || [ -n "$CI" ]; then step "$@"; else say "" "== Skipped, not installed: $*"; fi
}

check_everything() {
  failed=
  step "$BIN/ruff" check
  step "$BIN/ruff" format --check
  step "$BIN/mypy"
  step "$BIN/lint-imports"
  node_step node_modules/.bin/biome ci --error-on-warnings
  node_step node_modules/.bin/tsc
  # The tests that install packages run apart, since all the others have no network.
  step "$BIN/pytest" -n 3 --online tests/test_install.py
  step "$BIN/pytest" -n 3 --dist worksteal
  [ -z "$failed" ] || die "" "Failed:$failed"
}

case $1 in
  -h | --help | help)
    usage
    ;;
  test)
    shift
    install_for_development
    if [ $# = 0 ]; then check_everything; else exec "$BIN/pytest" "$@"; fi
    ;;
  bench)
    shift
    install_for_development
    exec "$BIN/python" -m benchmarks "$@"
    ;;
  types)
    cd "$ROOT"
    make_venv
    install_with install_checkers
    exec "$BIN/python" -m tests.support.api_types
    ;;
  pin)
    shift
    cd "$ROOT"
    make_venv
    pip_install uv
    "$BIN/uv" pip compile pyproject.toml --group dev --all-extras --universal --quiet \
      --python-version 3.15 --no-header --no-annotate --output-file constraints.txt "$@"
    ;;
  "" | -*)
    make_venv
    install_with install_product
    exec "$BIN/agentui" serve "$@"
    ;;
  *)
    usage >&2
    die "" "There is no \"$1\" here. AgentUI's other commands are in .venv/bin/agentui."
    ;;
esac
