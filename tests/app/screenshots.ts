// Makes docs/images/ from the real app. Run `npm run build`, then: npx tsx tests/app/screenshots.ts
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { root, Sandbox } from "../support/sandbox.ts";
import { tour } from "./tour.ts";

const GAP = 36;
const CORNER = 40;

const phone = { screen: "phone", viewport: { width: 390, height: 844 }, deviceScaleFactor: 1.5 };
const tablet = { screen: "tablet", viewport: { width: 1100, height: 720 }, deviceScaleFactor: 1.5 };

/** Each picture is a row of screens from the tour, each in its theme. */
const pictures = {
  "phone.png": {
    options: phone,
    screens: { inbox: "light", command: "dark", edit: "light", plan: "dark" },
  },
  "runs.png": {
    options: phone,
    screens: { runs: "light", activity: "dark", changes: "light", commit: "dark" },
  },
  "tablet.png": {
    options: tablet,
    screens: { question: "light" },
  },
};

async function framed(screenshot) {
  const { width, height } = await sharp(screenshot).metadata();
  const outline = (paint) =>
    Buffer.from(
      `<svg width="${width}" height="${height}"><rect width="100%" height="100%" rx="${CORNER}" ${paint}/></svg>`,
    );
  const layers = [
    { input: outline('fill="none" stroke="#8a887f" stroke-width="4"') },
    { input: outline(""), blend: "dest-in" },
  ];
  return { input: await sharp(screenshot).composite(layers).toBuffer(), width, height };
}

/** Takes, in one tour, the screens of every picture that has these options. */
async function takeScreens(options) {
  const themes = Object.assign({}, ...Object.values(pictures).map((each) => each.options === options && each.screens));
  const sandbox = new Sandbox();
  const taken = {};
  await tour(sandbox, options, async (name, page) => {
    if (!themes[name]) return;
    await page.emulateMedia({ colorScheme: themes[name] });
    taken[name] = await framed(await page.screenshot({ animations: "disabled" }));
  }).finally(() => sandbox.close());
  return taken;
}

const folder = join(root, "docs", "images");
mkdirSync(folder, { recursive: true });
const tours = { phone: await takeScreens(phone), tablet: await takeScreens(tablet) };
for (const [file, { options, screens }] of Object.entries(pictures)) {
  const taken = tours[options.screen];
  const row = Object.keys(screens).map((name) => taken[name]);
  const { width, height } = row[0];
  await sharp({ create: { width: row.length * (width + GAP) - GAP, height, channels: 4, background: "#0000" } })
    .composite(row.map(({ input }, index) => ({ input, left: index * (width + GAP), top: 0 })))
    .png({ palette: true, dither: 0 })
    .toFile(join(folder, file));
  console.log(`docs/images/${file}`);
}
