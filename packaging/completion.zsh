#compdef opcore operf opreport opview opannotate opexport opdiff opcontrol opimport oparchive opgprof ocount ophelp
# Completion for opcore's tools. They list their own flags.

local -a tool=($words[1]) specifications fields
local line name=${words[1]:t}

if [[ $name == opcore ]]; then
  if ((CURRENT == 2)); then
    specifications=(${(f)"$($tool --help | sed -n 's/^  \([a-z]*\)  *\(.*\) (o[a-z]*)$/\1:\2/p')"})
    _describe command specifications
    return
  fi
  tool+=($words[2])
  name=$words[2]
  shift words
  ((CURRENT--))
fi

for line in ${(f)"$($tool --describe=flags 2>/dev/null)"}; do
  fields=("${(@ps:\t:)line}")
  line="*$fields[1]"
  [[ -n $fields[2] && $fields[1] == --* ]] && line+="="
  line+="[${${fields[3]//\[/\\[}//\]/\\]}]"
  [[ -z $fields[2] ]] || line+=":${fields[2]//:/\\:}:_files"
  specifications+=($line)
done

case $name in
  operf | record | ocount | count) _arguments -S $specifications '(-):command:_command_names -e' '*::argument:_normal' ;;
  *) _arguments -S $specifications '*:file:_files' ;;
esac
