// h0 to h5 are only ever called by dispatch, never by outer.
function h0(x) {
  return (x * 31 + 7) | 0;
}
function h1(x) {
  return (x * 33 + 1) | 0;
}
function h2(x) {
  return (x ^ 91) | 0;
}
function h3(x) {
  return ((x >> 1) + 9) | 0;
}
function h4(x) {
  return (x * 7 - 3) | 0;
}
function h5(x) {
  return (x + 77) | 0;
}
const helpers = [h0, h1, h2, h3, h4, h5];
function dispatch(x) {
  for (let i = 0; i < 6000; i++) x = helpers[i % 6](x) & 65535;
  return x;
}
const steps = [dispatch, (x) => x, (x) => x + 1];
function outer() {
  let sum = 0;
  for (let i = 0; i < 300; i++) sum = steps[i % 3](sum);
  return sum;
}
while (process.cpuUsage().user < 1.5e6) outer();
