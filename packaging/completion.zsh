#compdef lanestep
# Commands, options and their values come from lanestep's own --help.
local program=${~words[1]} commands command option choices
commands=(${(f)"$($program --help | sed -n 's/^  lanestep \([a-z]\+\) .*/\1/p')"})
(( CURRENT > 2 && ${commands[(Ie)$words[2]]} )) && command=$words[2]

option=$words[CURRENT-1]
[[ $PREFIX == --*=* ]] && option=${PREFIX%%=*} && compset -P 1 '*='
choices=($($program $command --help |
  awk -v option="$option" '$1 == option && gsub(/\|/, " ", $2) { print $2 }'))

if (( $#choices )); then
  compadd -a choices
elif [[ $PREFIX == -* ]]; then
  compadd -- ${(f)"$($program $command --help | awk '/^  --/ { print $1 }')"}
else
  (( CURRENT == 2 )) && compadd -a commands
  _files
fi
