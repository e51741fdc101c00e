package chunk

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Chunk is the place of one chunk in a file.
type Chunk struct {
	Kind byte
	Tick uint32

	method            byte
	offset            int64 // of the header
	stored, size, crc uint32
}

// File is the index of a file. It does not change, so any number of Readers can share it.
type File struct {
	// Chunks holds the whole chunks between the first and the end.
	Chunks []Chunk
	// Truncated says that the file stops before its end.
	Truncated bool
	// Version is that of the file's format.
	Version uint32

	format Format
	r      io.ReaderAt
}

// Is reports whether r starts as a file of this format does. It reads only the
// part of the signature that no transfer as text changes, so that Open names that fault.
func (f Format) Is(r io.ReaderAt) bool {
	var start [4]byte
	n, _ := r.ReadAt(start[:], 0)
	return bytes.Equal(start[:n], f.signature()[:len(start)])
}

// Open reads the headers of a file, and its first chunk into info.
func Open[T any](r io.ReaderAt, format Format, info *T) (*File, error) {
	f := &File{format: format, r: r}
	if err := f.checkStart(); err != nil {
		return nil, err
	}
	if err := f.scan(); err != nil {
		return nil, err
	}
	if len(f.Chunks) == 0 || f.Chunks[0].Kind != Info {
		return nil, f.errEmpty()
	}
	first := f.Chunks[0]
	f.Chunks = f.Chunks[1:]
	text, err := f.NewReader().Read(first)
	if err != nil {
		return nil, err
	}
	return f, f.Damaged(first, json.Unmarshal(text, info))
}

func (f *File) errEmpty() error {
	return fmt.Errorf("the %s is cut short before its description ends, and holds nothing to read", f.format.Name)
}

func (f *File) checkStart() error {
	var start [startSize]byte
	n, err := f.r.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	name, version := f.format.Name, le.Uint32(start[8:])
	f.Version = version
	for _, other := range []Format{Capture, Recording} {
		if other != f.format && other.Is(f.r) {
			return fmt.Errorf("this is a %s, not a %s: a capture holds packets, and a recording holds a game to "+
				"play or run", other.Name, name)
		}
	}
	switch {
	case !f.format.Is(f.r):
		return fmt.Errorf("this is not a %s: it lacks the signature that starts one", name)
	case n < startSize:
		return f.errEmpty()
	case !bytes.HasPrefix(start[:], f.format.signature()):
		return fmt.Errorf("the %s was changed by a transfer as text: copy it again as a binary file", name)
	case version == 0 || version > f.format.Version:
		return fmt.Errorf("the %s has format version %d and this release reads up to %d: use a newer release",
			name, version, f.format.Version)
	}
	return nil
}

func (f *File) scan() error {
	var h [headerSize]byte
	for offset := int64(startSize); ; {
		n, err := f.r.ReadAt(h[:], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		// After a power cut a file system may show zeros where the last writes were to go.
		if n < headerSize || le.Uint32(h[18:]) != checksum(h[:18]) && f.onlyZeros(offset+headerSize-1) {
			return f.cut()
		}
		c := Chunk{h[0], le.Uint32(h[2:]), h[1], offset, le.Uint32(h[6:]), le.Uint32(h[10:]), le.Uint32(h[14:])}
		switch {
		case le.Uint32(h[18:]) != checksum(h[:18]):
			return f.Damaged(c, errChecksum)
		case c.size > MaxSize || c.stored > 2*MaxSize:
			return f.Damaged(c, fmt.Errorf("a chunk is past the limit of %d bytes", MaxSize))
		case c.Kind == End:
			return nil
		}
		f.Chunks = append(f.Chunks, c)
		offset += headerSize + int64(c.stored)
	}
}

func (f *File) onlyZeros(offset int64) bool {
	for buf := make([]byte, 32<<10); ; offset += int64(len(buf)) {
		n, err := f.r.ReadAt(buf, offset)
		if slices.ContainsFunc(buf[:n], func(b byte) bool { return b != 0 }) {
			return false
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// cut marks the file as truncated, and drops the last chunk unless it is whole.
func (f *File) cut() error {
	f.Truncated = true
	if len(f.Chunks) == 0 {
		return nil
	}
	last, r := len(f.Chunks)-1, f.NewReader()
	err := r.load(f.Chunks[last])
	if errors.Is(err, errChecksum) {
		f.Chunks = f.Chunks[:last]
		return nil
	}
	return err
}

var errChecksum = errors.New("a checksum does not match")

// Damaged returns the error for what is wrong in a chunk, or nil if cause is nil.
func (f *File) Damaged(c Chunk, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the %s is damaged at byte %d: %w: copy it again, or cut it to that length to read what "+
		"comes before", f.format.Name, c.offset, cause)
}

// Reader reads the chunks of a File into memory that it reuses.
type Reader struct {
	file           *File
	body, contents bytes.Buffer
	inflate        io.ReadCloser
}

// NewReader returns a Reader, which is for one goroutine.
func (f *File) NewReader() *Reader { return &Reader{file: f} }

// load reads the body. Memory grows with the bytes that are there, not with those that a header claims.
func (r *Reader) load(c Chunk) error {
	r.body.Reset()
	if _, err := r.body.ReadFrom(io.NewSectionReader(r.file.r, c.offset+headerSize, int64(c.stored))); err != nil {
		return err
	}
	if r.body.Len() != int(c.stored) || checksum(r.body.Bytes()) != c.crc {
		return r.file.Damaged(c, errChecksum)
	}
	return nil
}

// Read returns the contents of a chunk, which last until the next Read.
func (r *Reader) Read(c Chunk) ([]byte, error) {
	if err := r.load(c); err != nil {
		return nil, err
	}
	contents := r.body.Bytes()
	if c.method == deflated {
		if r.inflate == nil {
			r.inflate = flate.NewReader(nil)
		}
		_ = r.inflate.(flate.Resetter).Reset(&r.body, nil) // It does not fail.
		r.contents.Reset()
		if _, err := r.contents.ReadFrom(io.LimitReader(r.inflate, int64(c.size)+1)); err != nil {
			return nil, r.file.Damaged(c, err)
		}
		contents = r.contents.Bytes()
	}
	if c.method > deflated || len(contents) != int(c.size) {
		return nil, r.file.Damaged(c, errors.New("a chunk does not unpack to its stated size"))
	}
	return contents, nil
}
