#!/bin/sh
# Stands in for gpg while ramet signs a commit. A pinentry with a window of its own asks as usual. One that needs
# a terminal would wait where nobody looks, so it gets none, and the passphrase is asked for through askpass.
case " $* " in *" -bsau "*) ;; *) exec "$RAMET_GPG" "$@" ;; esac
# Given /dev/null itself, pinentry waits for ever.
export GPG_TTY=/dev/null/none
payload=$(cat && echo .)
sign() { printf %s "${payload%.}" | "$RAMET_GPG" "$@"; }

{ said=$(sign "$@" 2>&1 >&3); code=$?; } 3>&1
cancelled=83886179 no_pinentry=67108949
case $code:$said in
  0:* | *"FAILURE sign $cancelled"*) ;;
  *PINENTRY_LAUNCHED*" curses "* | *PINENTRY_LAUNCHED*" tty "* | *PINENTRY_LAUNCHED*":curses "* | *"FAILURE sign $no_pinentry"*)
    passphrase=$("$GIT_ASKPASS" "Passphrase for the GPG key that signs your commits: ") || {
      echo "no passphrase was given" >&2
      exit 1
    }
    printf '%s\n' "$passphrase" | sign --batch --pinentry-mode loopback --passphrase-fd 4 "$@" 4<&0
    exit
    ;;
esac
printf '%s\n' "$said" >&2
exit "$code"
