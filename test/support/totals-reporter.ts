/** Ends a run with each skipped test by name, and one line of totals. */
export default class TotalsReporter {
  onTestRunEnd(modules, errors) {
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    const inState = (state) => tests.filter((test) => test.result().state === state);
    for (const test of inState("skipped").filter((test) => test.result().note)) {
      console.log(`SKIPPED, ${test.result().note}: ${test.fullName}`);
    }
    const failed =
      inState("failed").length +
      errors.length +
      modules.filter((module) => module.errors().length > 0).length;
    console.log(`${inState("passed").length} passed, ${failed} failed, ${inState("skipped").length} skipped`);
  }
}
