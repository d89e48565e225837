import { Argument, type Command, Option } from "commander";
import { SaysoError } from "../../client/error.ts";
import { oneOf, withExamples } from "../usage.ts";

const actions = ["allow", "ask", "deny"] as const;

function withTarget(command: Command): Command {
  return command
    .option("--command <prefix>", "the first words of a command, in quotes")
    .addOption(
      new Option("--tool <name>", "a tool's name; mcp__SERVER__* matches all of a server's tools").conflicts("command"),
    )
    .option("--project [folder]", "only for the project of this folder (default: the current one)");
}

export function define(command: Command): void {
  const load = (): Promise<typeof import("../rules.ts")> => import("../rules.ts");
  command
    .summary("list, add and remove Allow, Ask and Deny rules")
    .description(
      "Lists the rules in config.json, and the permanent grants. Deny wins over Ask, and Ask wins over Allow.",
    )
    .option("--json", "print the list as JSON")
    .action(async ({ json }) => (await load()).listRules(json));
  const adding = withTarget(command.command("add"))
    .description("Add a rule. It applies immediately, and in all projects unless you pass --project.")
    .addArgument(new Argument("<action>", actions.join(", ")).argParser(oneOf(actions)))
    .option("--in-plan", "apply an Allow rule in plan mode too")
    .allowExcessArguments()
    .action(async (action, options, { args }: Command) => {
      if (args.length > 1) throw new SaysoError('Put the whole prefix in quotes, as in: --command "git push"');
      (await load()).addRule(action, options);
      if (action !== "allow") await (await import("../agents.ts")).prepareAgentsForRules();
    });
  const removing = withTarget(command.command("remove"))
    .description("Remove rules, by their numbers in the list or with the same arguments that added them.")
    .argument("[which...]", "numbers, or one of allow, ask and deny")
    .action(async (which, options) => (await load()).removeRules(which, options));
  const additions = {
    'sayso rules add allow --command "npm test"': "never ask about npm test",
    'sayso rules add deny --command "git push --force"': "in every mode, however it is spelled",
    'sayso rules add ask --tool "mcp__github__*" --project': "ask about a whole MCP server, in this project",
  };
  const removals = { "sayso rules remove 2": "by its number", 'sayso rules remove allow --command "npm test"': "" };
  withExamples(command, { "sayso rules": "", ...additions, ...removals });
  withExamples(adding, additions);
  withExamples(removing, removals);
}
