// Each phase makes, runs and drops functions of its own name, so addresses are soon reused.
// usage: node --expose-gc short_lived.js
function churn(name) {
  for (let k = 0, end = Date.now() + 100; Date.now() < end; k++) {
    const body = `let s = ${k}; for (let i = 0; i < 3e6; i++) s = (s * 31 + i) | 0; return s;`;
    new Function(`return function ${name}() { ${body} }`)()();
    globalThis.gc();
  }
}

for (let round = 0; round < 16; round++) {
  const n = round % 4;
  new Function("churn", `return function phase${n}() { churn("only${n}"); }`)(churn)();
}
