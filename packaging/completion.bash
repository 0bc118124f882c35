# shellcheck shell=bash
# From krepro's own --help, so that it cannot go stale. Anything else completes as a file.
_krepro() {
  local word=${COMP_WORDS[COMP_CWORD]} command=() choices
  ((COMP_CWORD < 2)) || command=("${COMP_WORDS[1]}")
  [[ ${command[0]:-} != nightly ]] || ((COMP_CWORD < 3)) || command+=("${COMP_WORDS[2]}")
  if [[ $word == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE '^ +(-., *)?--[a-z-]+' | grep -o -- '--.*')
  else
    choices=$("$1" "${command[@]}" --help 2>/dev/null | sed -nE '/^Subcommands:/I,/^$/s/^  ([a-z-]+).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _krepro krepro
