// promptfoo reports that its telemetry is off to its makers. With this it can look up no host,
// and reaches only the benchmark's endpoint, which it is given as an address.
require("node:dns").lookup = (name, ...rest) => {
  process.nextTick(rest.at(-1), new Error(`The benchmark does not look up ${name}`));
};
