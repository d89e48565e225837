// One realistic request of each kind.

export const plan = `# Move sessions to Postgres

Redis loses every session when it restarts.

1. Add a \`sessions\` table and its migration.
2. Write to Redis and Postgres behind a flag.
3. Backfill live sessions in batches of 1,000.
4. Read from Postgres, and compare for a day.
5. Remove the Redis client.
`;

export const question = {
  kind: "question",
  child: "reviewer",
  questions: [
    {
      id: "database",
      header: "Database",
      text: "Which database should the tests use?",
      options: [
        { label: "Postgres", description: "Same as production. Needs a running server." },
        { label: "SQLite", description: "No set-up. Differs on JSON and locking." },
      ],
      other: true,
    },
    {
      id: "checks",
      text: "Which checks should block a merge?",
      options: [{ label: "Lint", preview: "biome ci ." }, { label: "Types" }, { label: "Coverage" }],
      multiple: true,
      other: true,
    },
    { id: "name", text: "What should the job be called?", options: [] },
    { id: "token", text: "Paste the deploy token.", options: [], secret: true },
  ],
};

export const form = (properties, required = []) => ({
  kind: "form",
  server: "tracker",
  message: "Where should this bug be filed?",
  schema: { type: "object", properties, required },
});

export const bugForm = form(
  {
    title: { type: "string", title: "Title", description: "One line that says what is wrong." },
    reporter: { type: "string", title: "Reporter", format: "email" },
    points: { type: "integer", title: "Points", minimum: 1, maximum: 8, default: 3 },
    due: { type: "string", title: "Due", format: "date-time" },
    team: { type: "string", title: "Team", enum: ["Billing", "Platform"] },
    labels: { type: "array", title: "Labels", items: { type: "string", enum: ["flaky", "regression"] } },
    urgent: { type: "boolean", title: "Page the on-call engineer" },
  },
  ["title", "team"],
);

export const link = {
  kind: "link",
  server: "tracker",
  message: "Sign in so that I can file the bug.",
  url: "https://auth.example.com/authorize?client_id=tracker&redirect_uri=http%3A%2F%2Flocalhost%3A8123%2Fcallback",
};

export const tool = {
  kind: "tool",
  tool: "mcp__tracker__create_issue",
  server: "tracker",
  input: { title: "Invoice test fails after 23:00 UTC", labels: ["flaky", "billing"] },
};

export const notice = {
  kind: "notice",
  title: "Trust this folder?",
  message: "The agent shows a prompt that only the desk can answer.",
};

export const command = (text, more) => ({ kind: "command", tool: "Bash", command: text, stoppable: true, ...more });

export const write = (path, content) => ({ kind: "edit", tool: "Write", changes: [{ type: "write", path, content }] });

export const manyFiles = {
  kind: "edit",
  tool: "apply_patch",
  changes: ["invoice", "credit-note", "tax", "rounding", "currency", "ledger"].map((name) => ({
    type: "write",
    path: `src/billing/${name}.ts`,
    content: Array.from({ length: 200 }, (_, index) => `export const line${index} = "${name}";\n`).join(""),
  })),
};

export const tablePlan = `# Split the billing service

This is **not** reversible after step 7, so read it *carefully*. First rm -rf build/*/cache/* and keep __init__.py.

| Component | Responsibility | Dependencies | Rollback |
|---|---|---|---|
| \`invoice-renderer\` | Generates documents | PostgreSQL, authentication | Redeploy previous version |

| Step | Takes |
|---|---|
| Backfill | 5*60*1000 ms |

- Stop the workers
  - one at a time
- Run the migration:
  \`\`\`sh
  npm run migrate
  npm test
  \`\`\`

1. Copy
3. Compare
7. Switch
`;
