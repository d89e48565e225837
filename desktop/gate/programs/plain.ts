import { names } from "./table.ts";

/** Variables that may be set before a command, with the values that they may have. None changes what runs. */
export const harmlessVariables =
  names(`CI NO_COLOR FORCE_COLOR CLICOLOR TERM COLUMNS LANG LC_ALL TZ DEBUG VERBOSE NODE_ENV
  RAILS_ENV MIX_ENV RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE CGO_ENABLED GOOS
  GOARCH`);
export const harmlessValue = /^[\w.,:*=+-]*$/;
export const harmlessAssignments = names("PAGER=cat GIT_PAGER=cat GIT_EDITOR=true GIT_TERMINAL_PROMPT=0");

/** Before a program, one of these changes which program runs, or what the gate would have to read its words as. */
const redirecting = String.raw`PATH|HOME|CDPATH|IFS|SHELL|SHELLOPTS|ENV|PS\d|PROMPT\w*|EDITOR|VISUAL|PAGER|STTY|ARGV0
  |POSIXLY_CORRECT|(LD|DYLD|GIT|GH|GITLAB|GLAB|BASH|XDG|RIPGREP|SAYSO)_\w+`;
export const redirectingVariables = new RegExp(`^(${redirecting.replace(/\s/g, "")})$`);

/** Those that bash or zsh gives a meaning, and those that are often exported already and change what programs do. */
const special = String.raw`${redirecting}|_|[A-Z]*PATH|MODULE_PATH|(OLD)?PWD|TMP(DIR|PREFIX|SUFFIX)|E?[UG]ID|USER(NAME)?|LOGNAME
  |(BASH|ZSH|ZLE|COMP_|HIST|OPT(ARG|IND|ERR)|MAIL|EPOCH|READLINE|TERM|LC_|FUNC|TRY_BLOCK|R?PROMPT|RPS|TTY|WATCH)\w*
  |S?RANDOM|SECONDS|LINENO|PPID|SHLVL|GROUPS|DIRSTACK\w*|PIPESTATUS|(EXEC|GLOB|F)IGNORE|GLOBSORT|TIME(FMT|FORMAT)|TMOUT
  |COLUMNS|LINES|LANG|HOST(NAME|TYPE|FILE)?|(OS|MACH|CPU)TYPE|VENDOR|ZDOTDIR|(READ)?NULLCMD|ARGC|ERRNO|PSVAR|SPROMPT
  |SAVEHIST|KEY(TIMEOUT|BOARD_HACK)|LISTMAX|LOGCHECK|WORDCHARS|PERIOD|REPORT(TIME|MEMORY)|BAUD|FCEDIT|BROWSER|CC|CXX
  |(NODE|NPM|npm|YARN|PNPM|BUN|DENO|PIP|UV|CARGO|RUSTUP|GEM|BUNDLE|JAVA|JDK|MAVEN|GRADLE|DOTNET|DOCKER|AWS|SSH|SSL|CURL
    |CLAUDE|ANTHROPIC|CODEX|OPENAI|OPENCODE|GEMINI|CONDA|VIRTUAL|zsh|zle)_\w+|(PYTHON|PERL|RUBY|RUST|KUBE|LESS)\w*
  |GO(ROOT|BIN|ENV|PROXY|TOOLCHAIN)|\w*(FLAGS|_OPTS|_OPTIONS|_PROXY|_proxy)|DATABASE_URL|PG[A-Z]+
  |(cd|f|man|mail|module_)?path|(pipe)?status|argv|fignore|psvar|prompt|watch|signals|hist(chars|ory\w*)|options|commands
  |(dis_)?([gs]?aliases|builtins|functions\w*|reswords|patchars)|modules|parameters|func(\w*trace|stack)|job(dirs|states|texts)
  |(named|user)dirs|usergroups|dirstack|keymaps|widgets|term(cap|info)`;
export const specialVariables = new RegExp(`^(${special.replace(/\s/g, "")})$`);

/** With one of these set, a command can run something that its words do not name. */
export const commandVariables = /^(GIT_CONFIG\w*|BASH_ENV|ENV|PS4|PROMPT_COMMAND)$/;
/** The value of one of these is a command. */
export const scriptVariables = /^(GIT_\w*(COMMAND|EDITOR|PAGER|DIFF)|EDITOR|VISUAL|PAGER)$/;

/** Git settings that `-c` may give without naming a program. */
export const harmlessGitSetting =
  /^((user\.(name|email)|color\.\w+|advice\.\w+|core\.(quotepath|autocrlf)|init\.defaultbranch)=|core\.pager=cat$|core\.editor=true$)/i;

/** Git settings that `git config` may write. Any other may name a program, or a place to take one from. */
export const harmlessGitKey =
  /^(user\.(name|email|signingkey)|(color|advice|status|log)\.[\w.]+|core\.(quotepath|autocrlf|eol|filemode|ignorecase|longpaths)|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune|rebase\.auto\w+|merge\.(ff|conflictstyle)|rerere\.enabled|(commit|tag)\.gpgsign|branch\..+\.(merge|rebase))$/i;

/** Calls whose words do not say all that they do, by reason. Each is a pattern: see `patternFrom`. */
export const notPlain: Record<string, string[]> = {
  "changes the shell itself": [
    "export|declare|typeset|local|readonly|unset|let|read|readarray|mapfile|getopts|shopt|setopt|unsetopt|emulate",
    "unalias|enable|hash|bind|complete|compgen|fc|history|autoload|zmodload|pushd|popd|umask|ulimit|jobs|coproc",
    "break|continue|return|integer|float|private|vared|getln|zparseopts|zstyle|zformat|zregexparse|sysread|strftime",
    "printf -v",
    "print -v",
    "printf *%n*",
    "test -v|-R",
    "wait -p",
    "set -A|-a|-k|-f|-P|-B|-H|--|+*",
    "set ~allexport|keyword|noglob|physical|posix",
  ],
  "runs inline code": [
    "deno eval|repl",
    "node|tsx --import|--loader|--experimental-loader=data:*",
    "timeit|pdb",
    "rails runner|r",
    "artisan tinker",
    "manage.py|django-admin shell",
    "mix run|eval -e|--eval",
    "cmd|wsl|at|batch|ed|ex",
    "vi|vim|nvim -c|--cmd|-S|+*",
    "emacs --eval|--batch",
    "r -e",
    "gdb|lldb -e|-o|--eval-command|--batch",
    "make -E|--eval",
    "make ~SHELL=*|*$(*",
    "sqlite3 ~.sh*|.sy*|.load*|.once*|.output*",
    "psql -c|--command=*\\!*",
  ],
  "runs whatever it is given as input": [
    "make|just|awk|sed -f|--file|--makefile|--justfile=-|*/stdin|*/fd/*",
    "irb|pry|jshell|ghci|iex|erl",
    "python -m=code|asyncio",
    "rails console|c|dbconsole|db",
    "deno run ~-|*/stdin",
    "deno ; !--version|--help|-V",
    "bun repl",
  ],
  "names another program to run": [
    "cmake -E",
    "git --exec-path|--config-env|--upload-pack|--receive-pack|--open-files-in-pager",
    "git push|archive --exec",
    "git clone -u|--config|--template",
    "git init --template",
    "git grep -O",
    "git ~ext::*",
    "rg --pre|--hostname-bin",
    "sort --compress-program",
    "tar -I|--to-command|--use-compress-program|--checkpoint-action|--rsh-command",
    "zip --unzip-command",
    "rsync -e|--rsh|--rsync-path",
    "scp|sftp -S",
    "scp|sftp -o=*Command*",
    "man -P|--pager",
    "npm|pnpm|yarn|npx --script-shell|--node-options|--userconfig",
    "npm explore",
    "go -exec|-toolexec|-vettool",
    "cargo --config",
  ],
  "writes a file that an option names": [
    "git diff|log|show|rev-list|shortlog|blame|stash|reflog --output",
    "sort|tree -o|--output",
    "find -fprint|-fprint0|-fprintf|-fls",
  ],
};

/** Patterns for the programs that take their input as data. To any other program, text that a command spells out may be code. */
export const takeData = [
  "cat|tee|head|tail|wc|sort|uniq|cut|tr|nl|tac|rev|column|paste|fold|fmt|diff|cmp|comm|grep|rg|jq|yq|json.tool",
  "sed|awk !-f|--file",
  "base64|xxd|od|md5sum|sha1sum|sha256sum|shasum|bc|pbcopy|xclip|wl-copy|prettier|curl|gh|glab",
  "git commit|tag|notes|hash-object|check-ignore|interpret-trailers",
];

/** Patterns for the calls that use the network. In `auto` mode they ask, as does any command that has a URL. */
export const networkClients = [
  "curl|wget|http|https|httpie|xh|aria2c|fetch|lynx|links|w3m|grpcurl|websocat|wscat|yt-dlp|ab|wrk|hey",
  "ssh|scp|sftp|mosh|ssh-copy-id|ssh-keyscan|ftp|lftp|tftp|telnet|nc|ncat|netcat|socat|smbclient|rclone",
  "nslookup|dig|host|drill|delv|resolvectl|ping|ping6|traceroute|tracepath|mtr|whois|nmap|finger",
  "mail|mailx|sendmail|mutt|ngrok|cloudflared|tailscale",
  "gh|glab|aws|gcloud|gsutil|az|doctl|kubectl|oc|heroku|fly|flyctl|vercel|netlify|firebase",
  "psql|mysql|mariadb|mongo|mongosh|redis-cli|pg_dump|mysqldump",
  "rsync ~*:*",
  "getent hosts|ahosts*",
  "openssl s_client|s_server",
  "http.server|smtplib|ftplib|telnetlib",
  "git clone|ls-remote|send-email",
  "git fetch|pull ~*:*",
];

export const folderChangers = names("cd pushd popd chdir");

export const downloaders = names("curl wget fetch http https xh aria2c nc ncat iwr irm invoke-webrequest");

/** These get no family, since it would allow all commands or all edits. */
export const familyless =
  names(`sed awk yq tee dd patch cp mv ln install rsync rm unlink rimraf cd java cmake nvm volta fnm
  sqlite3 duckdb r scala kotlin swipl`);

/** A regular expression up to a delimiter. Seds disagree about a delimiter inside brackets, so none may be there. */
function expression(delimiter: string): string {
  const opening = String.raw`\[(?:\^\]|\]|\^(?!\])|(?![\^\]]))`;
  const brackets = String.raw`${opening}(?:\[:[a-z]+:\]|(?!${delimiter}|\[[.:=])[^\]\n])*\]`;
  return String.raw`(?:\\.|${brackets}|(?!${delimiter})[^\\[\n])*${delimiter}`;
}

const address = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${expression("/")}I?)`;
const substitution = String.raw`[sy]([/|#,:@!%~_=+])${expression("\\1")}(?:\\[^]|(?!\1)[^\\\n])*\1[gpiImM\d]*`;
const addedText = String.raw`[aic](?:\\[^]|[^\\\n])*(?=\n|$)`;
const action = String.raw`(?:${substitution}|[pPdDnNgGhHxz=]|[qQl]\d*|[:bt] ?\w*)(?= *(?:[;}\n]|$))`;

/** One command of sed that only edits the stream. `e`, `r` and `w` are not among them, as commands or as flags. */
const sedCommand = new RegExp(
  String.raw`[\s;}]+|(?:${address}(?:, ?${address})? *)?(?:! *)?(?:\{|${action}|${addedText})`,
  "gy",
);

/** The first operand of these is a small program. Each test says that it can neither run a command nor open a file. */
export const smallLanguages = new Map<string, (code: string) => boolean>([
  ["awk", (code) => !/system|getline|ENVIRON|ARGV|@|(?<!\|)\|(?!\|)|print.*>/s.test(code)],
  ["sed", (code) => code.replace(sedCommand, "") === ""],
]);
