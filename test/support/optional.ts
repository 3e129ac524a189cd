/** The software that a machine may lack, by its word in MUSTER_TEST_REQUIRE. */
const words = ["flux", "infinispan"];

const required = (process.env.MUSTER_TEST_REQUIRE ?? "")
  .split(",")
  .map((word) => word.trim())
  .filter(Boolean);

for (const word of required) {
  if (!words.includes(word))
    throw new Error(`MUSTER_TEST_REQUIRE has the unknown word "${word}"; it takes ${words.join(" and ")}`);
}

/** The note for a test that is skipped for lack of Flux or Infinispan. Throws if that software is required. */
export function skipNote(software) {
  const note = `no ${software} is installed`;
  if (required.includes(software.toLowerCase())) throw new Error(`${note}, and MUSTER_TEST_REQUIRE names it`);
  return note;
}
