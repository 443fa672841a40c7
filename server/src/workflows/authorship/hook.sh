#!/bin/sh
# Stands in for every git hook inside an agent's session: adds the attribution trailer, and runs the user's own hook.
name=${0##*/}

# The user's hooks are where git would look without ramet's setting, which is entry RAMET_HOOKS_ENTRY.
hooks=$(env "GIT_CONFIG_KEY_$RAMET_HOOKS_ENTRY=ramet.hooksPath" git rev-parse --git-path hooks) || exit

# A commit that a rebase or cherry-pick replays is somebody else's.
is_replayed() {
	git_dir=$(git rev-parse --git-dir)
	[ -e "$git_dir/CHERRY_PICK_HEAD" ] || [ -d "$git_dir/rebase-merge" ] || [ -d "$git_dir/rebase-apply" ]
}

# --no-verify skips commit-msg, so a message that is given up front gets the trailer earlier. One that is written in
# an editor gets it afterwards, unless it was left empty to abort.
case $name:${2-} in
prepare-commit-msg:message | prepare-commit-msg:merge | prepare-commit-msg:squash | commit-msg:)
	if [ -n "$(git stripspace --strip-comments <"$1")" ] && ! is_replayed; then
		git interpret-trailers --in-place --no-divider --if-exists addIfDifferent --trailer "$RAMET_TRAILER" "$1" || exit
	fi
	;;
esac

[ ! -x "$hooks/$name" ] || exec "$hooks/$name" "$@"
