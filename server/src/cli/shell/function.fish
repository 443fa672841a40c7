# A program cannot move its shell, so ramet leaves the folder to go to in a file.
function ramet
    set -l file (command mktemp); or return
    command PROGRAM --cd-file $file $argv
    set -l code $status
    read -lz folder <$file
    command rm -f -- $file
    if test -n "$folder"
        cd $folder; or return
    end
    return $code
end
