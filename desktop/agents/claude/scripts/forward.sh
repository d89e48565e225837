# Passes a hook's event to Sayso's mod, and prints the mod's reply. mod/forwarding.ts describes the files.
# The hook's shell sources this, with $waits set to whether the event takes a reply. It always ends that shell.
umask 077
file="$CLAUDE_PLUGIN_DATA/$CLAUDE_PID/$$"
{ cat > "$file.json" && true > "$file.event"; } 2> /dev/null || exit 0
[ "$waits" = true ] || exit 0

trap 'rm -f "$file".*' EXIT
trap 'exit 0' HUP INT TERM
trap 'woken=yes' WINCH
rounds=0 woken=
while [ -e "$file.event" ] || [ -e "$file.open" ]; do
  # Leave the prompt to Claude Code if the mod never takes the event.
  [ -e "$file.event" ] && [ $((rounds += 1)) -gt 10 ] && exit 0
  # Git Bash gives 1 as the id of a Windows parent.
  [ "$PPID" = 1 ] || kill -0 "$PPID" 2> /dev/null || exit 0
  sleep 0.5 > /dev/null 2>&1 &
  [ "$woken" ] || wait $!
  woken=
done
cat "$file.reply" 2> /dev/null
exit 0
