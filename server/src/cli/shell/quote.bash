# shellcheck shell=bash
# bash puts a completion on the line as it is, and a branch may be called `a;b` or `$(c)`.
_ramet_complete() {
  local index quoted
  _clap_complete_ramet "$@"
  for index in "${!COMPREPLY[@]}"; do
    printf -v quoted %q "${COMPREPLY[index]}"
    COMPREPLY[index]=${quoted/#\\~/\~}
  done
}
complete -o nospace -o bashdefault -F _ramet_complete ramet
