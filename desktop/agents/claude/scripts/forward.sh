# Passes a hook's event to Sayso's mod, and prints the mod's reply. mod/forwarding.ts describes the files.
# The hook's shell sources this, with $kind set to "request" or "announcement". It always ends that shell.
umask 077
file="$CLAUDE_PLUGIN_DATA/$CLAUDE_PID/$$"
# An earlier hook with the same pid may have been killed before it took its reply.
[ ! -e "$file.reply" ] || rm -f "$file".*
{ cat > "$file.json" && true > "$file.$kind"; } 2> /dev/null || exit 0
[ "$kind" = request ] || exit 0

trap 'rm -f "$file".*' EXIT
trap 'exit 0' HUP INT TERM
trap 'woken=yes' WINCH
rounds=0 woken=
# A reply is whole once its line has ended.
until { IFS= read -r reply < "$file.reply"; } 2> /dev/null; do
  # Leave the prompt to Claude Code if the mod has been unloaded, or never takes the request.
  [ -e "$file.request" ] || exit 0
  [ -e "$file.taken" ] || [ $((rounds += 1)) -le 16 ] || exit 0
  # Git Bash gives 1 as the id of a Windows parent.
  [ "$PPID" = 1 ] || kill -0 "$PPID" 2> /dev/null || exit 0
  sleep 0.5 > /dev/null 2>&1 &
  [ "$woken" ] || wait $!
  woken=
done
printf %s "$reply"
exit 0
