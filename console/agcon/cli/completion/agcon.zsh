#compdef agcon
# Completion for agcon. In ~/.zshrc, after compinit:  eval "$(agcon completion zsh)"
_agcon() {
    local -a lines choices
    local line program=${(Q)words[1]}
    [[ $program == \~/* ]] && program=$HOME/${program#\~/}
    lines=("${(@f)$(command "$program" __complete --words "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null </dev/null)}")
    case $lines[1] in
        files) compset -P '--[a-z-]##='; _files ;;
        folders) compset -P '--[a-z-]##='; _files -/ ;;
        words)
            for line in "${(@)lines[2,-1]}"; do
                choices+=("${${line%%$'\t'*}//:/\\:}:${${line#*$'\t'}//\\/\\\\}")
            done
            _describe -V agcon choices
            ;;
    esac
}
if [[ $funcstack[1] == _agcon ]]; then
    _agcon "$@"
else
    compdef _agcon agcon
fi
