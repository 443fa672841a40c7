# shellcheck shell=bash
# A program cannot move its shell, so ramet leaves the folder to go to in a file.
function ramet {
  local file folder='' code=0
  file=$(command mktemp) || return
  command PROGRAM --cd-file "$file" "$@" || code=$?
  IFS= read -r -d '' folder <"$file" || true
  command rm -f -- "$file"
  if [[ -n $folder ]]; then
    builtin cd -- "$folder" || return
  fi
  return "$code"
}
