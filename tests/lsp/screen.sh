# shellcheck shell=bash
# Sourced by the scripts that drive a real editor on a real screen: a throw-away home, a repository with a fake
# agent, and a private tmux. RAMET_BIN names the server.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
binary=$(realpath "${RAMET_BIN:-$project/target/debug/ramet}")
home=$(cd "$(mktemp -d)" && pwd -P)
repo=$home/shop

# Runs a command with nothing of the caller's environment but PATH.
inside() {
    env -i HOME="$home" RAMET_HOME="$home/ramet" PATH="$home/bin:$PATH" TMPDIR="$home/tmp" SHELL=/bin/bash \
        LANG=C.UTF-8 TERM=xterm-256color GIT_CONFIG_NOSYSTEM=1 ${HELIX_RUNTIME:+"HELIX_RUNTIME=$HELIX_RUNTIME"} "$@"
}

screen() { inside tmux -S "$home/tmux" -f /dev/null -u "$@"; }

finish() {
    screen kill-server 2>/dev/null || true
    inside ramet stop --yes >/dev/null 2>&1 || true
    rm -rf "$home"
}
trap finish EXIT

fail() {
    echo "FAILED: $*" >&2
    screen capture-pane -p >&2 || true
    exit 1
}

# Runs a command until it succeeds. Only a failing test runs out of patience.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "$*"
        sleep 0.1
    done
}

shows() { [[ $(screen capture-pane -p) == *"$1"* ]]; }
lacks() { ! shows "$1"; }
expect() { eventually shows "$1"; }
press() { screen send-keys "$@"; }
enter() { press -l -- "$1" && press Enter; }
step() { echo "- $*"; }

mkdir -p "$home/bin" "$home/ramet" "$home/tmp" "$repo"
ln -s "$binary" "$home/bin/ramet"
printf '[user]\nname = Test\nemail = test@example.com\n' >"$home/.gitconfig"
printf '[agents.fake]\ncommand = ["%s"]\n' "$project/tests/support/fake-agent" >"$home/ramet/config.toml"
printf 'line %s\n' 1 2 3 4 5 6 7 8 9 >"$repo/cart.txt"
inside git -C "$repo" init --quiet --initial-branch main
inside git -C "$repo" add .
inside git -C "$repo" commit --quiet --message Start
