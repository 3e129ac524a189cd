import { importBundled } from "./bundle.js";

await importBundled("bench/main.js");
