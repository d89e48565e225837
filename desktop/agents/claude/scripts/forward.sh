# Passes a hook's event to Sayso's mod, and prints the mod's reply. mod/forwarding.ts describes the files.
# With the argument "wait", it waits for that reply.
umask 077
file="$CLAUDE_PLUGIN_DATA/$CLAUDE_PID/$$"
{ cat > "$file.new" && mv "$file.new" "$file.event"; } 2> /dev/null || exit 0
[ "$1" = wait ] || exit 0

trap 'rm -f "$file".*' EXIT
trap 'exit 0' HUP INT TERM
trap : WINCH
rounds=0
while [ -e "$file.event" ] || [ -e "$file.open" ]; do
  # Leave the prompt to Claude Code if the mod never takes the event.
  [ -e "$file.event" ] && [ $((rounds += 1)) -gt 10 ] && exit 0
  # Git Bash gives 1 as the id of a Windows parent.
  [ "$PPID" = 1 ] || kill -0 "$PPID" 2> /dev/null || exit 0
  sleep 0.5 > /dev/null 2>&1 &
  wait $!
done
cat "$file.reply" 2> /dev/null
exit 0
