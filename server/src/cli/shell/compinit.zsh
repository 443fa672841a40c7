if (( ! $+functions[compdef] )); then
  autoload -Uz compinit && compinit -i
fi
