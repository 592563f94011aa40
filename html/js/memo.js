/**
 * Calls `work` only when its arguments are not the very same as last time.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} work
 * @returns {(...given: Arguments) => Result}
 */
export function memo(work) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((each, i) => each === given[i]))
      last = { given, result: work(...given) };
    return last.result;
  };
}
