// From CommonJS, as in a VS Code extension.
const { query } = require("helmline");

query("Is the README up to date?").then((result) => console.log(result.text));
