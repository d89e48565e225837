import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fieldsOf } from "../../desktop/daemon/cards/fields.ts";
import { formProblems, readTyped } from "../../shared/form-check.ts";
import { sharedPair, storedText } from "../app/paired.ts";
import { form } from "../app/requests.ts";
import { paired } from "../support/paired.ts";

function typeInto(property, text) {
  const schema = { properties: { "a/b c": { title: "It", ...property } }, $defs: { size: { enum: ["S", "M"] } } };
  const { fields } = fieldsOf(schema);
  const reading = readTyped(fields[0], text);
  return formProblems({ fields, schema }, [reading])[0]?.text ?? reading.value;
}

test.each([
  [{ type: "integer" }, "1234567890123456789", "It has too many digits to be sent exactly."],
  [{ type: "integer" }, "1e21", "It has too many digits to be sent exactly."],
  [{ type: "integer" }, " -0012 ", -12],
  [{ type: "integer" }, "0x10", "It must be a number, such as 12 or 0.5."],
  [{ type: "integer" }, "1.5", "It must be a whole number."],
  [{ type: "number" }, "0.12345678901234567890", "It has too many digits to be sent exactly."],
  [{ type: "number" }, "1e-999", "It has too many digits to be sent exactly."],
  [{ type: "number" }, "1,500", "It must be a number, such as 12 or 0.5."],
  [{ type: "number", multipleOf: 0.01 }, "19.990", 19.99],
  [{ type: "number", multipleOf: 5 }, "7", "It must be a multiple of 5."],
  [{ type: "number", exclusiveMinimum: 0 }, "0", "It must be more than 0."],
  [{ format: "email" }, "a@b,com", "It must be an email address."],
  [{ format: "date" }, "2027-02-30", "It must be a date, as 2027-01-31."],
  [{ format: "uuid" }, "12", "It must be in the format uuid."],
  [{ pattern: "^[A-Z]+$" }, "abc", "It must match the pattern ^[A-Z]+$."],
  [{ $ref: "#/$defs/size" }, "XL", expect.stringMatching(/^It does not fit.*"S","M"/)],
  [{ format: "password", const: "right" }, "wrong", "It does not fit the form's rule “const”."],
  [{ maxLength: 2 }, "😀😀", "😀😀"],
  [{}, "  ", "  "],
  [{ default: "preset" }, "", ""],
])("a field %j takes %j exactly, or refuses it by name", (property, text, expected) => {
  expect(typeInto(property, text)).toEqual(expected);
});

test("a rule about several fields is checked, and a field may have any name", () => {
  const schema = { properties: { toString: {}, card: {}, expiry: {} }, dependentRequired: { card: ["expiry"] } };
  const check = (...readings) => formProblems({ ...fieldsOf(schema), schema }, readings);
  expect(check({}, { value: "1" }, {})).toEqual([{ text: expect.stringContaining("expiry") }]);
  expect(check({}, { value: "1" }, { value: "2" })).toEqual([]);
});

test("the desktop checks a form's values itself, and a pattern that never ends does not stop it", async () => {
  const { desktop, phone } = await paired();
  const asking = desktop.ask(form({ code: { pattern: "^(a+)+$" } }));
  const card = await phone.card();
  const entries = (value) => ({ entries: [{ name: "code", value }] });
  const atDesk = (value) =>
    desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "send", ...entries(value) } });
  const endless = expect(atDesk(`${"a".repeat(60)}!`)).rejects.toThrow("could not be checked");
  await phone.answer(card, "send", entries("b"));
  expect((await phone.until(() => phone.link.refusals[0])).reason).toBe("code must match the pattern ^(a+)+$.");
  await endless;
  await atDesk("aa");
  expect((await asking.resume()).values).toEqual({ code: "aa" });
});

describe("in the app", () => {
  const shared = sharedPair({ timezoneId: "Europe/Berlin" });

  test("a date with no time, and a time that the clocks skip, are refused by name, and a default is sent as it came", async () => {
    const { ask, phone } = shared;
    const start = "2027-01-31T09:30:00.250+05:30";
    const asking = ask(
      form({ due: { title: "Due", format: "date-time" }, start: { format: "date-time", default: start } }),
    );
    await phone.page.getByLabel("Due").pressSequentially("01022027");
    await phone.tap("Send");
    await phone.shows("Due needs both a date and a time.");
    await phone.page.getByLabel("Due").fill("2027-03-28T02:30");
    await phone.tap("Send");
    await phone.shows("Due is not a time that exists");
    await phone.page.getByLabel("Due").fill("2027-03-28T03:30");
    await phone.tap("Send");
    expect((await asking.resume()).values).toEqual({ due: "2027-03-28T01:30:00.000Z", start });
  });

  test("a password is masked, reaches the agent, and is stored on neither end", async () => {
    const { ask, phone, desktop } = shared;
    const secret = " correct horse ";
    const asking = ask(form({ user: { title: "User" }, pass: { title: "Password", format: "password" } }));
    await phone.page.getByLabel("Password").fill(secret);
    await phone.page.getByLabel("User").fill("drafted-name");
    expect(await phone.page.getByLabel("Password").getAttribute("type")).toBe("password");
    await expect.poll(() => storedText(phone.page)).toContain("drafted-name");
    expect(await storedText(phone.page)).not.toContain(secret);
    await phone.tap("Send");
    expect((await asking.released).decision.values).toEqual({ user: "drafted-name", pass: secret });
    const files = readdirSync(desktop.home.folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(secret))).toEqual([]);
    expect(await storedText(phone.page)).not.toContain(secret);
  });

  test.each([false, true])(
    "of two options with one label, the agent learns which was tapped (multiple: %s)",
    async (multiple) => {
      const { ask, phone } = shared;
      const options = ["With a backup", "With none"].map((description) => ({ label: "Migrate", description }));
      const asking = ask({ kind: "question", questions: [{ id: "how", text: "How?", options, multiple }] });
      await phone.page.getByLabel("With none").check();
      expect(await phone.page.getByLabel("With a backup").isChecked()).toBe(false);
      await phone.page.getByLabel("With a backup").check();
      expect(await phone.page.getByLabel("With none").isChecked()).toBe(multiple);
      await phone.tap("Send");
      expect((await asking.resume()).replies[0].picked).toEqual([
        "Migrate (option 1)",
        ...(multiple ? ["Migrate (option 2)"] : []),
      ]);
    },
  );

  test("a form's options with one label show their values", async () => {
    const { ask, phone } = shared;
    const asking = ask(form({ who: { oneOf: ["u1", "u2"].map((value) => ({ const: value, title: "Admin" })) } }));
    await phone.page.getByLabel("Admin (u2)").check();
    await phone.tap("Send");
    expect((await asking.resume()).values).toEqual({ who: "u2" });
  });
});
