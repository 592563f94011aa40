/** Reads what `html_data` writes: varints, counted UTF-8 and counted lists. */
export class ByteReader {
  #bytes;
  #at = 0;
  #decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  number() {
    let value = 0;
    // Shifts would stop at 32 bits.
    for (let scale = 1; this.#at < this.#bytes.length; scale *= 128) {
      const byte = this.#bytes[this.#at++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error("its data ends early");
  }

  flag() {
    return this.number() !== 0;
  }

  text() {
    const length = this.number();
    this.#at += length;
    return this.#decoder.decode(this.#bytes.subarray(this.#at - length, this.#at));
  }

  /**
   * @template T
   * @param {() => T} readItem
   */
  list(readItem) {
    return Array.from({ length: this.number() }, readItem);
  }

  /**
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  fill(column) {
    for (let i = 0; i < column.length; i++) column[i] = this.number();
    return column;
  }
}

/** @param {string} text zlib's output, in base64. */
export async function unpack(text) {
  const binary = atob(text);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < packed.length; i++) packed[i] = binary.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ByteReader(new Uint8Array(await new Response(stream).arrayBuffer()));
}
