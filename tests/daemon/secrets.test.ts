import { expect, test } from "vitest";
import { maskSecrets } from "../../desktop/daemon/secrets.ts";

const filler = (length) => "a1B2c3D4e5".repeat(20).slice(0, length);
const key = `${filler(64)}\n${filler(64)}\n`;

test.each([
  ['curl -H "Authorization: Bearer %" https://example.com', filler(24)],
  ["curl -H 'authorization: Basic %'", filler(24)],
  ["curl -u admin:% https://example.com", filler(10)],
  ["git clone https://me:%@example.com/a.git", filler(12)],
  ["psql postgres://app:%@db/app", filler(12)],
  ["the token is % here", `ghp_${filler(36)}`],
  ["the token is % here", `npm_${filler(36)}`],
  ["the token is % here", `xoxb-1234567890-${filler(24)}`],
  ["the token is % here", `sk-ant-api03-${filler(93)}AA`],
  ["the token is % here", `sk_live_${filler(24)}`],
  ["the token is % here", `eyJ${filler(20)}.eyJ${filler(20)}.${filler(20)}`],
  ["the token is % here", `AKIA${filler(16).toUpperCase()}`],
  ["DEPLOY_TOKEN=% make", filler(12)],
  ["DJANGO_SECRET_KEY   = '%'", filler(20)],
  ["PGPASSWORD=% psql", "correcthorse"],
  ["mysql -u root -p% shop", filler(12)],
  ["AWS_SECRET_ACCESS_KEY=%", filler(40)],
  ['{"password": "%"}', "correcthorse"],
  ["deploy --api-key % now", filler(12)],
  ["-----BEGIN OPENSSH PRIVATE KEY-----\n%", key],
  ["%-----END RSA PRIVATE KEY-----", key],
  ["# secretlint-disable\n%", `ghp_${filler(36)}`],
])("a secret is masked in %s", (text, secret) => {
  const masked = maskSecrets(text.replace("%", secret));
  expect(masked).toContain("[masked]");
  expect(masked).not.toContain(secret.slice(-9));
});

test.each([
  "git checkout 3f786850e387550fdab836ed7e6dc881de23001b",
  "const token = await readToken(user);",
  'curl -H "Authorization: Bearer $TOKEN" http://localhost:3000/api',
  "docker run -u 1000:1000 image",
  "npm test -- src/auth/password-reset.test.ts",
  "max_tokens: 4096",
])("ordinary text stays whole: %s", (text) => {
  expect(maskSecrets(text)).toBe(text);
});
