# Completion for agcon. In ~/.config/fish/config.fish:  agcon completion fish | source
function __agcon_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -l lines (command $program __complete --words $words[2..] "$word" 2>/dev/null </dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$word"
        case folders
            __fish_complete_directories "$word"
        case words
            string join \n -- $lines[2..]
    end
end
complete -c agcon -e
complete -c agcon -f -k -a '(__agcon_complete)'
