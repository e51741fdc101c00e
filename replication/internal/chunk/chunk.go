// Package chunk is the framing that captures and recordings share: a signature,
// a version, and checksummed chunks that can each be read alone.
//
//	file   = signature[8] version:u32 chunk... end
//	chunk  = kind:u8 method:u8 tick:u32 stored:u32 size:u32 crc(body):u32 crc(the 18 bytes before):u32 body[stored]
//
// Integers are little-endian and checksums are CRC-32C. The first chunk is JSON
// that describes the file, and an empty chunk of kind End closes it.
package chunk

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
)

// MaxSize bounds the contents of a chunk, in bytes.
const MaxSize = 256 << 20

// Format names one kind of file.
type Format struct {
	Name    string // for messages
	Letter  byte   // in the signature
	Version uint32 // the newest, which is the one written
}

// signature catches a transfer as text, as that of PNG does.
func (f Format) signature() []byte { return []byte{0x89, 'R', 'B', f.Letter, '\r', '\n', 0x1a, '\n'} }

// The formats.
var (
	Capture   = Format{"capture", 'C', 1}
	Recording = Format{"recording", 'R', 2}
)

// The kinds of chunk that every format has. Readers skip kinds that they do not know.
const (
	Info = 'I'
	End  = 'E'
)

const (
	startSize  = 12
	headerSize = 22

	stored   = 0
	deflated = 1
	// Below this size DEFLATE gains too little to pay for resetting it.
	leastDeflated = 128
)

var le = binary.LittleEndian

func checksum(p []byte) uint32 { return crc32.Checksum(p, crc32.MakeTable(crc32.Castagnoli)) }

// Writer writes a file with one Write a chunk, so that a crash loses no chunk
// that was finished. After an error it writes nothing, and so the file never
// gets its end.
type Writer struct {
	format  Format
	w       io.Writer
	buf     bytes.Buffer
	deflate *flate.Writer
	err     error
	closed  bool
}

// NewWriter starts a file whose first chunk is info as JSON.
func NewWriter[T any](w io.Writer, f Format, info T) (*Writer, error) {
	text, err := json.Marshal(info)
	if err != nil {
		return nil, fmt.Errorf("describing the %s: %w", f.Name, err)
	}
	cw := &Writer{format: f, w: w}
	cw.deflate, _ = flate.NewWriter(nil, flate.BestSpeed) // Only a bad level fails.
	_, err = w.Write(le.AppendUint32(f.signature(), f.Version))
	cw.Fail(err)
	cw.Write(Info, 0, text)
	return cw, cw.err
}

// Write adds a chunk that holds the parts end to end. Each part is compressed
// with codes of its own, so unlike data is better kept apart.
func (w *Writer) Write(kind byte, tick uint32, parts ...[]byte) {
	size := 0
	for _, p := range parts {
		size += len(p)
	}
	if size > MaxSize {
		w.Fail(fmt.Errorf("tick %d takes %d bytes, past the limit of %d", tick, size, MaxSize))
	}
	if !w.Open() {
		return
	}
	method := w.pack(parts, size)
	out := w.buf.Bytes()
	header := append(out[:0], kind, method)
	for _, v := range [...]uint32{tick, uint32(len(out) - headerSize), uint32(size), checksum(out[headerSize:])} {
		header = le.AppendUint32(header, v)
	}
	le.PutUint32(out[len(header):], checksum(header))
	_, err := w.w.Write(out)
	w.Fail(err)
}

// pack leaves room for a header in w.buf, and the body after it. Writes to a bytes.Buffer do not fail.
func (w *Writer) pack(parts [][]byte, size int) (method byte) {
	w.buf.Reset()
	w.buf.Write(make([]byte, headerSize))
	if size < leastDeflated {
		for _, p := range parts {
			w.buf.Write(p)
		}
		return stored
	}
	w.deflate.Reset(&w.buf)
	for _, p := range parts {
		if _, _ = w.deflate.Write(p); len(p) >= 8*leastDeflated {
			_ = w.deflate.Flush()
		}
	}
	_ = w.deflate.Close()
	return deflated
}

// Fail stops the file with err, unless err is nil or the file has stopped already.
func (w *Writer) Fail(err error) {
	if err != nil && w.Open() {
		w.err = fmt.Errorf("writing the %s: %w", w.format.Name, err)
	}
}

// Open reports whether the file still takes chunks.
func (w *Writer) Open() bool { return w.err == nil && !w.closed }

// Err returns the first error.
func (w *Writer) Err() error { return w.err }

// Close writes the end, and returns the first error.
func (w *Writer) Close() error {
	w.Write(End, 0)
	w.closed = true
	return w.err
}
