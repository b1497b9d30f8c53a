import { query } from "helmline";

const result = await query("What does this repository do?");
console.log(result.text);
