import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { reportText } from "../support/reports.ts";

/** The forms in which a page is read. A printed page is laid out at the width of A4, less its margins. */
export const forms = {
  desktop: { width: 1280 },
  phone: { width: 390 },
  dark: { width: 1280, colorScheme: "dark" },
  print: { width: 703, media: "print", colorScheme: "dark" },
};

const flags = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND",
];

function findChromium() {
  const line = "command -v chromium || command -v chromium-browser || true";
  const path = execFileSync("sh", ["-c", line], { encoding: "utf8" }).trim();
  if (!path) throw new Error("chromium is not on PATH; `npm run test:browser` installs it");
  return path;
}

/** One tab of Chromium, which has no network. */
export class Browser {
  /** What the pages have tried to load, and what the browser has complained of. */
  complaints = [];

  async start() {
    this.browser = await chromium.launch({ executablePath: findChromium(), args: flags });
    this.page = await this.browser.newPage({ offline: true });
    this.page.on("request", (request) => this.complaints.push(request.url()));
    this.page.on("console", (message) => this.complaints.push(message.text()));
  }

  async open(kind, object) {
    this.html = await reportText(kind, object, "html");
    await this.page.setContent(this.html);
  }

  async use(form) {
    const { width, media = "screen", colorScheme = "light" } = forms[form];
    await this.page.setViewportSize({ width, height: 600 });
    await this.page.emulateMedia({ media, colorScheme });
  }

  /** The text and the box of each element that is shown. `x` and `y` are those of its middle. */
  boxes(selector) {
    return this.page.locator(selector).evaluateAll((elements) =>
      elements
        .filter((element) => element.checkVisibility())
        .map((element) => {
          const { left, right, top, bottom } = element.getBoundingClientRect();
          const [text, colour] = [
            element.textContent,
            element.ownerDocument.defaultView.getComputedStyle(element).color,
          ];
          return { text, colour, left, right, top, bottom, x: (left + right) / 2, y: (top + bottom) / 2 };
        }),
    );
  }

  /** Prints with the defaults of the print dialog, which leave backgrounds out, and gives the PDF to `pdftoppm`. */
  async print(...options) {
    await this.use("print");
    const input = await this.page.pdf({ format: "A4" });
    return execFileSync("pdftoppm", options, { input, maxBuffer: 2 ** 28 });
  }

  /** Leaves the page and a picture of each form in the folder MUSTER_TEST_PICTURES, for a person to look at. */
  async keepPictures(name, folder = process.env.MUSTER_TEST_PICTURES) {
    if (!folder) return;
    writeFileSync(join(folder, `${name}.html`), this.html);
    for (const form of ["desktop", "phone", "dark"]) {
      await this.use(form);
      await this.page.screenshot({ path: join(folder, `${name}-${form}.png`), fullPage: true });
    }
    await this.print("-png", "-r", "80", "-", join(folder, `${name}-print`));
  }

  close() {
    return this.browser?.close();
  }
}
