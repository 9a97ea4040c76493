// Student's t distribution, by the steps of `stats/student.rs`.

/** @type {Map<number, number>} */
const knownQuantiles = new Map();

/** The 97.5th percentile. @param {number} degrees */
export function t975(degrees) {
  let high = knownQuantiles.get(degrees);
  if (high !== undefined) return high;
  let low = 1.9;
  high = 13;
  for (let step = 0; step < 56; step++) {
    /** @type {number} */
    const middle = (low + high) / 2;
    if (centralProbability(middle, degrees) < 0.95) low = middle;
    else high = middle;
  }
  knownQuantiles.set(degrees, high);
  return high;
}

/** P(|T| > t). @param {number} t @param {number} degrees */
export function twoSidedTail(t, degrees) {
  return Math.max(0, 1 - centralProbability(Math.abs(t), degrees));
}

/** P(|T| < t), by Abramowitz and Stegun, 26.7.3 and 26.7.4. @param {number} t @param {number} degrees */
function centralProbability(t, degrees) {
  const angle = Math.atan(t / Math.sqrt(degrees));
  const sin = Math.sin(angle);
  const cos = Math.cos(angle);
  const isOdd = degrees % 2 === 1;
  let term = isOdd ? cos : 1;
  let total = 0;
  for (let k = 2 + (degrees % 2); k <= degrees; k += 2) {
    total += term;
    term *= (cos * cos * (k - 1)) / k;
  }
  return isOdd ? (2 / Math.PI) * (angle + sin * total) : sin * total;
}
