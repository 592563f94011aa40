# shellcheck shell=bash
# Completion for opcore's tools. They list their own flags.

_opcore() {
  local tool=("$1") word=$2
  if [[ ${1##*/} == opcore ]]; then
    if ((COMP_CWORD == 1)); then
      mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | sed -n 's/^  \([a-z]*\) .*(o[a-z]*)$/\1/p')" -- "$word")
      return
    fi
    tool+=("${COMP_WORDS[1]}")
  fi
  # Anything else is left to the shell, which offers files.
  COMPREPLY=()
  [[ $word == -* ]] || return 0
  mapfile -t COMPREPLY < <("${tool[@]}" --describe=flags 2>/dev/null | awk -v start="$word" 'index($1, start) == 1 { print $1 }')
}

complete -o default -F _opcore opcore operf opreport opview opannotate opexport opdiff opcontrol opimport \
  oparchive opgprof ocount ophelp
