// Many connections over one socket, between the service and a relay. HTTP/2 would do this, but its guards against
// abuse end a session after about a thousand short streams, which one page of a dev server can need.
// The sandbox is shown this file, so it imports nothing of ours.
import { Duplex } from "node:stream";

/** A frame is its kind (1 byte), its connection (4) and the length (4) of the payload that follows. */
const HEADER_BYTES = 9;
const PAYLOAD_BYTES = 64 * 1024;
const Kind = { open: 0, accept: 1, data: 2, more: 3, end: 4, close: 5 } as const;
const NOTHING = Buffer.alloc(0);

type Send = (kind: number, payload?: Buffer) => void;

/** One connection. It sends a piece only once the last was taken, so a slow reader holds up nobody else. */
export class Channel extends Duplex {
  readonly #send: Send;
  #onMore: (() => void) | undefined;
  #owesMore = false;
  #peerEnded = false;
  #peerClosed = false;

  constructor(send: Send) {
    super();
    this.#send = send;
  }

  /** Makes the other side emit `connect`. */
  accept(): void {
    this.#send(Kind.accept);
  }

  receive(kind: number, payload: Buffer): void {
    if (kind === Kind.accept) this.emit("connect");
    else if (kind === Kind.more) this.#resumeWriting();
    else if (kind === Kind.end) {
      this.#peerEnded = true;
      this.push(null);
    } else if (kind === Kind.data && !this.#owesMore) {
      this.#owesMore = true;
      if (this.push(payload)) this._read();
    } else if (kind === Kind.close && this.#peerEnded && !this.readableEnded) {
      // The reader has yet to see an orderly end, which is all that marks the end of some HTTP bodies.
      this.#peerClosed = true;
      this.once("end", () => this.destroy());
      this.#resumeWriting();
    } else this.destroy();
  }

  override _read(): void {
    if (!this.#owesMore) return;
    this.#owesMore = false;
    this.#send(Kind.more);
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (chunk.length === 0 || this.#peerClosed) {
      done();
      return;
    }
    this.#onMore = () => this._write(chunk.subarray(PAYLOAD_BYTES), encoding, done);
    this.#send(Kind.data, chunk.subarray(0, PAYLOAD_BYTES));
  }

  override _final(done: () => void): void {
    this.#send(Kind.end);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#send(Kind.close);
    done(error);
  }

  #resumeWriting(): void {
    const resume = this.#onMore;
    this.#onMore = undefined;
    resume?.();
  }
}

/** Only the end that has `onOpen` takes connections. Neither end trusts what the other sends. */
export class Tunnel {
  readonly #socket: Duplex;
  readonly #onOpen: ((channel: Channel, destination: string) => void) | undefined;
  readonly #channels = new Map<number, Channel>();
  #unread: Buffer = NOTHING;
  #opened = 0;

  constructor(socket: Duplex, onOpen?: (channel: Channel, destination: string) => void) {
    this.#socket = socket;
    this.#onOpen = onOpen;
    socket.on("data", (bytes: Buffer) => this.#read(bytes)).on("error", () => {});
    socket.on("close", () => {
      for (const channel of this.#channels.values()) channel.destroy();
    });
  }

  /** The channel emits `connect`, or else closes. */
  open(destination: string): Channel {
    const id = this.#opened++ % 2 ** 32;
    const channel = this.#add(id);
    this.#send(id, Kind.open, Buffer.from(destination));
    return this.#socket.destroyed ? channel.destroy() : channel;
  }

  #add(id: number): Channel {
    const channel = new Channel((kind, payload) => this.#send(id, kind, payload));
    this.#channels.set(id, channel);
    return channel.on("error", () => {}).on("close", () => this.#channels.delete(id));
  }

  #send(id: number, kind: number, payload: Buffer = NOTHING): void {
    // More than every channel's one piece means that the other end asks for more without reading.
    if (this.#socket.writableLength > 2 * PAYLOAD_BYTES * (this.#channels.size + 64)) this.#socket.destroy();
    if (!this.#socket.writable) return;
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32BE(payload.length, header.writeUInt32BE(id, header.writeUInt8(kind)));
    this.#socket.write(Buffer.concat([header, payload]));
  }

  #read(bytes: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    while (this.#unread.length >= HEADER_BYTES && !this.#socket.destroyed) {
      const frame = this.#unread;
      const end = HEADER_BYTES + frame.readUInt32BE(5);
      if (end > HEADER_BYTES + PAYLOAD_BYTES) this.#socket.destroy();
      if (frame.length < end) return;
      this.#unread = frame.subarray(end);
      const [kind, id, payload] = [frame.readUInt8(0), frame.readUInt32BE(1), frame.subarray(HEADER_BYTES, end)];
      if (kind === Kind.open) this.#onOpen?.(this.#add(id), payload.toString());
      else this.#channels.get(id)?.receive(kind, payload);
    }
  }
}
