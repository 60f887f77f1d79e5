# Completion for agcon. In ~/.bashrc:  eval "$(agcon completion bash)"
_agcon() {
    local kind line word=$2 lines=() program=$1
    [[ $program == \~/* ]] && program=$HOME/${program#\~/}
    {
        IFS= read -r kind
        while IFS= read -r line; do lines+=("$line"); done
    } < <(command "$program" __complete --line "${COMP_LINE:0:COMP_POINT}" "$word" 2>/dev/null </dev/null)
    COMPREPLY=()
    case $kind in
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
        words)
            for line in "${lines[@]}"; do
                # A description is outside text. It is only added where bash lists and cannot insert.
                if [[ ${#lines[@]} -gt 1 && $COMP_TYPE == 63 && $line == *$'\t'?* ]]; then
                    printf -v line '%-12s  %s' "${line%%$'\t'*}" "${line#*$'\t'}"
                else
                    line=${line%%$'\t'*}
                fi
                COMPREPLY+=("$line")
            done
            compopt -o nosort 2>/dev/null
            ;;
    esac
    return 0
}
complete -F _agcon agcon
